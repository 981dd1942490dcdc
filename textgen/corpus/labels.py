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

from textgen.corpus.directions import is_heading, is_movement
from textgen.corpus.speakers import name_key

_TITLE = r"(?i:mr|mrs|ms|messrs|dr|prof|rev|st|sr|sra|jr|mme|mlle|capt|col|gen|lt|sgt|hon|gov|sen)"
# Not \w, which lacks the vowel signs of Indian scripts and the joiner of Persian.
_WORD = r"""[^\s.,:;!?()\[\]<>"“”„«»*…—|=：，。！？；、（）【】「」،؟]{1,30}"""
_ABBREVIATION = rf"(?:{_TITLE}|[B-HJ-PR-Z]|\d|{_WORD}(?=\. (?:and|&) {_WORD}\.))\. ?"
_NAME = rf"(?P<name>(?:{_ABBREVIATION}|{_WORD} ){{0,5}}{_WORD})"
# Before a colon, nothing can be mistaken for the end of a sentence.
_FREE_NAME = rf"(?P<name>(?:{_WORD}(?:\.|[.,]? )){{0,5}}{_WORD})\.?"
_ASIDE = r"(?:\s*[(\[（][^()\[\]（）]*[)\]）])"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?(?i:[ap]\.?m\.?))?(?:Z|[+-]\d\d:?\d\d)?"
TIMESTAMP = re.compile(
    rf"\u200e?[\[(]?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}},?[\sT]+)?{_CLOCK}[\])]?\s*(?:[-–|]\s)?"
)
_STYLES = {
    "colon": re.compile(rf"[*_]*{_FREE_NAME}\**{_ASIDE}*\s?(?::(?!//|\d\d)|：)(?:[*_]+(?!\S))?"),
    "stop": re.compile(rf"[*_]*{_NAME}\**(?:\.[*_]*(?!\S)(?! \.)|\.?(?=\s*[(\[])|\.(?=[-—]))"),
    "alone": re.compile(rf"[*_]*{_NAME}\**(?:{_ASIDE}*|, [^.!?]+\.)$"),
    "gap": re.compile(rf"{_NAME}(?:\t|  +| ?[—–] | -+ )"),
    "enclosed": re.compile(r"[<【\[][@+ ]?(?P<name>[^<>【】\[\]/]{1,30})[>】\]]:?(?=.)"),
}
# Below this share of its lines, a text has labels only by chance.
_MIN_LABELLED_SHARE = 0.02
_HABIT_SHARE = 0.85
_REGULAR_SPEECHES = 3


class Label(NamedTuple):
    line: int
    name: str
    rest: str  # of the line
    opens_paragraph: bool

    @property
    def stands_alone(self) -> bool:
        return not self.rest or re.fullmatch(rf"{_ASIDE}+\.?", self.rest) is not None

    @property
    def in_capitals(self) -> bool:
        return sum(map(str.isupper, self.name)) > sum(map(str.islower, self.name))


@dataclass(frozen=True)
class Labelling:
    style: str
    labels: dict[int, Label]  # by line
    spaced: bool  # whether an empty line comes before each speech
    alone: bool  # whether names have a line to themselves


def find_labels(lines: Sequence[str]) -> Labelling | None:
    """The labels among these lines, or None if the text is not a play or a transcript."""
    found = {style: _candidates(lines, style) for style in _STYLES}
    style = max(found, key=lambda style: _evidence(found[style]))
    regular = _recurring(found[style])
    written = sum(1 for line in lines if line.strip())
    if len(regular) < max(2, written * _MIN_LABELLED_SHARE):
        # In a scrap of dialogue nobody speaks twice, but nearly every line has a label.
        style = max(found, key=lambda style: len(found[style]))
        regular = found[style]
        if not regular or len(regular) < written / 2 or style == "alone":
            return None

    def is_habit(test: Callable[[Label], bool]) -> bool:
        # The first line opens a paragraph whatever the habit, so it is no evidence.
        sample = regular[1:] or regular
        return sum(map(test, sample)) >= _HABIT_SHARE * len(sample)

    spaced = is_habit(lambda label: label.opens_paragraph)
    alone = is_habit(lambda label: label.stands_alone)
    inline = is_habit(lambda label: not label.stands_alone)
    capitals = is_habit(lambda label: label.in_capitals)
    typical = [
        label
        for label in found[style]
        if (label.opens_paragraph or not spaced)
        and (label.stands_alone or not alone)
        and (label.rest or not inline or style == "colon")
        and (label.in_capitals or not capitals or _is_title_case(label.name) and style == "colon")
    ]
    is_plain_to_see = style in ("colon", "enclosed") or capitals or (spaced and alone)
    cast = _cast(typical, lines, is_plain_to_see, spaced)
    labels = {label.line: label for label in typical if name_key(label.name) in cast}
    # A known name still counts where the typesetter slipped.
    for label in (*found[style], *found["colon"], *found["stop"]):
        if name_key(label.name) in cast and _is_slip(label, lines, alone, capitals):
            labels.setdefault(label.line, label)
    return Labelling(style, labels, spaced, alone)


def _candidates(lines: Sequence[str], style: str) -> list[Label]:
    labels = []
    for number, line in enumerate(lines):
        line = line.strip()
        if stamp := TIMESTAMP.match(line):
            line = line[stamp.end() :]
        if not (match := _STYLES[style].match(line)):
            continue
        name = match["name"].strip("_ ")
        is_nickname = style in ("colon", "enclosed")
        if not any(map(str.isalpha, name)) or (name[0].islower() and not is_nickname):
            continue
        if not is_heading(line) and not is_movement(name):
            opens_paragraph = number == 0 or not lines[number - 1].strip()
            labels.append(Label(number, name, line[match.end() :].strip(), opens_paragraph))
    return labels


def _recurring(labels: list[Label]) -> list[Label]:
    counts = Counter(label.name for label in labels)
    return [label for label in labels if counts[label.name] > 1]


def _evidence(labels: list[Label]) -> int:
    """`Yes.` recurs too, but on the line after a name, not at the head of a paragraph."""
    return sum(1 + label.opens_paragraph for label in _recurring(labels))


def _cast(
    labels: list[Label], lines: Sequence[str], is_plain_to_see: bool, spaced: bool
) -> set[str]:
    """The names that can be believed. A rare one must look like a name and not like a word."""
    counts = Counter(name_key(label.name) for label in labels)
    words = Counter([] if is_plain_to_see else re.findall(r"\w+", "\n".join(lines)))
    cast = set()
    for label in labels:
        key = name_key(label.name)
        is_name = _is_title_case(label.name) or (is_plain_to_see and " " not in label.name)
        # `Well. I never!` may open a line, but `well` is then all over the text.
        is_word = words[key] > (4 if spaced else 1) * counts[key]
        if not is_word and (is_name or counts[key] >= _REGULAR_SPEECHES):
            cast.add(key)
    return cast


def _is_title_case(name: str) -> bool:
    """Short words such as `of`, `and` and `de` may be small, unless they come last."""
    *others, last = name.split()
    return not last[0].islower() and all(len(w) <= 3 or not w[0].islower() for w in others)


def _is_slip(label: Label, lines: Sequence[str], alone: bool, capitals: bool) -> bool:
    """Whether a name out of its usual place is a label, and not just a word of a sentence."""
    if capitals and not label.in_capitals:
        return False
    if label.opens_paragraph:
        return bool(label.rest) or alone
    follows_sentence = lines[label.line - 1].rstrip().endswith((".", "?", "!", "]", ")"))
    return follows_sentence and label.stands_alone == alone
