"""What the attention can look back at."""

import numpy as np

from textgen.models.cache import WINDOW, votes
from textgen.models.predictor import Floats, Rows
from textgen.models.repeats import NO_PHRASE, Echoes, Labels, Phrase
from textgen.tokenizer.codec import Tokens


class Memory:
    """The last WINDOW keys of each stream, and the token that followed each, with its mark."""

    def __init__(self, echoes: Echoes, phrases: list[Phrase], keys: Floats, next_: Labels) -> None:
        self._echoes, self._phrases = echoes, phrases
        self._keys = keys  # (n, key, places): a query is multiplied faster with long rows
        self._next = next_  # (n, 2, places): followers and marks
        self._size = keys.shape[2]

    @classmethod
    def empty(cls, echoes: Echoes, count: int, key_size: int) -> "Memory":
        keys = np.zeros((count, key_size, 0), np.float32)
        return cls(echoes, [NO_PHRASE] * count, keys, np.zeros((count, 2, 0), np.int64))

    def select(self, rows: Rows) -> "Memory":
        live = slice(max(0, self._size - WINDOW), self._size)
        phrases = [self._phrases[row] for row in rows]
        return Memory(self._echoes, phrases, self._keys[rows, :, live], self._next[rows, :, live])

    def attend(self, keys: Floats, tokens: Tokens) -> tuple[Floats, Labels]:
        """Store the keys that reading `tokens` gave; their votes, and each place's token."""
        if self._size + tokens.shape[1] > self._keys.shape[2]:
            self._make_room(tokens.shape[1])
        start, end = self._size, self._size + tokens.shape[1]
        labels, repeats = self._echoes.follow(self._phrases, tokens)
        self._keys[..., start:end], self._size = keys.mT, end
        # A token follows the key before its own; the very first follows none.
        first = int(start == 0)
        self._next[..., start + first - 1 : end - 1] = labels[:, first:, :2].mT
        for row, time in repeats:
            self._keys[row, :, start + time - 1] = 0  # which resembles nothing
        seen = slice(max(0, start - WINDOW), end)
        weights = votes(keys, self._keys[..., seen].mT, labels[..., 2], self._next[:, 1, seen])
        return weights, self._next[:, 0, seen]

    def _make_room(self, time: int) -> None:
        # Room for many more, so that the copying costs little for each token.
        kept, (count, key_size, _) = min(self._size, WINDOW), self._keys.shape
        live, places = slice(self._size - kept, self._size), kept + kept // 2 + time + 32
        keys = np.empty((count, key_size, places), np.float32)
        next_ = np.zeros((count, 2, places), np.int64)
        keys[..., :kept], next_[..., :kept] = self._keys[..., live], self._next[..., live]
        self._keys, self._next, self._size = keys, next_, kept
