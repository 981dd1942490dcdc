"""Tokens that are spelled alike learn from one another.

" walked" is too rare to learn much alone, but it has character n-grams in common with " walk",
"Walking" and " talked". As in fastText, think of a token's row as its own vector plus one for each
of its n-grams. Only that sum is ever used, so an n-gram needs no vector: the step that it would
take is added to the row of every token that has it.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

_LONGEST = 4


class SharedSpelling:
    def __init__(self, pieces: Sequence[bytes], device: torch.device) -> None:
        tokens_of: dict[str, list[int]] = defaultdict(list)
        for token, piece in enumerate(pieces):
            for ngram in ngrams(piece.decode(errors="replace")):
                tokens_of[ngram].append(token)
        shared = [tokens for tokens in tokens_of.values() if len(tokens) > 1]
        ngrams_of: list[list[int]] = [[] for _ in pieces]
        for number, tokens in enumerate(shared):
            for token in tokens:
                ngrams_of[token].append(number)
        self._tokens_of, self._ngrams_of = _Bags(shared, device), _Bags(ngrams_of, device)

    def direction(self, mean: Tensor, square: Tensor) -> Tensor:
        """Adam's step for each token's n-grams, from the moments of the rows (vocab, width)."""
        steps = self._tokens_of.sum(mean) / (self._tokens_of.sum(square).sqrt() + 1e-8)
        return self._ngrams_of.sum(steps) * self._ngrams_of.sizes.clamp(min=1).float().rsqrt()


def ngrams(text: str) -> list[str]:
    """With marks for the two ends, and once whole without its capitals and spaces."""
    marked = f"\n{text}\n"
    parts = [
        marked[start : start + length]
        for length in range(2, _LONGEST + 1)
        for start in range(len(marked) - length + 1)
    ]
    return list(dict.fromkeys([*text, *parts, f"\n\n{text.strip().lower()}\n\n"]))


class _Bags:
    """Lists of row numbers."""

    def __init__(self, bags: list[list[int]], device: torch.device) -> None:
        numbers = partial(torch.tensor, dtype=torch.int64, device=device)
        self._rows = numbers([row for bag in bags for row in bag])
        sizes = numbers([len(bag) for bag in bags])
        self._starts, self.sizes = sizes.cumsum(0) - sizes, sizes[:, None]

    def sum(self, matrix: Tensor) -> Tensor:
        return functional.embedding_bag(self._rows, matrix, self._starts, mode="sum")
