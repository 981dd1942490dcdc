"""Cuts a play or a transcript into speeches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from textgen.corpus.directions import (
    SOUNDS_SPOKEN,
    drop_directions,
    is_heading,
    is_movement,
    mumblers,
    parentheses_are_directions,
)
from textgen.corpus.label_styles import CLOCK, TIMESTAMP, TRANSCRIPT_STYLES
from textgen.corpus.labels import Label, Layout, find_labels
from textgen.corpus.screenplay import screenplay_speeches
from textgen.corpus.speakers import ChatLog, Speech, name_key
from textgen.corpus.unwrap import join_lines

_LONGEST_WRAPPED_LINE = 100


@dataclass
class _Passage:
    """A paragraph, or the part of one that a label opens."""

    speaker: str | None
    text: str


def play_speeches(lines: Sequence[str]) -> list[Speech]:
    """The speeches in order, without directions. A text that is no play has none."""
    if speeches_by_margin := screenplay_speeches(lines):
        return speeches_by_margin
    found = find_labels(lines)
    if found is None:
        return []
    labels, layout = found
    passages = list(_passages(lines, labels, layout))
    parentheses = parentheses_are_directions(passage.text for passage in passages)
    unheard = mumblers(Speech(p.speaker, p.text) for p in passages if p.speaker)
    cast = {name_key(label.name) for label in labels.values()}
    speeches: list[tuple[str, list[str]]] = []
    parts: list[str] | None = None  # of the speech that an unlabelled paragraph could go on with
    interrupted = False  # by a marked direction, after which the speaker goes on unannounced
    unmarked = 0  # directions in a row that had no brackets
    for passage in passages:
        spoken = drop_directions(passage.text, parentheses)
        if passage.speaker in unheard:
            spoken = passage.text[1:-1]
        if passage.speaker is not None:
            parts = [re.sub(r"^(?:--?|[—–])\s*", "", spoken)]
            speeches.append((passage.speaker, parts))
            interrupted, unmarked = False, 0
        elif parts is None:
            continue
        elif is_heading(passage.text) or is_heading(spoken) or _is_notice(passage.text, layout):
            parts = None
        elif not spoken or is_movement(spoken):
            interrupted = True
        elif unmarked < 2 and _goes_on(parts[-1], spoken, interrupted, layout.style, cast):
            parts.append(spoken)
            unmarked = 0
        else:
            interrupted, unmarked = False, unmarked + 1
    stamped = sum(
        bool(CLOCK.search(lines[n].rstrip().removesuffix(label.rest)))
        for n, label in labels.items()
    )
    kind = ChatLog if 2 * stamped > len(labels) or layout.style in ("timed", "enclosed") else list
    return kind(Speech(who, text) for who, parts in speeches if (text := join_lines(parts)))


def _passages(lines: Sequence[str], labels: dict[int, Label], layout: Layout) -> Iterator[_Passage]:
    long_lines = sum(len(line) > _LONGEST_WRAPPED_LINE for line in lines)
    line_is_paragraph = long_lines > len(lines) / 50 and not (layout.spaced or layout.alone)
    speaker: str | None = None
    held: list[str] = []
    complete = False  # whether the held lines can take no more
    for number, line in enumerate(lines):
        label = labels.get(number)
        apart = label is None and _stands_apart(line, layout)
        if held and (label or apart or complete or not line.strip()):
            yield _Passage(speaker, join_lines(held))
            speaker, held = None, []
        if label:
            speaker, held = label.name, [label.rest]
        elif line.strip():
            held.append(line)
        complete = line_is_paragraph or (apart and not line.rstrip().endswith(","))
    if held:
        yield _Passage(speaker, join_lines(held))


def _stands_apart(line: str, layout: Layout) -> bool:
    """Whether a line cannot belong to the one before, though no empty line comes between."""
    if layout.spaced:
        return re.match(r"\s*(?:Exeunt\b|Exit\b.{0,30}$)", line) is not None
    return is_heading(line) or is_movement(line) or _is_notice(line, layout)


def _is_notice(line: str, layout: Layout) -> bool:
    """In a chat log, a line with a time and no name comes from the program."""
    return layout.stamped and TIMESTAMP.match(line) is not None


def _goes_on(before: str, text: str, interrupted: bool, style: str, cast: set[str]) -> bool:
    """Whether a paragraph with no label and no brackets is speech, and not a direction."""
    if not before or before.endswith(":"):
        return True
    sounds_spoken = SOUNDS_SPOKEN.search(text) is not None
    words = text.replace(",", " ").split(maxsplit=3)
    is_about_cast = any(name_key(" ".join(words[:count])) in cast for count in (1, 2, 3))
    if is_about_cast and not sounds_spoken:
        return False
    # Transcripts run to many paragraphs a speech; screenplays never do, and their action shouts.
    return interrupted or style in TRANSCRIPT_STYLES or (sounds_spoken and style != "bare")
