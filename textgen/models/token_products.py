"""An optimisation: the first layer's W x + b depends on the token alone, so it can be kept."""

from collections.abc import Callable

import numpy as np

from textgen.models.predictor import Floats
from textgen.tokenizer.codec import Tokens

_BLOCK = 8  # tokens


class TokenProducts:
    """Called with tokens, it gives `weigh(embedding[tokens])`."""

    def __init__(self, embedding: Floats, weigh: Callable[[Floats], Floats]) -> None:
        self._embedding, self._weigh = embedding, weigh
        # The system gives memory only to the rows that are filled.
        self._table = np.empty((len(embedding), weigh(embedding[:1]).size), np.float32)
        self._is_filled = np.zeros(len(embedding), bool)

    def __call__(self, tokens: Tokens) -> Floats:
        if tokens.size == 1 and self._is_filled[token := tokens.item()]:
            return self._table[None, token : token + 1]
        # Fixed blocks give the same last digit whichever token, or thread, asks first.
        for block in set((tokens[~self._is_filled[tokens]] // _BLOCK).tolist()):
            rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
            self._table[rows] = self._weigh(self._embedding[rows])
            self._is_filled[rows] = True
        return self._table[tokens]
