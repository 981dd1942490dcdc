"""Finds the labels that say who speaks in a play or a transcript.

No pattern tells `Nora. Yes.` from `Yes. Nora.`, but a whole play does: names recur, and one
typesetter set them all alike. So every style of label is tried, the one whose names recur most
wins, and its habits decide the doubtful lines.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textgen.corpus.directions import SOUNDS_SPOKEN, is_heading, is_movement
from textgen.corpus.label_styles import ASIDE, STYLES, TIMESTAMP, TRANSCRIPT_STYLES
from textgen.corpus.speakers import name_key

# A novel has labels by chance, but on few of its lines, and few of them recur.
_MIN_LABELLED_SHARE = 0.02
_MIN_RECURRING_SHARE = 0.5
_MANY_LABELS = 200
# Two styles together always find more than one, so they must find far more.
_MIXED_HANDICAP = 0.7
_HABIT_SHARE = 0.8
_REGULAR_SPEECHES = 3


class Label(NamedTuple):
    line: int
    name: str
    rest: str  # of the line
    opens_paragraph: bool
    closes_paragraph: bool
    indented: bool
    stamped: bool

    @property
    def stands_alone(self) -> bool:
        return not self.rest or re.fullmatch(rf"{ASIDE}+\.?", self.rest) is not None

    @property
    def in_capitals(self) -> bool:
        return sum(map(str.isupper, self.name)) > sum(map(str.islower, self.name))


@dataclass(frozen=True)
class Layout:
    """How one text sets nearly all of its labels."""

    style: str
    spaced: bool  # after an empty line
    indented: bool  # unlike the lines of the speech
    stamped: bool  # after a timestamp
    alone: bool  # on a line of their own
    inline: bool  # often enough that a `Pause.` on its own line is no label
    capitals: bool

    def fits(self, label: Label) -> bool:
        if self.style in TRANSCRIPT_STYLES:
            has_case = _is_title_case(label.name) or not self.capitals
            has_place = label.stands_alone or not self.alone
        else:
            has_case = label.in_capitals or not self.capitals
            has_place = label.stands_alone if self.alone else bool(label.rest) or not self.inline
        habits = (
            (self.spaced, label.opens_paragraph),
            (self.indented, label.indented),
            (self.stamped, label.stamped),
        )
        marks = [has_mark for is_usual, has_mark in habits if is_usual]
        # Any short line could be a bare name, so that needs every mark.
        is_marked = all(marks) if self.style == "bare" else any(marks) or not marks
        return has_case and has_place and is_marked

    @property
    def sets_labels_off(self) -> bool:
        return self.spaced or self.indented or self.stamped


def find_labels(lines: Sequence[str]) -> tuple[dict[int, Label], Layout] | None:
    """The labels by line, and their layout; None if the text is no play or transcript."""
    found = {style: _candidates(lines, style) for style in STYLES}
    found["mixed"] = _mixed(found["colon"], found["stop"])
    layout = _find_layout(found, [line for line in lines if line.strip()])
    if layout is None:
        return None
    typical = list(filter(layout.fits, found[layout.style]))
    cast = _cast(typical, lines, layout)
    labels = {label.line: label for label in typical if name_key(label.name) in cast}
    # A known name still counts where the typesetter slipped, but not in the list of the cast.
    first = min((label.line for label in _recurring(typical)), default=0)
    for style in dict.fromkeys((layout.style, "colon", "stop", "bare")):
        for label in found[style]:
            is_known = label.line > first and name_key(label.name) in cast
            if is_known and _is_slip(label, style, lines, layout):
                labels.setdefault(label.line, label)
    return labels, layout


def _find_layout(found: dict[str, list[Label]], written: list[str]) -> Layout | None:
    evidence = {style: float(_evidence(labels)) for style, labels in found.items()}
    evidence["mixed"] *= _MIXED_HANDICAP
    style = max(evidence, key=evidence.__getitem__)
    regular = _recurring(found[style])
    if len(regular) < max(2, len(written) * _MIN_LABELLED_SHARE):
        # In a scrap of dialogue nobody speaks twice, but most lines have a label.
        style = max(("colon", "stop", "mixed"), key=lambda style: len(found[style]))
        regular = found[style]
        if not regular or len(regular) < len(written) / 2:
            return None
    elif _MANY_LABELS < len(found[style]) > len(regular) / _MIN_RECURRING_SHARE:
        return None

    def is_habit(test: Callable[[Label], bool], share: float = _HABIT_SHARE) -> bool:
        # The first line opens a paragraph whatever the habit, so it is no evidence.
        sample = regular[1:] or regular
        return sum(map(test, sample)) >= share * len(sample)

    indented_lines = sum(line[0].isspace() for line in written)
    return Layout(
        style=style,
        spaced=is_habit(lambda label: label.opens_paragraph),
        indented=is_habit(lambda label: label.indented) and indented_lines < len(written) * 0.7,
        stamped=is_habit(lambda label: label.stamped),
        alone=is_habit(lambda label: label.stands_alone),
        inline=is_habit(lambda label: not label.stands_alone, share=0.3),
        capitals=is_habit(lambda label: label.in_capitals),
    )


def _candidates(lines: Sequence[str], style: str) -> list[Label]:
    labels = []
    for number, line in enumerate(lines):
        text = line.replace("\xa0", " ").strip()
        if stamp := TIMESTAMP.match(text):
            text = text[stamp.end() :]
        if not (match := STYLES[style].match(text)):
            continue
        name = match["name"].strip("_ ")
        if not (any(map(str.isalpha, name)) or name.startswith("+")):  # or a telephone number
            continue
        if name[0].islower() and style not in TRANSCRIPT_STYLES:
            continue
        if not is_heading(text) and not is_movement(name):
            label = Label(
                line=number,
                name=name,
                rest=text[match.end() :].strip(),
                opens_paragraph=number == 0 or not lines[number - 1].strip(),
                closes_paragraph=number + 1 == len(lines) or not lines[number + 1].strip(),
                indented=line[0].isspace(),
                stamped=stamp is not None,
            )
            labels.append(label)
    return labels


def _mixed(colons: list[Label], stops: list[Label]) -> list[Label]:
    """The labels of a text that uses both styles. `Ada. Look: a boat` is Ada's."""
    by_line = {label.line: label for label in colons}
    for label in stops:
        if label.line not in by_line or len(label.name) < len(by_line[label.line].name):
            by_line[label.line] = label
    return sorted(by_line.values())


def _recurring(labels: list[Label]) -> list[Label]:
    counts = Counter(label.name for label in labels)
    recurring = [label for label in labels if counts[label.name] > 1]
    # Where names head their paragraphs, the `Yes.` and `Well.` below them are only speech.
    heads = [
        label
        for label in recurring
        if label.opens_paragraph and label.stands_alone and not label.closes_paragraph
    ]
    return heads if 3 * len(heads) > len(recurring) else recurring


def _evidence(labels: list[Label]) -> int:
    return sum(1 + label.opens_paragraph for label in _recurring(labels))


def _cast(labels: list[Label], lines: Sequence[str], layout: Layout) -> set[str]:
    """The names that can be believed. A rare one must look like a name and not like a word."""
    counts = Counter(name_key(label.name) for label in labels)
    is_transcript = layout.style in TRANSCRIPT_STYLES
    is_set_off = is_transcript or layout.capitals or layout.sets_labels_off
    # `Well. I never!` may open a line, but `well` is then all over the text.
    words = Counter([] if is_set_off else re.findall(r"\w+", "\n".join(lines)))
    has_nicknames = layout.stamped or 4 * sum(lab.name[0].islower() for lab in labels) > len(labels)
    cast, by_line = set(), {label.line for label in labels}
    for label in labels:
        key = name_key(label.name)
        is_word = words[key] > counts[key] < len(labels) / 50
        is_name = _is_title_case(label.name) or (has_nicknames and " " not in label.name)
        # `Ada opens the door.` is a direction, though `Ada's mother:` speaks.
        is_about_cast = not is_transcript and name_key(label.name.split()[0]) in counts
        is_name = is_name or (not is_about_cast and _is_minor_part(label, by_line, lines))
        is_setting = not (is_transcript or layout.capitals) and _names_setting(label, lines)
        is_clause = label.name[0].islower() and " " in label.name and not has_nicknames
        is_regular = counts[key] >= _REGULAR_SPEECHES and not is_clause
        if not is_word and (is_regular or (is_name and not is_setting)):
            cast.add(key)
    return cast


def _is_minor_part(label: Label, labelled: set[int], lines: Sequence[str]) -> bool:
    """Whether this is `Tall customer:`, in a text where a speech takes one line."""
    near = [
        n
        for n in range(max(0, label.line - 8), min(len(lines), label.line + 8))
        if lines[n].strip()
    ]
    before = [n for n in near if n < label.line]
    # A wrapped sentence could begin a line in the same way, but not right after a whole speech.
    follows_speech = (
        bool(before) and before[-1] in labelled and not lines[before[-1]].rstrip()[-1].isalnum()
    )
    is_dense = 2 * sum(n in labelled for n in near) > len(near)
    is_phrase = label.name[0].isupper() and len(label.name.split()) <= 5 and bool(label.rest)
    return is_phrase and follows_speech and is_dense and not SOUNDS_SPOKEN.search(label.name)


def _names_setting(label: Label, lines: Sequence[str]) -> bool:
    """Whether this is `Garden of the Old House.` under a heading, and not a speaker."""
    above = lines[max(0, label.line - 4) : label.line]
    return len(label.name.split()) > 3 and any(map(is_heading, above))


def _is_title_case(name: str) -> bool:
    """Short words such as `of`, `and` and `de` may be small, unless they come last."""
    *others, last = name.split()
    return not last[0].islower() and all(len(w) <= 3 or not w[0].islower() for w in others)


def _is_slip(label: Label, style: str, lines: Sequence[str], layout: Layout) -> bool:
    """Whether a name out of its usual place is a label, and not just a word of a sentence."""
    if layout.capitals and not label.in_capitals:
        return False
    if label.opens_paragraph:
        return bool(label.rest) or layout.alone or not label.closes_paragraph
    if layout.alone:
        return False
    follows_sentence = lines[label.line - 1].rstrip().endswith((".", "?", "!", "]", ")"))
    has_place = follows_sentence or style == layout.style == "colon"
    return has_place and (bool(label.rest) or label.in_capitals)
