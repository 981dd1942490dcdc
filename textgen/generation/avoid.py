"""Noticing when a sample copies a text that it should not."""

from collections.abc import Iterable, Iterator

import numpy as np

from textgen.tokenizer.words import WORD

RUN_WORDS = 8  # this many words in a row count as copying
LOOKBACK = 300  # characters that are sure to hold a run of ordinary words


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("’", "'"))


class Avoided:
    """A file's lines and runs of words, as sorted hashes. Case and punctuation do not count."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._hashes = np.sort(np.fromiter(self._hash_all(lines), np.int64))

    def has_item(self, item: str) -> bool:
        return self._has(item_key(item))

    def has_run(self, before: str, added: str) -> bool:
        """Whether `added` ends a run. An unfinished word counts, since the text may stop there."""
        new = len(_words(added))
        if not new:
            return False
        words = _words(before[-LOOKBACK:] + added)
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
