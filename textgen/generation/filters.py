"""From a model's prediction to a drawn token."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgen.errors import UsageError
from textgen.models.predictor import Floats
from textgen.models.row_math import max_rows
from textgen.tokenizer.codec import Tokens

_GREEDY_BELOW = 1e-6
_BLOCK = 64
_ONES = np.ones(_BLOCK, np.float32)


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Applied in the order of these fields."""

    repetition_penalty: float = 1.0
    temp: float = 1.0
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.temp < math.inf:
            raise UsageError(f"--temp must be 0 or more, not {self.temp}; try 0.8.")
        if not 1 <= self.repetition_penalty <= 1000:
            raise UsageError("--repetition-penalty must be from 1 (none) to 1000; try 1.2.")
        if self.top_k is not None and self.top_k < 1:
            raise UsageError("--top-k must be 1 or more; try 40.")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise UsageError("--top-p must be above 0 and at most 1; try 0.9.")
        if self.min_p is not None and not 0 <= self.min_p <= 1:
            raise UsageError("--min-p must be between 0 and 1; try 0.05.")

    def penalise(self, log_probs: Floats, recent: Tokens) -> None:
        """Raise each recent token's probability to the power of the penalty, in place."""
        log_probs[np.arange(len(recent))[:, None], recent] *= self.repetition_penalty

    def weights(self, log_probs: Floats) -> Floats:
        """Each token's chance of being drawn, with the likeliest scaled to 1.

        (n, vocab) -> (n, vocab and zeros that fill the last block)
        """
        count, vocab = log_probs.shape
        weights = np.empty((count, vocab + -vocab % _BLOCK), log_probs.dtype)
        np.subtract(log_probs, max_rows(log_probs), weights[:, :vocab])
        weights[:, vocab:] = -np.inf
        weights *= 1 / min(max(self.temp, _GREEDY_BELOW), 1 / _GREEDY_BELOW)
        np.exp(weights, out=weights)
        if self.top_k is not None and self.top_k < weights.shape[1]:
            weights *= weights >= np.partition(weights, -self.top_k)[:, -self.top_k, None]
        if self.top_p is not None and self.top_p < 1:
            for row in weights:
                row *= row >= _least_kept(row, self.top_p)
        if self.min_p is not None:
            weights *= weights >= self.min_p
        return weights

    def draw(self, log_probs: Floats, random: np.random.Generator) -> list[int]:
        """One index for each row."""
        if self.temp < _GREEDY_BELOW:
            return log_probs.argmax(-1).tolist()
        weights = self.weights(log_probs)
        # A running total of every weight is slow. So draw a block of tokens, then one within it.
        blocks = weights.reshape(-1, _BLOCK)
        masses = blocks.dot(_ONES)
        if len(weights) == 1:
            block = _pick_one(masses, random)
            return [_BLOCK * block + _pick_one(blocks[block], random)]
        masses = masses.reshape(len(weights), -1)
        chosen = _pick(masses, random)
        within = _pick(blocks[chosen + np.arange(0, masses.size, masses.shape[1])], random)
        return (_BLOCK * chosen + within).tolist()


def _least_kept(weights: Floats, top_p: float) -> float:
    """The smallest weight among the fewest that add up to `top_p` of the whole."""
    total = weights.sum()
    # Those below this cannot add up to what is dropped, so only the few above need sorting.
    descending = np.sort(weights[weights >= min(1, (1 - top_p) * total / len(weights))])[::-1]
    return descending[np.add.accumulate(descending)[:-1].searchsorted(top_p * total)]


def _pick_one(weights: Floats, random: np.random.Generator) -> int:
    """A point above 0 cannot land on a weight of 0."""
    totals = np.add.accumulate(weights).data
    return bisect_left(totals, (1 - random.random()) * totals[-1])


def _pick(weights: Floats, random: np.random.Generator) -> NDArray[np.intp]:
    """The same for each row."""
    totals = np.add.accumulate(weights, axis=-1)
    return (totals >= (1 - random.random((len(totals), 1))) * totals[:, -1:]).argmax(-1)
