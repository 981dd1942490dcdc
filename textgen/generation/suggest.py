"""The phone keyboard: the likeliest whole words after a text."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from textgen.generation.beam import Beam
from textgen.generation.stopping import MaxLength
from textgen.generation.token_healing import Start
from textgen.generation.utf8 import ValidUtf8
from textgen.tokenizer.words import UNSPACED, WORD

_LONGEST_WORD = 40
_MIN_WIDTH = 24


@dataclass(frozen=True)
class Suggestion:
    text: str
    probability: float  # that this whole word comes next


def suggest(
    start: Callable[[str, str], Start], valid: ValidUtf8, text: str, count: int
) -> list[Suggestion]:
    """Next words, or completions of the last one if the model thinks it unfinished."""
    # Whatever one more letter would belong to, such as "don'", has been begun.
    begun = WORD.findall(text[-_LONGEST_WORD:] + "a")[-1][:-1]
    searches = [_search(start(text, ""), valid, begun, count)]
    if text[-1:].strip():
        searches.append(_search(start(text, " "), valid, "", count))
    words, given = max(searches, key=lambda search: sum(search[0].values()))
    ranked = sorted(words, key=words.__getitem__, reverse=True)[:count]
    return [Suggestion(word, words[word] / given) for word in ranked]


def _search(
    start: Start, valid: ValidUtf8, begun: str, count: int
) -> tuple[dict[str, float], float]:
    """The probability of going through `start` to each word found, and of `start` itself."""
    ends_word = np.array([_ends_word(piece) for piece in valid.pieces])
    beam = Beam(start, "", (MaxLength(_LONGEST_WORD),), valid, None, (), max(_MIN_WIDTH, 2 * count))
    words: defaultdict[str, float] = defaultdict(float)
    while True:
        bar = sorted(words.values())[-count] if len(words) >= count else 0.0
        alive = []
        for hypothesis in beam.hypotheses:
            completion, probability = hypothesis.completion, math.exp(hypothesis.log_prob)
            word = begun + completion.text
            if not begun and UNSPACED.match(word):
                words[word[0]] += probability
            elif not completion.done and probability > bar / 20 and WORD.fullmatch(word + "a"):
                alive.append(hypothesis)
        if not alive:
            return words, float(np.exp(start.log_probs.astype(float)).sum())
        beam.hypotheses = alive[: beam.width]
        totals = beam.predict()
        for row, (log_prob, completion, _) in zip(totals, beam.hypotheses, strict=True):
            word = begun + completion.text
            if not completion.forced:
                if completion.text and not completion.pending and WORD.fullmatch(word):
                    ending = float(np.exp(row[ends_word] - log_prob).sum())
                    words[word] += math.exp(log_prob) * ending
                row[ends_word] = -np.inf
        beam.grow(totals)


def _ends_word(piece: bytes) -> bool:
    """Whether the token starts with something that no word goes on with."""
    first = piece.decode(errors="ignore")[:1]
    return bool(first) and not WORD.fullmatch(first) and piece not in (b"'", "’".encode(), b"-")
