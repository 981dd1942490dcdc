"""Cuts a screenplay into speeches, by its three margins: for action, for speech and for names."""

import re
from collections.abc import Sequence
from statistics import median, multimode

from textgen.corpus.directions import drop_directions, is_heading, is_movement
from textgen.corpus.speakers import Speech
from textgen.corpus.unwrap import join_lines

_CUE = re.compile(r"([^()]{1,40}?)(?:\s*\(.*\))?")  # NAME (V.O.)
_PAGE_MARK = re.compile(r"\d+[A-Z]?\.?|\(?(?:MORE|CONTINUED)\)?:?(?: \(\d+\))?")
_SLACK = 2  # columns by which a margin may vary, as it does in a PDF


def screenplay_speeches(raw_lines: Sequence[str]) -> list[Speech]:
    """None, if the text is not set as a screenplay is."""
    lines = [line.expandtabs().rstrip() for line in raw_lines] + [""]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    names = {n: name for n, line in enumerate(lines) if (name := _name(line)) and lines[n + 1]}
    # Some editions centre their names, but speech is always to the left of them.
    below = [indents[n + 1] for n in names if indents[n + 1] < indents[n]]
    if len(below) < max(2, len(lines) / 50):
        return []
    margin = multimode(below)[0]
    others = [i for i, line in zip(indents, lines, strict=True) if line and i < margin - _SLACK]
    if not others or median(others) >= margin:
        return []
    speeches: list[tuple[str, list[str]]] = []
    is_open = False
    for n, (line, indent) in enumerate(zip(lines, indents, strict=True)):
        text = line.strip()
        is_set_off = not (is_open and lines[n - 1]) or indents[n - 1] < indent  # by a page's end
        if n in names and indent > margin + _SLACK and is_set_off:
            speeches.append((names[n], []))
            is_open = True
        elif not text or (_PAGE_MARK.fullmatch(text) and abs(indent - margin) > _SLACK):
            continue
        elif (
            is_open
            and indent >= margin - _SLACK
            and (lines[n - 1] or _goes_on(text, indent - margin))
        ):
            speeches[-1][1].append(text)
        else:
            is_open = False
    spoken = (Speech(name, drop_directions(join_lines(parts), True)) for name, parts in speeches)
    return [speech for speech in spoken if speech.text]


def _name(line: str) -> str | None:
    match = _CUE.fullmatch(text := line.strip())
    is_name = match and match[1].isupper() and not (is_heading(text) or is_movement(text))
    return match[1].rstrip(":") if match and is_name else None


def _goes_on(text: str, offset: int) -> bool:
    """After a blank line, only a parenthesis or more speech at its own margin."""
    return text.startswith("(") or abs(offset) <= _SLACK
