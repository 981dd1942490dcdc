"""Ranking a layer's units by how much they tell a reader."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from textgen.models.predictor import Floats
from textgen.tokenizer.words import SENTENCE_END

_MIN_CORRELATION = 0.45
# Among hundreds of units, some follow anything by chance: about this many standard errors.
_CHANCE = 4.0
_INSIDE = {
    "quotation marks": re.compile(r'"[^"]*"?|“[^”]*”?|«[^»]*»?|「[^」]*」?'),
    "brackets": re.compile(r"\([^)]*\)?|\[[^]]*]?"),
    "capitalised words": re.compile(r"\b[A-ZА-Я]\w*"),
    "digits": re.compile(r"\d+"),
    "punctuation": re.compile(r"[^\w\s]"),
    "line ends": re.compile(r"\n"),
}
_SINCE = {
    "the position in the line": re.compile(r"\n"),
    "the position in the sentence": SENTENCE_END,
    "the position in the word": re.compile(r"\s"),
}


class Ranked(NamedTuple):
    unit: int
    note: str  # what it seems to follow, if anything


def rank_units(values: Floats, tokens: Sequence[str]) -> list[Ranked]:
    """First the unit that best follows each property of the text, then those that change slowly.

    values: (tokens, units)
    """
    standard = _standardise(values)
    named: dict[int, tuple[float, str]] = {}
    bar = max(_MIN_CORRELATION, _CHANCE / len(tokens) ** 0.5)
    for name, signal in _properties(tokens).items():
        correlations = np.abs(_standardise(signal) @ standard) / len(tokens)
        unit = int(correlations.argmax())
        if correlations[unit] > max(bar, named.get(unit, (0.0, ""))[0]):
            named[unit] = float(correlations[unit]), name
    first = sorted(named, key=named.__getitem__, reverse=True)
    # A unit that holds its value over many tokens is remembering something.
    steadiness = (standard[1:] * standard[:-1]).sum(0) * values.std(0)
    rest = [unit for unit in np.argsort(-steadiness).tolist() if unit not in named]
    notes = [f"follows {named[unit][1]} (correlation {named[unit][0]:.2f})" for unit in first]
    return [*map(Ranked, first, notes, strict=True), *(Ranked(unit, "") for unit in rest)]


def _properties(tokens: Sequence[str]) -> dict[str, Floats]:
    """Things that a unit might follow, as they stand at each token's last character."""
    text = "".join(tokens)
    ends = np.array([*accumulate(map(len, tokens))])
    properties: dict[str, Floats] = {}
    for name, pattern in _INSIDE.items():
        inside = np.zeros(len(text) + 1, np.float32)
        for match in pattern.finditer(text):
            inside[match.start() + 1 : match.end() + 1] = 1
        properties[name] = inside[ends]
    for name, pattern in _SINCE.items():
        marks = np.array([0, *(match.end() for match in pattern.finditer(text))])
        properties[name] = (ends - marks[marks.searchsorted(ends, "right") - 1]).astype(np.float32)
    return properties


def _standardise(values: Floats) -> Floats:
    return (values - values.mean(0)) / (values.std(0) + 1e-6)
