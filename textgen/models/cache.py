"""The neural cache: attention over recent hidden states, which votes for what followed them.

A name that came up a page ago is likely to come up again, but a recurrent state has long
forgotten how it was spelled. So each state is kept as a short key. Earlier keys that resemble
the present one vote for whatever came next, and a gate decides how much say the vote gets.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from textgen.models.config import CACHE_ARRAYS, Weights
from textgen.models.predictor import Floats, Rows
from textgen.models.repeats import NO_PHRASE, Labels, Phrase, RepeatBlocker
from textgen.models.row_math import dot_rows, linear, sigmoid, sum_rows
from textgen.tokenizer.codec import Tokenizer, Tokens

REACH = 2048  # how many tokens back it looks
# The best sharpness lay between 8 and 15 on English, Russian and Chinese; this suits them all.
SHARPNESS = np.array(11, np.float32)
RECENCY = 0.5
NEAREST = 4  # the last few states resemble the present only because it grew out of them
# The gate is fitted on real text. On its own samples, the cache needs to be held back.
MAX_SHARE = 0.85
MAX_QUERIES = 256  # tokens a call
# float32 would round a smaller probability to zero, and no token is impossible.
SMALLEST = np.array(1e-37, np.float32)
_TINY = 1e-12
_FREE_PLACES = 32

# _DECAYS[0, i, j] weighs a key REACH + i - j tokens back: 0 if it is too old or too new.
_distance = np.arange(REACH + MAX_QUERIES - 1, -MAX_QUERIES, -1, dtype=np.float32)
_decay = np.where((_distance >= NEAREST) & (_distance <= REACH), _distance.clip(1) ** -RECENCY, 0)
_DECAYS = sliding_window_view(_decay, REACH + MAX_QUERIES)[None, ::-1]


def mix(network: Floats, share: Floats, votes: Floats, places: Labels | None = None) -> Floats:
    """p = (1 - share) p_network + share p_cache, in place.

    `places` says which of the flattened probabilities each vote is for. By default each has one.
    """
    network *= 1 - share
    places = np.arange(network.size) if places is None else places
    np.add.at(network.ravel(), places.ravel(), (share * votes).ravel())
    return network


def attend(queries: Floats, keys: Floats, phrases: Labels, marks: Labels) -> Floats:
    """How strongly each query attends to each key, before normalising.

    queries: (n, time, key); keys: (n, places, key), the last `time` of which are the queries' own.
    Keys have length 1, so the exponent is bounded. `phrases` (n, time) and `marks` (n, places)
    tell which votes are blocked. Returns (n, time, places).
    """
    time, places = queries.shape[1], keys.shape[1]
    weights = (SHARPNESS * queries) @ keys.mT
    np.exp(weights, out=weights)
    first = REACH - (places - time)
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
class NeuralCache:
    """What is fitted after training: how features become keys, and the gate."""

    mean: Floats  # (hidden,)
    projection: Floats  # (hidden, key)
    gate: Floats  # (key + 2,): weights for the key and for the vote's strength, then a bias
    blocker: RepeatBlocker

    @classmethod
    def load(cls, weights: Weights, tokenizer: Tokenizer) -> NeuralCache | None:
        if CACHE_ARRAYS[0] not in weights:
            return None
        mean, projection, gate, words = (weights[name] for name in CACHE_ARRAYS)
        return cls(mean, projection, gate, RepeatBlocker(tokenizer, int(words[0])))

    def export(self) -> Weights:
        words = np.array([self.blocker.words], np.float32)
        return dict(zip(CACHE_ARRAYS, (self.mean, self.projection, self.gate, words), strict=True))

    def keys(self, features: Floats) -> Floats:
        keys = linear(features - self.mean, self.projection)
        return keys * (dot_rows(keys, keys) + _TINY) ** -0.5

    def share(self, keys: Floats, total: Floats) -> Floats:
        """How much of the prediction the vote makes up; none while there is nothing to look at.

        keys: (n, key); total and the result: (n, 1).
        """
        gate = self.gate
        opening = sigmoid(dot_rows(keys, gate[:-2]) + gate[-2] * strength(total) + gate[-1])
        return MAX_SHARE * opening * (total / (total + _TINY))


@dataclass
class CacheEntries:
    """The last REACH keys of each stream, and the token that followed each."""

    cache: NeuralCache
    phrases: list[Phrase]
    keys: Floats  # (n, key, places): a query is multiplied faster with long rows
    followers: Labels  # (n, 2, places): the tokens, and their marks for the blocker
    size: int = 0  # how many places are filled
    read: int = 0  # and how many tokens have been read in all
    padding: Labels | None = None  # (n, 1, 1): how many of those only fill up a joined stream

    @classmethod
    def empty(cls, cache: NeuralCache, count: int) -> CacheEntries:
        keys = np.zeros((count, cache.projection.shape[1], 0), np.float32)
        return cls(cache, [NO_PHRASE] * count, keys, np.zeros((count, 2, 0), np.int64))

    def mix_into_all(
        self, probabilities: Floats, features: Floats, tokens: Tokens
    ) -> tuple[Floats, Floats]:
        """Read a token a stream, and add the vote to (n, vocab). Returns its share and parts."""
        keys = self.cache.keys(features)
        weights, places = self._store_and_attend(keys[:, None], tokens[:, None])
        total = sum_rows(weights[:, 0])
        share, votes = self.cache.share(keys, total), weights[:, 0] / (total + _TINY)
        if len(tokens) > 1:
            places = places + np.arange(0, probabilities.size, probabilities.shape[1])[:, None]
        mix(probabilities, share, votes, places)
        return share, votes

    def mix_into_targets(
        self, probabilities: Floats, features: Floats, tokens: Tokens, targets: Tokens
    ) -> None:
        """Read tokens (n, time), and add the vote to the probability of each of their targets."""
        keys = self.cache.keys(features)
        weights, followers = self._store_and_attend(keys.reshape(*tokens.shape, -1), tokens)
        votes, total = tally(weights, followers, targets)
        mix(probabilities, np.ravel(self.cache.share(keys, total.reshape(-1, 1))), votes.ravel())

    def select(self, rows: Rows) -> CacheEntries:
        # The free places come along, or a beam would make room again at every step.
        live = slice(max(0, self.size - REACH), self.size + _FREE_PLACES)
        keys, followers = self.keys[rows, :, live], self.followers[rows, :, live]
        phrases, size = [self.phrases[row] for row in rows], min(self.size, REACH)
        padding = None if self.padding is None else self.padding[rows]
        return CacheEntries(self.cache, phrases, keys, followers, size, self.read, padding)

    def join(self, others: Sequence[CacheEntries]) -> CacheEntries:
        """Each has one stream. Their last places are laid side by side."""
        every = [self, *others]
        size = min(REACH, max(entries.size for entries in every))
        keys = np.zeros((len(every), self.keys.shape[1], size), np.float32)
        followers = np.zeros((len(every), 2, size), np.int64)
        for row, entries in enumerate(every):
            kept = min(size, entries.size)
            live = slice(entries.size - kept, entries.size)
            keys[row, :, size - kept :] = entries.keys[0, :, live]
            followers[row, :, size - kept :] = entries.followers[0, :, live]
        phrases = [entries.phrases[0] for entries in every]
        padding = np.array([[[size - entries.size]] for entries in every])
        return CacheEntries(self.cache, phrases, keys, followers, size, size, padding)

    def snapshot(self) -> tuple[list[Phrase], int]:
        return self.phrases.copy(), self.read

    def restore(self, row: int, snapshot: tuple[list[Phrase], int], old_row: int) -> None:
        phrases, read = snapshot
        self.phrases[row] = phrases[old_row]
        self.keys[row, :, max(0, self.size - (self.read - read)) : self.size] = 0

    def _store_and_attend(self, keys: Floats, tokens: Tokens) -> tuple[Floats, Labels]:
        """Store the keys that reading `tokens` gave; their attention, and each place's follower."""
        if self.size + tokens.shape[1] > self.keys.shape[2]:
            self._make_room(tokens.shape[1])
        start, end = self.size, self.size + tokens.shape[1]
        labels, repeats = self.cache.blocker.follow(self.phrases, tokens)
        self.keys[..., start:end], self.size, self.read = keys.mT, end, self.read + end - start
        # A token follows the key before its own; the very first follows none.
        first = int(start == 0)
        self.followers[..., start + first - 1 : end - 1] = labels[:, first:, :2].mT
        for row, time in repeats:
            self.keys[row, :, start + time - 1] = 0  # which resembles nothing
        seen = slice(max(0, start - REACH), end)
        weights = attend(keys, self.keys[..., seen].mT, labels[..., 2], self.followers[:, 1, seen])
        if self.padding is not None:
            weights *= np.arange(self.read - weights.shape[2], self.read) >= self.padding
        return weights, self.followers[:, 0, seen]

    def _make_room(self, time: int) -> None:
        # Room for many more, so that the copying costs little for each token.
        kept, (count, key_size, _) = min(self.size, REACH), self.keys.shape
        live, places = slice(self.size - kept, self.size), kept + kept // 2 + time + _FREE_PLACES
        keys = np.empty((count, key_size, places), np.float32)
        followers = np.zeros((count, 2, places), np.int64)
        keys[..., :kept], followers[..., :kept] = self.keys[..., live], self.followers[..., live]
        self.keys, self.followers, self.size = keys, followers, kept
