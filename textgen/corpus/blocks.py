"""Text travels in blocks, so that memory does not grow with the size of a file."""

import unicodedata
from collections.abc import Iterable, Iterator

BLOCK_CHARACTERS = 1_000_000


def cut_blocks(pieces: Iterable[str], size: int = BLOCK_CHARACTERS) -> Iterator[str]:
    """The same text in blocks of at most `size` characters, cut after line ends where possible."""
    held: list[str] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        if length > size:
            text, start = "".join(held), 0
            while len(text) - start > size:
                end = _last_break(text, start, start + size)
                yield text[start:end]
                start = end
            held, length = [text[start:]], len(text) - start
    if length:
        yield "".join(held)


def split_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Every line without its line end, whole even where it is longer than a block."""
    unfinished: list[str] = []
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished.clear()
            yield from lines
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield last


def _last_break(text: str, start: int, limit: int) -> int:
    if (found := text.rfind("\n", start, limit)) >= 0:
        return found + 1
    if (found := text.rfind(" ", start, limit)) > start:
        return found  # a token begins with its space
    # A letter stays with its accents, or the two blocks could not be normalised apart.
    ends = range(limit, start, -1)
    return next((end for end in ends if not unicodedata.combining(text[end])), limit)
