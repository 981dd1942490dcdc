"""Calibration: a network that has read its text many times is too sure about new text.

Temperature scaling mends much of that, by multiplying every logit by one number (Guo et al., 2017).
Two more numbers shift each token's bias: one by how common the token is, so that doubt goes to
common tokens and not to all alike, and one by its dispersion, since new text seldom has a name that
fills only one chapter.
"""

import numpy as np

from textgen.models.config import Weights
from textgen.models.numpy_network import NumpyNetwork
from textgen.models.predictor import Floats
from textgen.models.row_math import softmax
from textgen.models.saved import SavedModel
from textgen.training.dataset import Dataset
from textgen.training.evaluation import Predictions

_TOKENS = 3000
_ROWS = 128  # of logits at once
_PARTS = 64  # of the text, over which dispersion is measured
# The neural cache hedges too, so with it the best change is only this share of the network's own.
_SHARE = 0.85
# The largest changes, for held-out text of another kind must not turn the samples into noise.
_LIMITS = np.array([0.1, 0.2, 1.5])  # of the scale, and of the weights of count and dispersion


def calibrated(model: SavedModel, predictions: Predictions, dataset: Dataset) -> Weights:
    """The model's weights, changed to suit the held-out text of `predictions`."""
    network, traits = NumpyNetwork(model.network_config(), model.weights), token_traits(dataset)
    sample = np.arange(0, len(predictions.targets), len(predictions.targets) // _TOKENS + 1)
    # One step of Newton's method. Each number multiplies a term: the logit, or one of the traits.
    # The loss's slope is the terms' expected value less the target's, and its curvature is their
    # covariance. Some curvature to begin with keeps the step small where there is little text.
    slope, curvature = np.zeros(3), np.diag(_LIMITS**-2)
    for rows in np.array_split(sample, len(sample) // _ROWS + 1):
        logits, targets = network.logits(predictions.features[rows]), predictions.targets[rows]
        logits -= logits[np.arange(len(rows)), targets, None]
        chances = softmax(logits.copy())
        weighted = chances * logits
        expected = np.column_stack([weighted.sum(-1), chances @ traits])  # (rows, 3)
        slope += expected.sum(0) - [0, *traits[targets].sum(0)]
        mixed, squares = weighted.sum(0) @ traits, (traits.T * chances.sum(0)) @ traits
        curvature += np.block([[np.vdot(weighted, logits), mixed], [mixed[:, None], squares]])
        curvature -= expected.T @ expected
    change = -_SHARE * np.linalg.solve(curvature, slope)
    change /= max(1, *abs(change) / _LIMITS)
    weights = scale_logits(model, float(1 + change[0]))
    weights["head.bias"] += traits @ change[1:]
    return weights


def token_traits(dataset: Dataset) -> Floats:
    """(vocab, 2): the logs of each token's count and of its dispersion.

    Dispersion is the number of parts of the text that have the token, against what chance gives.
    """
    tokens, counts = dataset.tokens[1:], dataset.counts
    if dataset.voices is not None and not dataset.predicts_others:
        tokens = tokens[dataset.voices[:-1] > 0]  # the others' words must leave no trace
    parts = np.array_split(tokens, _PARTS)
    found = np.count_nonzero([np.bincount(part, minlength=len(counts)) for part in parts], axis=0)
    by_chance = _PARTS * (1 - np.exp(-counts / _PARTS))
    return np.log([counts + 1, (found + 0.5) / (by_chance + 0.5)], dtype=np.float32).T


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
