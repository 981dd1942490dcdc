"""Joins hard-wrapped prose into one line a paragraph, and leaves verse its lines.

A typesetter breaks a line because the next word does not fit; a poet breaks it anywhere, and
mostly begins the next with a capital.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

_PARAGRAPH_BREAK = re.compile(r"\n(?:[ \t]*\n)+")
# Chinese and Japanese: each character takes two columns, and words have no spaces between them.
_WIDE = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60]")
_OPENING_MARKS = " \t\"'`“‘«([_"
_SAMPLE_CHARACTERS = 100_000
# Books are wrapped at about 70 columns. Lines that stop well short of it are a book of verse.
_MIN_COLUMNS = 64
_MAX_COLUMNS = 100
_FULL_SHARE = 0.8


def unwrap(book: str) -> str:
    """The book with its prose joined, and one empty line after each paragraph."""
    middle = max(0, (len(book) - _SAMPLE_CHARACTERS) // 2)
    sample = book[middle : middle + _SAMPLE_CHARACTERS]
    is_wide = len(_WIDE.findall(sample[:2000])) > len(sample[:2000]) / 3
    columns_each = 2 if is_wide else 1
    lengths = sorted(len(line) for line in sample.split("\n") if line) or [0]
    width = max(lengths[len(lengths) * 9 // 10], _MIN_COLUMNS // columns_each)
    paragraphs = [part for part in _PARAGRAPH_BREAK.split(f"\n\n{book}\n\n") if part]
    if width * columns_each <= _MAX_COLUMNS:
        paragraphs = [_unwrap_paragraph(part, width, is_wide) for part in paragraphs]
    return "\n\n".join([*paragraphs, ""])


def join_lines(lines: Iterable[str]) -> str:
    """One line with single spaces, and none at a break within Chinese or Japanese."""
    joined: list[str] = []
    for line in filter(None, (" ".join(line.split()) for line in lines)):
        if joined and not (_WIDE.match(joined[-1][-1]) and _WIDE.match(line)):
            joined.append(" ")
        joined.append(line)
    return "".join(joined)


def _unwrap_paragraph(paragraph: str, width: int, is_wide: bool) -> str:
    lines = [line.rstrip() for line in paragraph.split("\n")]
    if len(lines) == 1:
        return lines[0]
    if any(not line.lstrip(_OPENING_MARKS)[:1].isupper() for line in lines[1:]):
        full = width * _FULL_SHARE
        wraps = [len(a) > full or _length_with_next_word(a, b) > full for a, b in pairwise(lines)]
        is_prose = 2 * sum(wraps) >= len(wraps)
    else:
        # A line or two of prose may begin with a name, but then each is filled to the margin.
        wraps = [_length_with_next_word(a, b) > width * 0.9 for a, b in pairwise(lines)]
        is_prose = len(lines) <= 3 and all(wraps)
    if not is_prose:
        return "\n".join(lines)
    parts = [lines[0]]
    for wrapped, line in zip(wraps, lines[1:], strict=True):
        if is_wide:
            parts.append(line if wrapped and not line[:1].isspace() else "\n" + line)
        else:
            text = line.lstrip()
            parts.append(" " + text if wrapped or text[:1].islower() else "\n" + line)
    return "".join(parts)


def _length_with_next_word(line: str, next_line: str) -> int:
    word = next_line.lstrip().partition(" ")[0]
    return len(line) + 1 + (1 if _WIDE.match(word) else len(word))
