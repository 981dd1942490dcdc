"""A corpus as tokens, kept on disk in a compact type."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgen.corpus.scratch import ScratchFile
from textgen.models.modes import Mode
from textgen.observer import Observer
from textgen.tokenizer.codec import Tokenizer

_PASSAGES_AT_ONCE = 128

type Places = NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    """One stream of tokens, which begins with a line end.

    Item i is predicted at the places starts[i] + 1 to ends[i], which holds its line end. A pair's
    input lies between the last item's end and starts[i], where its tab has become a line end.
    """

    tokens: NDArray[np.signedinteger[Any]]
    counts: NDArray[np.int64]  # of each token
    starts: Places
    ends: Places
    # Only a script has these.
    voices: Places | None = None  # who speaks the token after each place
    predicts_others: bool = True  # or else the tokens of voice 0 are only read
    closing: Dataset | None = None  # what a run ends on


def encode_dataset(
    texts: Iterable[str], tokenizer: Tokenizer, mode: Mode, observer: Observer, size: int = 0
) -> Dataset:
    """`size` is that of all the texts, in bytes, for the progress bar."""
    dtype = np.int16 if len(tokenizer) <= 2**15 else np.int32
    file, counts = ScratchFile(), np.zeros(len(tokenizer), np.int64)
    file.append(np.array([tokenizer.newline], dtype).tobytes())
    is_line_end = np.array([piece.endswith(b"\n") for piece in tokenizer.pieces])
    line_ends, place, done, remaining = [np.zeros(1, np.int64)], 1, 0, iter(texts)
    while group := list(itertools.islice(remaining, _PASSAGES_AT_ONCE)):
        done += sum(len(text.encode()) for text in group)
        tokens = np.concatenate(tokenizer.encode_each([mode.as_lines(text) for text in group]))
        file.append(tokens.astype(dtype).tobytes())
        counts += np.bincount(tokens, minlength=len(counts))
        if mode.is_items:
            line_ends.append(place + np.flatnonzero(is_line_end[tokens]))
        place += len(tokens)
        observer.progress("Encoding", min(done, size), size)
    observer.progress("Encoding", size, size)
    bounds = np.concatenate(line_ends)
    lines = mode.lines_an_item  # of which the last is predicted
    starts, ends = bounds[lines - 1 : -1 : lines], bounds[lines::lines]
    return Dataset(file.as_array(dtype), counts, starts, ends)
