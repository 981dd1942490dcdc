"""Arithmetic along an array's last axis. Each function does what its name says, only faster.

For one stream, a call to NumPy costs more than the work that it does, and arithmetic on scalars is
ten times cheaper than on arrays of one element. So where there is one row, these give a scalar.
"""

import math
from bisect import bisect_left
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from textgen.models.predictor import Floats

_BLOCK_BITS = 6
_BLOCK = 2**_BLOCK_BITS
_HALF = np.array(0.5, np.float32)  # NumPy would convert a Python float at every call
_SAFE_EXPONENT = 40  # logits up to this cannot overflow float32, so one row need not be shifted


@cache
def _ones(bits: int) -> Floats:
    return np.ones(2**bits, np.float32)


def max_rows(x: Floats) -> Floats:
    """Each row's largest value, in a shape that broadcasts against `x`."""
    if x.size == x.shape[-1]:
        return cast(Floats, x.ravel()[x.argmax()])
    return np.maximum.reduce(x, -1, keepdims=True)


def sum_rows(x: Floats) -> Floats:
    """Each row's sum. As a product with ones, it takes half the time."""
    size = x.shape[-1]
    return dot_rows(x, _ones(size.bit_length())[:size])


def dot_rows(x: Floats, y: Floats) -> Floats:
    """Each row's dot product, in a shape that broadcasts against `x`."""
    if x.size == x.shape[-1]:
        return cast(Floats, np.vdot(x, y))
    return np.vecdot(x, y)[..., None]


def linear(x: Floats, weight: Floats) -> Floats:
    """x @ weight as one matrix product: NumPy would loop over the first of three axes."""
    if x.ndim > 2:
        return linear(x.reshape(-1, x.shape[-1]), weight).reshape(*x.shape[:-1], -1)
    # `dot` starts sooner, but it clears its result first and keeps other threads waiting.
    return x.dot(weight) if len(x) == 1 else x @ weight


def softmax(logits: Floats) -> Floats:
    """In place."""
    largest = max_rows(logits)
    if largest.ndim or not 0 < largest < _SAFE_EXPONENT:
        logits -= largest
    logits *= 1 / sum_rows(np.exp(logits, out=logits))
    return logits


def log_softmax(logits: Floats) -> Floats:
    """In place."""
    logits -= max_rows(logits)
    logits -= np.log(sum_rows(np.exp(logits)))
    return logits


def sigmoid(x: Floats) -> Floats:
    """By way of tanh, which unlike 1 / (1 + exp(-x)) cannot overflow."""
    if not x.ndim:
        return cast(Floats, 0.5 + 0.5 * math.tanh(0.5 * float(x)))
    result = np.tanh(_HALF * x)
    result *= _HALF
    result += _HALF
    return result


def draw_rows(weights: Floats, random: np.random.Generator) -> list[int]:
    """An index for each row, with a chance in proportion to its weight.

    A running total of every weight is slow. So this draws a block of them, and then one within it.
    """
    count, size = weights.shape
    padded = np.empty((count, size + -size % _BLOCK), weights.dtype)
    padded[:, :size], padded[:, size:] = weights, 0
    blocks = padded.reshape(-1, _BLOCK)
    masses = blocks.dot(_ones(_BLOCK_BITS))
    if count == 1:
        block = _draw_one(masses, random)
        return [_BLOCK * block + _draw_one(blocks[block], random)]
    chosen = _draw_each(masses.reshape(count, -1), random)
    within = _draw_each(blocks[chosen + np.arange(0, len(blocks), len(blocks) // count)], random)
    return (_BLOCK * chosen + within).tolist()


def _draw_one(weights: Floats, random: np.random.Generator) -> int:
    """A point above 0 cannot land on a weight of 0."""
    totals = np.add.accumulate(weights).data
    return bisect_left(totals, (1 - random.random()) * totals[-1])


def _draw_each(weights: Floats, random: np.random.Generator) -> NDArray[np.intp]:
    totals = np.add.accumulate(weights, axis=-1)
    return (totals >= (1 - random.random((len(totals), 1))) * totals[:, -1:]).argmax(-1)
