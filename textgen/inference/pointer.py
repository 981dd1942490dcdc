"""Attention over recent hidden states, pointing at the tokens that followed them.

A name that came up a page ago is likely to come up again, but a recurrent state has long
forgotten how it was spelled. So each state is kept as a short key. Earlier keys that resemble
the present one vote for whatever came next, and a gate decides how much say the vote gets.
"""

from dataclasses import dataclass

import numpy as np

from textgen.inference.cells import sigmoid
from textgen.inference.numpy_network import linear
from textgen.inference.predictor import Floats, Rows
from textgen.model.saved import Weights
from textgen.tokenizer.codec import Tokens

WINDOW = 2048  # how many tokens back it looks
# Fitting these two gave nearly the same values on every corpus tried.
SHARPNESS = 13.0
RECENCY = 0.5
MAX_SHARE = 0.99  # the network always keeps a say, so no token is impossible
MAX_QUERIES = 128  # tokens a call
_TINY = 1e-12

# _DECAY[i] weighs a key WINDOW + MAX_QUERIES - i tokens back: 0 if too old or not yet read.
_distance = np.arange(WINDOW + MAX_QUERIES, -MAX_QUERIES, -1, dtype=np.float32)
_DECAY = np.where((_distance >= 1) & (_distance <= WINDOW), _distance.clip(1) ** -RECENCY, 0)


def votes(queries: Floats, keys: Floats) -> Floats:
    """How strongly each query attends to each key, before normalising.

    queries: (n, time, key); keys: (n, places, key), the last `time` of which are the queries' own.
    Keys have length 1, so the exponent is bounded. Returns (n, time, places).
    """
    time, places = queries.shape[1], keys.shape[1]
    weights = (SHARPNESS * queries) @ keys.mT
    np.exp(weights, out=weights)
    first = WINDOW + MAX_QUERIES - (places - time)
    # Each query is one token later than the last, so its row of decays is shifted by one.
    step = _DECAY.itemsize
    weights *= np.ndarray((time, places), _DECAY.dtype, _DECAY, first * step, (-step, step))
    return weights


def tally(weights: Floats, followers: Tokens, targets: Tokens) -> tuple[Floats, Floats]:
    """Each target's part of the vote, and the size of the whole vote; both (n, time)."""
    total = weights.sum(-1)
    hits = weights.sum(-1, where=followers[:, None, :] == targets[:, :, None])
    return hits / (total + _TINY), total


def gate_inputs(keys: Floats, total: Floats) -> Floats:
    """What the gate sees: the key, how strong the vote is, and a constant. (..., key + 2)"""
    strength = np.log(total + _TINY)[..., None]
    return np.concatenate([keys, strength, np.ones_like(strength)], axis=-1)


@dataclass(frozen=True)
class Pointer:
    mean: Floats  # (hidden,)
    projection: Floats  # (hidden, key)
    gate: Floats  # (key + 2,)

    @classmethod
    def of(cls, weights: Weights) -> "Pointer":
        return cls(*(weights[f"pointer.{name}"] for name in ("mean", "projection", "gate")))

    def weights(self) -> Weights:
        return {f"pointer.{name}": array for name, array in vars(self).items()}

    def keys(self, features: Floats) -> Floats:
        keys = linear(features - self.mean, self.projection)
        return keys / np.sqrt(np.vecdot(keys, keys) + _TINY)[..., None]

    def share(self, keys: Floats, total: Floats) -> Floats:
        """How much of the prediction the vote makes up; none while there is nothing to look at."""
        return MAX_SHARE * sigmoid(gate_inputs(keys, total) @ self.gate) * (total > 0)


def mix(network: Floats, vote: Floats, share: Floats) -> Floats:
    return (1 - share) * network + share * vote


class Memory:
    """The last WINDOW keys of each stream, and the tokens that followed them."""

    def __init__(self, keys: Floats, followers: Tokens) -> None:
        self._keys, self._followers, self._size = keys, followers, keys.shape[1]

    def select(self, rows: Rows) -> "Memory":
        live = slice(max(0, self._size - WINDOW), self._size)
        return Memory(self._keys[rows, live], self._followers[rows, live])

    def add(self, keys: Floats, tokens: Tokens) -> tuple[Floats, Tokens]:
        """Store the keys that reading `tokens` gave; return all that they can look back at."""
        time = tokens.shape[1]
        if self._size + time > self._keys.shape[1]:
            # Room for many more, so that the copying costs little for each token.
            kept = min(self._size, WINDOW)
            live, room = slice(self._size - kept, self._size), (0, kept // 2 + time + 16)
            self._keys = np.pad(self._keys[:, live], ((0, 0), room, (0, 0)))
            self._followers = np.pad(self._followers[:, live], ((0, 0), room))
            self._size = kept
        start, end = self._size, self._size + time
        self._keys[:, start:end] = keys
        # A token follows the key before its own; the very first follows none.
        self._followers[:, max(0, start - 1) : end - 1] = tokens if start else tokens[:, 1:]
        self._size = end
        visible = slice(max(0, start - WINDOW), end)
        return self._keys[:, visible], self._followers[:, visible]
