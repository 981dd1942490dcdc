"""A counted n-gram model behind the predictor interface.

Level k holds the sorted keys of the (k + 1)-grams. A key is the index of the gram's first k tokens
in the level below, times the vocabulary size, plus its last token; so the grams that continue one
context lie side by side. Level 0 has every token. Each gram has its discounted `probability`, and
as a context it hands the weight `backoff` to the next shorter context.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textgen.models.config import Config, Shapes, Weights
from textgen.models.predictor import Floats, Rows
from textgen.parallel import WORKERS
from textgen.tokenizer.codec import Tokens

UNSEEN = -1
type Indices = NDArray[np.int64]


class Level(NamedTuple):
    keys: Indices
    probability: Floats
    backoff: Floats


@dataclass(frozen=True, kw_only=True)
class NgramConfig(Config):
    arch: str = "ngram"
    order: int

    counted = "n-grams"

    def __str__(self) -> str:
        return f"Kneser-Ney {self.order}-gram"

    def size(self, weights: Weights) -> int:
        return sum(len(weights[f"ngrams.{k}.keys"]) for k in range(self.order))

    def file_shapes(self, weights: Weights) -> Shapes:
        return {
            f"ngrams.{k}.{part}": (len(weights[f"ngrams.{k}.keys"]),)
            for k in range(self.order)
            for part in Level._fields
        }

    def accepts(self, weights: Weights) -> bool:
        levels = self.levels(weights)
        shares = [array for level in levels for array in (level.probability, level.backoff)]
        return (
            np.array_equal(levels[0].keys, np.arange(self.vocab))
            and bool(levels[0].probability.all())
            and all(k.dtype == np.int64 and len(k) and (np.diff(k) > 0).all() for k, *_ in levels)
            and all(a.dtype == np.float32 and ((a >= 0) & (a <= 1)).all() for a in shares)
        )

    def levels(self, weights: Weights) -> list[Level]:
        return [
            Level(*(weights[f"ngrams.{k}.{part}"] for part in Level._fields))
            for k in range(self.order)
        ]


class NgramModel:
    workers = WORKERS

    def __init__(self, config: NgramConfig, weights: Weights) -> None:
        self.vocab, self.levels = config.vocab, config.levels(weights)

    def start(self, count: int, inputs: Sequence[Tokens] = ()) -> NgramStreams:
        return NgramStreams(self, np.full((len(self.levels) - 1, count), UNSEEN))

    def find(self, level: int, contexts: Indices, tokens: Tokens) -> Indices:
        """The index of each context followed by its token, or UNSEEN."""
        keys, wanted = self.levels[level].keys, contexts * self.vocab + tokens
        found = keys.searchsorted(wanted)
        return np.where(keys.take(found, mode="clip") == wanted, found, UNSEEN)


@dataclass
class NgramStreams:
    model: NgramModel
    contexts: Indices  # (order - 1, n): the index of each stream's last 1, 2, ... tokens
    voice: int = 0  # counts cannot tell voices apart

    def predict(self, tokens: Tokens) -> Floats:
        levels, vocab = self.model.levels, self.model.vocab
        probabilities = np.tile(levels[0].probability, (len(tokens), 1))
        for k, contexts in enumerate(self._read(tokens[:, None])):
            longer = levels[k + 1]
            for row, context in zip(probabilities, contexts[:, 0].tolist(), strict=True):
                if context != UNSEEN:
                    first, last = longer.keys.searchsorted([context * vocab, (context + 1) * vocab])
                    row *= levels[k].backoff[context]
                    row[longer.keys[first:last] % vocab] += longer.probability[first:last]
        return np.log(probabilities)

    def score(self, tokens: Tokens, targets: Tokens) -> Floats:
        levels = self.model.levels
        chosen = levels[0].probability[targets]
        for k, contexts in enumerate(self._read(tokens)):
            grams = self.model.find(k + 1, contexts, targets)
            chosen *= np.where(contexts == UNSEEN, 1, levels[k].backoff[contexts])
            chosen += np.where(grams == UNSEEN, 0, levels[k + 1].probability[grams])
        return np.log(chosen)

    def select(self, rows: Rows) -> NgramStreams:
        return NgramStreams(self.model, self.contexts[:, rows])

    def join(self, others: Sequence[NgramStreams]) -> NgramStreams:
        return NgramStreams(self.model, np.hstack([s.contexts for s in (self, *others)]))

    def snapshot(self) -> Indices:
        return self.contexts

    def restore(self, row: int, snapshot: Indices, old_row: int) -> None:
        self.contexts = self.contexts.copy()
        self.contexts[:, row] = snapshot[:, old_row]

    def _read(self, tokens: Tokens) -> Indices:
        """Move on; the contexts of every length after each token. (order - 1, n, time)"""
        contexts = np.empty((*self.contexts.shape, tokens.shape[1] + 1), np.int64)
        contexts[:, :, 0] = self.contexts
        for k in range(len(contexts)):
            contexts[k, :, 1:] = (
                self.model.find(k, contexts[k - 1, :, :-1], tokens) if k else tokens
            )
        self.contexts = contexts[:, :, -1]
        return contexts[:, :, 1:]
