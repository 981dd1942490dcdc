"""Cuts a play or a transcript into speeches."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from textgen.corpus.directions import (
    drop_directions,
    is_heading,
    is_movement,
    parentheses_are_directions,
)
from textgen.corpus.labels import TIMESTAMP, Labelling, find_labels
from textgen.corpus.speakers import Speech, name_key
from textgen.corpus.unwrap import join_lines

_LONGEST_WRAPPED_LINE = 100
_EXCLAIMS_OR_ASKS = re.compile("[?!？！؟]")


@dataclass
class _Passage:
    """A paragraph, or the part of one that a label opens."""

    speaker: str | None
    text: str


def play_speeches(lines: Sequence[str]) -> list[Speech]:
    """The speeches in order, without directions. A text that is no play has none."""
    labelling = find_labels(lines)
    if labelling is None:
        return []
    passages = list(_passages(lines, labelling))
    parentheses = parentheses_are_directions(passage.text for passage in passages)
    cast = Counter(name_key(label.name) for label in labelling.labels.values())
    speeches: list[tuple[str, list[str]]] = []
    parts: list[str] | None = None  # of the speech that an unlabelled paragraph could go on with
    interrupted = False  # by a marked direction, after which the speaker goes on unannounced
    unmarked = 0  # directions in a row that had no brackets
    for passage in passages:
        spoken = drop_directions(passage.text, parentheses)
        if passage.speaker is not None:
            parts = [re.sub(r"^(?:--?|[—–])\s*", "", spoken)]
            speeches.append((passage.speaker, parts))
            interrupted, unmarked = False, 0
        elif parts is None:
            continue
        elif is_heading(passage.text) or is_heading(spoken) or TIMESTAMP.match(passage.text):
            parts = None
        elif not spoken or is_movement(spoken):
            interrupted = True
        elif unmarked < 2 and _goes_on(parts[-1], spoken, interrupted, labelling.style, cast):
            parts.append(spoken)
            unmarked = 0
        else:
            interrupted, unmarked = False, unmarked + 1
    return [Speech(speaker, text) for speaker, parts in speeches if (text := join_lines(parts))]


def _passages(lines: Sequence[str], labelling: Labelling) -> Iterator[_Passage]:
    long_lines = sum(len(line) > _LONGEST_WRAPPED_LINE for line in lines)
    line_is_paragraph = long_lines > len(lines) / 50 and not (labelling.spaced or labelling.alone)
    speaker: str | None = None
    held: list[str] = []
    for number, line in enumerate(lines):
        label = labelling.labels.get(number)
        apart = label is None and (line_is_paragraph or _stands_apart(line, labelling))
        if held and (label or apart or not line.strip()):
            yield _Passage(speaker, join_lines(held))
            speaker, held = None, []
        if label:
            speaker, held = label.name, [label.rest]
        elif apart and line.strip() and not labelling.spaced:
            yield _Passage(None, join_lines([line]))
        elif line.strip():
            held.append(line)
    if held:
        yield _Passage(speaker, join_lines(held))


def _stands_apart(line: str, labelling: Labelling) -> bool:
    """Whether a line cannot belong to the one before, though no empty line comes between."""
    if labelling.spaced:
        return re.match(r"\s*(?:Exeunt\b|Exit\b.{0,30}$)", line) is not None
    return is_heading(line) or is_movement(line) or TIMESTAMP.match(line) is not None


def _goes_on(before: str, text: str, interrupted: bool, style: str, cast: Counter[str]) -> bool:
    """Whether a paragraph with no label and no brackets is speech, and not a direction."""
    if not before or before.endswith(":"):
        return True
    is_lively = _EXCLAIMS_OR_ASKS.search(text) is not None
    words = text.split(maxsplit=3)[:3]
    is_about_cast = any(name_key(" ".join(words[:count])) in cast for count in (1, 2, 3))
    if is_about_cast and not is_lively:
        return False
    # Transcripts run to many paragraphs a speech; screenplays never do, and their action shouts.
    return interrupted or style in ("colon", "enclosed") or (is_lively and style != "alone")
