"""Temperature scaling: a network that has read its text many times is too sure about new text.

Multiplying every logit by one number below 1 mends much of that (Guo et al., 2017).
"""

import numpy as np

from textgen.models.config import Weights
from textgen.models.numpy_network import NumpyNetwork
from textgen.models.row_math import softmax
from textgen.models.saved import SavedModel
from textgen.training.evaluation import Predictions

_TOKENS = 1500
_ROWS = 128  # of logits at once
# The neural cache hedges too, so with it the best scale is only this share as far from 1.
_SHARE = 0.6
_LIMITS = 0.9, 1.0  # held-out text of another kind must not turn the samples into noise


def calibrated(model: SavedModel, predictions: Predictions) -> Weights:
    """The model's weights, with its logits scaled to suit the held-out text of `predictions`."""
    network = NumpyNetwork(model.network_config(), model.weights)
    sample = np.arange(0, len(predictions.targets), len(predictions.targets) // _TOKENS + 1)
    # One step of Newton's method. With logits counted from the target's, the slope of the loss is
    # their expected value, and its curvature their variance.
    slope, curvature = 0.0, 1e-6
    for rows in np.array_split(sample, len(sample) // _ROWS + 1):
        logits = network.logits(predictions.features[rows])
        logits -= logits[np.arange(len(rows)), predictions.targets[rows], None]
        weighted = softmax(logits.copy()) * logits
        slope += float(weighted.sum())
        curvature += np.vdot(weighted, logits) - np.square(weighted.sum(-1)).sum()
    return scale_logits(model, float(np.clip(1 - _SHARE * slope / curvature, *_LIMITS)))


def scale_logits(model: SavedModel, scale: float) -> Weights:
    """Weights that give the same features, and `scale` times the logits."""
    weights = {name: array.copy() for name, array in model.weights.items()}
    weights["head.weight"] *= scale
    weights["head.bias"] *= scale
    if model.is_tied:  # the embedding follows the head, and whatever reads it makes up for that
        weights["embedding.weight"] *= scale
        for name, array in weights.items():
            if name.endswith(".0.weight_ih_l0"):
                array /= scale
            elif name == "voices.weight":
                array[:, : model.network_config().embedding] *= scale
    return weights
