"""The phone keyboard: the likeliest whole words after a text."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from textgen.generation.beam import Beam
from textgen.generation.completion import Draft, Ending
from textgen.generation.token_healing import Start
from textgen.generation.writer import Writer
from textgen.tokenizer.words import UNSPACED, WORD

_LONGEST_WORD = 40
_MIN_WIDTH = 24


@dataclass(frozen=True)
class Suggestion:
    text: str
    probability: float  # that this whole word comes next


def suggest(writer: Writer, text: str, count: int) -> list[Suggestion]:
    """Next words, or completions of the last one if the model thinks it unfinished."""
    # Whatever one more letter would belong to, such as "don'", has been begun.
    begun = WORD.findall(text[-_LONGEST_WORD:] + "a")[-1][:-1]
    searches = [_search(writer, writer.start(text), begun, count)]
    if text[-1:].strip():
        searches.append(_search(writer, writer.start(text, then=" "), "", count))
    words, given = max(searches, key=lambda search: sum(search[0].values()))
    ranked = sorted(words, key=words.__getitem__, reverse=True)[:count]
    return [Suggestion(word, words[word] / given) for word in ranked]


def _search(writer: Writer, start: Start, begun: str, count: int) -> tuple[dict[str, float], float]:
    """The probability of going through `start` to each word found, and of `start` itself."""
    width = max(_MIN_WIDTH, 2 * count)
    ends_word = np.array([_ends_word(piece) for piece in writer.tokenizer.pieces])
    beam = Beam(writer, start, Draft(Ending(length=_LONGEST_WORD)), width)
    words: defaultdict[str, float] = defaultdict(float)
    while True:
        bar = sorted(words.values())[-count] if len(words) >= count else 0.0
        alive = []
        for index, hypothesis in enumerate(beam.hypotheses):
            draft, probability = hypothesis.draft, math.exp(hypothesis.log_prob)
            word = begun + draft.text
            if not begun and UNSPACED.match(word):
                words[word[0]] += probability
            elif not draft.done and probability > bar / 20 and WORD.fullmatch(word + "a"):
                alive.append(index)
        if not alive:
            return words, float(np.exp(start.log_probs.astype(float)).sum())
        beam.keep(alive[:width])
        totals = beam.predict()
        for row, hypothesis in zip(totals, beam.hypotheses, strict=True):
            draft = hypothesis.draft
            if len(hypothesis.to_feed) == 1:
                if draft.text and not draft.pending and WORD.fullmatch(begun + draft.text):
                    ending = float(np.exp(row[ends_word] - hypothesis.log_prob).sum())
                    words[begun + draft.text] += math.exp(hypothesis.log_prob) * ending
                row[ends_word] = -np.inf
        beam.grow(totals, 2 * width)


def _ends_word(piece: bytes) -> bool:
    """Whether the token starts with something that no word goes on with."""
    first = piece.decode(errors="ignore")[:1]
    return bool(first) and not WORD.fullmatch(first) and piece not in (b"'", "’".encode(), b"-")
