"""Unigram rescaling: how much more often a text has each token than a base expects.

Fine-tuning may read only a part of its text, and needs several steps to learn a rare word. But
counting the whole text takes no time, and the head's bias can take what the counts say at once.
"""

import numpy as np

from textgen.models.predictor import Floats, Predictor
from textgen.training.dataset import Dataset

# A prediction gives every token some probability, so a small sample estimates them all.
_WINDOWS, _WINDOW_TOKENS = 128, 16
_OWN_WEIGHT = 2  # what a voice's own token counts for, on top of the 1 of any that is learned


def log_ratios(predictor: Predictor, dataset: Dataset, seed: int) -> Floats:
    """For each token, the log of its count over the count that `predictor` would give it."""
    tokens = dataset.tokens
    weights = np.full(len(tokens) - 1, dataset.predicts_others, np.float32)  # by place
    if dataset.voices is not None:
        weights += _OWN_WEIGHT * (dataset.voices[:-1] > 0)
    counts = np.bincount(tokens[1:], weights, len(dataset.counts))

    starts = np.random.default_rng(seed).choice(np.flatnonzero(weights), _WINDOWS)
    streams, expected = predictor.start(_WINDOWS), np.zeros_like(counts)
    for time in range(_WINDOW_TOKENS):
        places = (starts + time) % len(weights)
        expected += weights[places] @ np.exp(streams.predict(tokens[places].astype(np.int32)))
    expected *= counts.sum() / expected.sum()
    # Adding one to both keeps a ratio near 1 where there is little to go on.
    return (np.log1p(counts) - np.log1p(expected)).astype(np.float32)
