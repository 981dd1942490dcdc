"""Project Gutenberg books. Plain text is read in the same way, in case a book lies within it."""

from textgen.corpus.content import Input
from textgen.corpus.formats.plain import read

__all__ = ["read"]

TAKEN_FOR = "a Project Gutenberg book; header and licence removed, lines joined"


def matches(input: Input) -> bool:
    return "project gutenberg" in input.opening[:2000].lower()
