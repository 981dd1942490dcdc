"""Clean text parked in a temporary file, so that a corpus never has to fit in memory."""

import hashlib
from collections.abc import Iterable, Iterator

from textgen.corpus.scratch import ScratchFile
from textgen.observer import Observer

_BLOCK_BYTES = 100_000

type Span = tuple[int, int]  # start and end, in bytes


class Spool:
    def __init__(self) -> None:
        self._file = ScratchFile()
        self._hash = hashlib.sha256()
        self.size = 0
        self.characters = 0

    @property
    def fingerprint(self) -> str:
        return self._hash.hexdigest()

    def append(self, blocks: Iterable[str]) -> Span:
        start = self.size
        for block in blocks:
            data = block.encode()
            self._file.append(data)
            self._hash.update(data)
            self.size += len(data)
            self.characters += len(block)
        return start, self.size

    def read(self, span: Span) -> str:
        return self._bytes(span).decode()

    def blocks(self, task: str, observer: Observer) -> Iterator[str]:
        """The whole text, with `task` counted as done for each block that has been taken."""
        for span in self.passages((0, self.size), _BLOCK_BYTES):
            yield self.read(span)
            observer.progress(task, span[1], self.size)

    def break_after(self, place: int, reach: int) -> int:
        """The start of a line within `reach` of `place`, or else of a word, or of a character."""
        ahead = self._bytes((place, place + reach + 4))
        if (found := ahead.find(b"\n", 0, reach)) >= 0:
            return place + found + 1
        if (found := ahead.find(b" ", 0, reach)) >= 0:
            return place + found
        return place + next((i for i, byte in enumerate(ahead) if byte >> 6 != 0b10), len(ahead))

    def passages(self, span: Span, size: int, *, whole_lines: bool = False) -> Iterator[Span]:
        """`span` in parts of about `size` bytes."""
        start, end = span
        while start < end:
            cut = self.break_after(min(start + size, end), size // 2)
            while whole_lines and cut < end and self._bytes((cut - 1, cut)) != b"\n":
                cut = self.break_after(cut + 1, size)
            yield start, min(cut, end)
            start = cut

    def _bytes(self, span: Span) -> bytes:
        return self._file.read(span[0], span[1] - span[0])
