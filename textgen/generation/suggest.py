"""The phone keyboard: the likeliest whole words after a text."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import cast

import numpy as np

from textgen.generation.beam import Beam
from textgen.generation.stopping import MaxLength
from textgen.generation.token_healing import Start, heal
from textgen.generation.utf8 import ValidUtf8
from textgen.models.predictor import Floats, Predictor, Rows, Streams
from textgen.models.row_math import log_softmax
from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.tokenizer.words import UNSPACED, WORD

_LONGEST_WORD = 40
_MIN_WIDTH = 24
_COLDEST = 0.01


@dataclass(frozen=True)
class Suggestion:
    text: str
    probability: float  # that this whole word comes next


@dataclass
class _Tempered:
    """Streams whose every prediction is sharpened or flattened, as it is for sampling."""

    streams: Streams
    temp: float

    def predict(self, tokens: Tokens) -> Floats:
        return log_softmax(self.streams.predict(tokens) / self.temp)

    def score(self, tokens: Tokens, targets: Tokens) -> Floats:
        return self.streams.score(tokens, targets)  # the prompt is given, and not drawn

    def select(self, rows: Rows) -> _Tempered:
        return _Tempered(self.streams.select(rows), self.temp)

    def start(self, count: int) -> _Tempered:
        return self.select([0] * count)


def suggest(
    predictor: Predictor, tokenizer: Tokenizer, valid: ValidUtf8, text: str, count: int, temp: float
) -> list[Suggestion]:
    """Next words, or completions of the last one if the model thinks it unfinished."""
    # Whatever one more letter would belong to, such as "don'", has been begun.
    begun = {"": WORD.findall(text[-_LONGEST_WORD:] + "a")[-1][:-1]}
    begun |= {" ": ""} if text[-1:].strip() else {}

    def search(model: Predictor, then: str) -> tuple[dict[str, float], float]:
        return _search(heal(model, tokenizer, [text], then)[0], valid, begun[then], count)

    searches = {then: search(predictor, then) for then in begun}
    then = max(searches, key=lambda then: sum(searches[then][0].values()) * searches[then][1])
    tempered = cast(Predictor, _Tempered(predictor.start(1), max(temp, _COLDEST)))
    words, _ = searches[then] if temp == 1 else search(tempered, then)
    ranked = sorted(words, key=words.__getitem__, reverse=True)[:count]
    return [Suggestion(word, min(1.0, words[word])) for word in ranked]


def _search(
    start: Start, valid: ValidUtf8, begun: str, count: int
) -> tuple[dict[str, float], float]:
    """The probability of each word found, given `start`; and that of `start` itself."""
    given = float(np.logaddexp.reduce(start.log_probs))
    start = start._replace(log_probs=start.log_probs - given)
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
            return words, math.exp(given)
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
