"""Noticing when a sample copies a text that it should not."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from textgen.errors import TextgenError
from textgen.generation.completion import LOOKBACK, Completion
from textgen.generation.filters import Sampler
from textgen.models.predictor import Floats
from textgen.models.saved import SavedModel
from textgen.observer import Observer
from textgen.options import ReadOptions, Source
from textgen.tokenizer.codec import split_finished
from textgen.tokenizer.words import WORD
lazy from textgen.corpus.reader import read_lines

RUN_WORDS = 8  # this many words in a row count as copying


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("’", "'"))


class Avoided:
    """A file's lines and runs of words, as sorted hashes. Case and punctuation do not count."""

    def __init__(self, lines: Iterable[str], pieces: list[bytes]) -> None:
        self._pieces = pieces
        self._hashes = np.sort(np.fromiter(self._hash_all(lines), np.int64))

    @classmethod
    def read(cls, source: Source, model: SavedModel, observer: Observer) -> Avoided:
        history, tokenizer = model.history, model.tokenizer
        plainly: ReadOptions = {"straight_quotes": tokenizer.straight_quotes}
        # If it is the file that the model learned from, it has to be read in the same way.
        if source != "-" and (history.speakers or history.column or history.speaker_column):
            columns: ReadOptions = {
                "column": history.column,
                "speaker_column": history.speaker_column,
            }
            try:
                as_trained = plainly | columns | {"speaker": history.speakers}
                return cls(read_lines(source, as_trained, observer), tokenizer.pieces)
            except TextgenError:
                if Path(source).resolve().name in history.sources:
                    raise
        return cls(read_lines(source, plainly, observer), tokenizer.pieces)

    def has_item(self, item: str) -> bool:
        return self._has(item_key(item))

    def redraw(
        self,
        tokens: list[int],
        log_probs: Floats,
        completions: Sequence[Completion],
        sampler: Sampler,
        random: np.random.Generator,
    ) -> None:
        """Replace each drawn token that would copy. Checking every token first would be slow."""
        for row, completion in enumerate(completions):
            is_free = not (completion.forced or completion.done)
            while is_free and self._ends_run(completion, tokens[row]):
                log_probs[row, tokens[row]] = -np.inf
                if log_probs[row].max() == -np.inf:
                    raise TextgenError("Found no way on that does not copy; try another --seed.")
                tokens[row] = sampler.draw(log_probs[row, None], random)[0]

    def _ends_run(self, completion: Completion, token: int) -> bool:
        """An unfinished word counts, since the text may stop there."""
        added = split_finished(completion.pending + self._pieces[token])[0]
        new = len(_words(added))
        if not new:
            return False
        words = _words(completion.text[-LOOKBACK:] + added)
        ends = range(max(RUN_WORDS, len(words) - new + 1), len(words) + 1)
        return any(self._has(tuple(words[end - RUN_WORDS : end])) for end in ends)

    def _has(self, key: object) -> bool:
        place = self._hashes.searchsorted(hash(key))
        return bool(place < len(self._hashes) and self._hashes[place] == hash(key))

    @staticmethod
    def _hash_all(lines: Iterable[str]) -> Iterator[int]:
        run: tuple[str, ...] = ()
        for line in lines:
            yield hash(item_key(line))
            for word in _words(line):
                run = (*run[1 - RUN_WORDS :], word)
                yield hash(run)


def item_key(item: str) -> str:
    return " ".join(_words(item)) or item.strip()
