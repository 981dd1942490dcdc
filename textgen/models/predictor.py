"""All that sampling, scoring and suggesting know about a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from textgen.tokenizer.codec import Tokenizer, Tokens

type Floats = NDArray[np.floating[Any]]
type Rows = Sequence[int] | NDArray[np.intp]


class Streams(Protocol):
    """A batch of texts being read. Both ways of feeding it move it on."""

    voice: int  # who speaks the tokens that are predicted next; 0 is anybody

    def predict(self, tokens: Tokens) -> Floats:
        """Read one token a stream; the log-probability of every next token. (n,) -> (n, vocab)"""

    def score(self, tokens: Tokens, targets: Tokens) -> Floats:
        """Read many; after each, the log-probability of its target. (n, time) -> (n, time)"""

    def select(self, rows: Rows) -> Streams:
        """Copies of these streams, in this order, with repeats allowed."""

    def join(self, others: Sequence[Self]) -> Streams:
        """One batch of this single stream and the others, which may have read more or less."""

    def snapshot(self) -> Any:
        """Where the streams are now, for `restore`. This copies next to nothing."""

    def restore(self, row: int, snapshot: Any, old_row: int) -> None:
        """Take one stream back to where it was, when it was in `old_row`."""


class Predictor(Protocol):
    """`NumpyNetwork` and `NgramModel` are the two kinds."""

    workers: int  # how many threads can use it at once to advantage

    def start(self, count: int, inputs: Sequence[Tokens] = ()) -> Streams:
        """`count` streams that have read nothing. An encoder-decoder takes one input for each."""


def pad(sequences: Sequence[NDArray[Any]], fill: float = 0) -> NDArray[Any]:
    """(n, longest), filled on the right."""
    padded = np.full(
        (len(sequences), max(map(len, sequences))),
        fill,
        np.int32 if isinstance(fill, int) else np.float32,
    )
    for row, tokens in zip(padded, sequences, strict=True):
        row[: len(tokens)] = tokens
    return padded


def score_in_parts(streams: Streams, tokens: Tokens) -> Floats:
    """The log-probability of each token but the first, in bounded memory. (n, t + 1) -> (n, t)"""
    count, length = tokens.shape[0], tokens.shape[1] - 1
    size = min(128, max(2, 512 // count))
    log_probs = np.empty((count, length), np.float32)
    for start in range(0, length, size):
        part = tokens[:, start : start + size + 1]
        log_probs[:, start : start + size] = streams.score(part[:, :-1], part[:, 1:])
    return log_probs


def prefill(
    predictor: Predictor, tokenizer: Tokenizer, texts: Sequence[str]
) -> tuple[Streams, list[int]]:
    """Streams that have read `texts` from the start of a line, all but the tokens returned."""
    encoded = [np.insert(tokens, 0, tokenizer.newline) for tokens in tokenizer.encode_each(texts)]
    read: dict[int, Streams] = {}
    for length in set(map(len, encoded)):  # texts of one length are a batch
        rows = [row for row, tokens in enumerate(encoded) if len(tokens) == length]
        streams = predictor.start(len(rows))
        score_in_parts(streams, pad([encoded[row] for row in rows]))
        read |= {row: streams.select([place]) for place, row in enumerate(rows)}
    first, *others = (read[row] for row in range(len(texts)))
    return first.join(others) if others else first, [int(tokens[-1]) for tokens in encoded]


class Turn(NamedTuple):
    voice: int
    text: str


@dataclass
class Primed:
    """A predictor whose streams start where a conversation has got to, in the next one's voice."""

    streams: Streams
    workers: int

    @classmethod
    def after(
        cls, turns: Sequence[Turn], voice: int, predictor: Predictor, tokenizer: Tokenizer
    ) -> Primed:
        streams = predictor.start(1)
        for turn in turns:
            streams.voice, text = turn
            # Its line end is left unread, since whatever comes next begins by reading one.
            tokens = tokenizer.encode(tokenizer.as_line_start(text) + "\n")
            score_in_parts(streams, np.insert(tokens, 0, tokenizer.newline)[None])
        streams.voice = voice
        return cls(streams, predictor.workers)

    def start(self, count: int, inputs: Sequence[Tokens] = ()) -> Streams:
        return self.streams.select([0] * count)
