"""Attention over recent hidden states, pointing at the tokens that followed them.

A name that came up a page ago is likely to come up again, but a recurrent state has long
forgotten how it was spelled. So each state is kept as a short key. Earlier keys that resemble
the present one vote for whatever came next, and a gate decides how much say the vote gets.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from textgen.models.predictor import Floats
from textgen.models.repeats import Labels
from textgen.models.row_math import dot_rows, linear, sigmoid
from textgen.models.saved import Weights
from textgen.tokenizer.codec import Tokens

WINDOW = 2048  # how many tokens back it looks
# The best sharpness lay between 8 and 15 on English, Russian and Chinese; this suits them all.
SHARPNESS = 11.0
RECENCY = 0.5
NEAREST = 4  # the last few states resemble the present only because it grew out of them
# The gate is fitted on real text. On its own samples, the attention needs to be held back.
MAX_SHARE = 0.85
MAX_QUERIES = 128  # tokens a call
SMALLEST = 1e-37  # probability: float32 would round less to zero, and no token is impossible
_TINY = 1e-12

_SHARPNESS = np.array(SHARPNESS, np.float32)
# _DECAYS[0, i, j] weighs a key WINDOW + i - j tokens back: 0 if it is too old or too new.
_distance = np.arange(WINDOW + MAX_QUERIES - 1, -MAX_QUERIES, -1, dtype=np.float32)
_decay = np.where((_distance >= NEAREST) & (_distance <= WINDOW), _distance.clip(1) ** -RECENCY, 0)
_DECAYS = sliding_window_view(_decay, WINDOW + MAX_QUERIES)[None, ::-1]


def votes(queries: Floats, keys: Floats, phrases: Labels, marks: Labels) -> Floats:
    """How strongly each query attends to each key, before normalising.

    queries: (n, time, key); keys: (n, places, key), the last `time` of which are the queries' own.
    Keys have length 1, so the exponent is bounded. `phrases` (n, time) and `marks` (n, places)
    tell which votes are echoes. Returns (n, time, places).
    """
    time, places = queries.shape[1], keys.shape[1]
    weights = (_SHARPNESS * queries) @ keys.mT
    np.exp(weights, out=weights)
    first = WINDOW - (places - time)
    weights *= _DECAYS[:, :time, first : first + places]
    np.copyto(weights, 0, where=marks[:, None] == phrases[..., None])
    return weights


def tally(weights: Floats, followers: Labels, targets: Labels | Tokens) -> tuple[Floats, Floats]:
    """Each target's part of the vote, and the size of the whole vote; both (n, time)."""
    total = weights.sum(-1)
    hits = weights.sum(-1, where=followers[:, None, :] == targets[:, :, None])
    return hits / (total + _TINY), total


def strength(total: Floats) -> Floats:
    return np.log(total + _TINY)


@dataclass(frozen=True)
class Pointer:
    mean: Floats  # (hidden,)
    projection: Floats  # (hidden, key)
    gate: Floats  # (key + 2,)
    echo_words: Floats  # (1,)

    @classmethod
    def of(cls, weights: Weights) -> "Pointer":
        return cls(*(weights[f"pointer.{name}"] for name in cls.__dataclass_fields__))

    def weights(self) -> Weights:
        return {f"pointer.{name}": getattr(self, name) for name in self.__dataclass_fields__}

    def keys(self, features: Floats) -> Floats:
        keys = linear(features - self.mean, self.projection)
        return keys * (dot_rows(keys, keys) + _TINY) ** -0.5

    def share(self, keys: Floats, total: Floats) -> Floats:
        """How much of the prediction the vote makes up; none while there is nothing to look at.

        keys: (..., key); total and the result: (..., 1).
        """
        by_key, by_strength, bias = self._gate_parts
        opening = sigmoid(dot_rows(keys, by_key) + by_strength * strength(total) + bias)
        return MAX_SHARE * opening * (total / (total + _TINY))

    @cached_property
    def _gate_parts(self) -> tuple[Floats, Floats, Floats]:
        return self.gate[:-2], self.gate[-2], self.gate[-1]


def mix(network: Floats, vote: Floats, share: Floats) -> Floats:
    return (1 - share) * network + share * vote
