"""Finds the books in Project Gutenberg files, between their headers and their licences.

Marker lines cut a file into stretches. What a stretch holds follows from the markers on its two
sides, so one file may hold many books, other text between them, or a book that lost its header.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# The leading line end lets the search skip from line to line, which is several times faster.
_MARKER = re.compile(
    r"""\n[ *]*(?:
        (?P<start>
            (?<=[* ])START\ OF\ TH(?:E|IS)\ (?:COPYRIGHTED\ )?PROJECT\ GUTENBERG
                (?:[^*\n]*\n[^*\n]+\*\*\*)?  # a long title is wrapped
          | (?<=\*)END[* ]THE\ SMALL\ PRINT
        )
      | (?<=[* ])END\ OF\ TH(?:E|IS)\ (?:COPYRIGHTED\ )?PROJECT\ GUTENBERG
            (?:[^*\n]*\n[^*\n]+\*\*\*)?
      | (?:The\ [Ee]|E)(?i:nd\ of\ (?:the\ |this\ )?
            (?:Project\ Gutenberg(?:['’]s|\ e-?(?:book|text))|e-?text\ of\ Project\ Gutenberg))
            (?:.*\n(?![ *]*END\ OF)(?=.+\n\n).)?
    ).*""",
    re.VERBOSE,
)
_HEADER_OPENING = re.compile(
    r"(?im)^.{0,40}(?:Project Gutenberg(?:['’]s| e-?(?:book|text))(?!.*(?:prepared|produced) by)"
    r"|Copyright laws are changing|This e-?book is for the use of anyone)"
)
# Most licences close with the same words. Any other ends where it last names the project.
_UP_TO_LICENCE_END = re.compile(
    r"(?is).*?about\s+new\s+ebooks\.(?:\s*\*{3}[^\n]*)?"
    r"|.*(?:Project\s+Gutenberg|gutenberg\.(?:org|net)|FULL LICENSE)[^\n]*"
)
_CREDIT = re.compile(
    r"(?i)^\s*(?:produced|transcribed|scanned|prepared) (?:by|from)\b"
    r"|\be-?text\b|Project\s+Gutenberg|Proofread|anonymous volunteer|\w@\w+\.\w"
)
_SIGN_OFF = re.compile(r"\n\n.*Project Gutenberg(?:'s)? E-?(?:text|[Bb]ook).*\s*$")
_FIRST_PARAGRAPH = re.compile(r"\s*\n((?:.+\n){1,8})(?=\s*\n)")
# Longer than any header or licence, so that a mention of Gutenberg further off is left alone.
_HEADER_CHARACTERS = 20_000
_LICENCE_CHARACTERS = 30_000
# A book that lost its header is known by its footer only if it is shorter than this.
_HELD_CHARACTERS = 8_000_000


class Stretch(NamedTuple):
    text: str
    is_book: bool  # otherwise it is not from Project Gutenberg, and is left as it is


def strip_boilerplate(blocks: Iterable[str]) -> Iterator[Stretch]:
    """The text without Project Gutenberg's headers, credits, footers and licences."""
    before: str | None = None  # the kind of the last marker
    opens = True  # whether the held text begins right at that marker
    held: list[str] = []
    length = 0
    for block in blocks:
        position = 0
        for marker in _MARKER.finditer("\n" + block):
            after = "start" if marker["start"] else "end"
            text = "".join([*held, block[position : marker.start()]])
            yield from _trim(text, before, after, opens)
            before, opens, held, length, position = after, True, [], 0, marker.end() - 1
        held.append(block[position:])
        length += len(held[-1])
        if length > _HELD_CHARACTERS:
            # The last two blocks stay, since a header may begin in one and end in the next.
            yield from _trim("".join(held[:-2]), before, None, opens)
            opens, held = False, held[-2:]
            length = sum(map(len, held))
    yield from _trim("".join(held), before, None, opens)


def _trim(text: str, before: str | None, after: str | None, opens: bool) -> Iterator[Stretch]:
    is_book = before == "start" or after == "end"
    start, end = 0, len(text)
    if opens and before == "start":
        start = _credits_end(text)
    elif opens and before == "end":
        licence = _UP_TO_LICENCE_END.match(text, 0, _LICENCE_CHARACTERS)
        start = licence.end() if licence else 0
    if after == "start":
        earliest = max(len(text) - _HEADER_CHARACTERS, start if before == "end" else 0)
        if header := _HEADER_OPENING.search(text, earliest):
            end = header.start()
        elif not is_book and len(text) - start < _HEADER_CHARACTERS:
            end = 0
    if is_book and (sign_off := _SIGN_OFF.search(text, max(start, end - 300), end)):
        end = sign_off.start()
    text = text[start:end]
    if text and not (text.isspace() and (before or after)):
        yield Stretch(text, is_book)


def _credits_end(text: str) -> int:
    """Volunteers sign their work between the header and the title page."""
    position = 0
    while (first := _FIRST_PARAGRAPH.match(text, position)) and _CREDIT.search(first[1]):
        position = first.end()
    # The First Folio editions go on with pages of notes, signed with the scanner's name.
    notes = re.match(
        r"(?s)\s*Executive Director's Notes:.{0,8000}?\nDavid Reed\n", text[position:][:9000]
    )
    return position + (notes.end() if notes else 0)
