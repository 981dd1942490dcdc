"""What scoring a text gives."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from textgen.generation.utf8 import split_finished
from textgen.tokenizer.words import WRITTEN_WORD


@dataclass(frozen=True)
class Part:
    """A word or token. The end of the text, where it is scored, is a last part "\\n"."""

    text: str
    log_prob: float

    @property
    def surprisal(self) -> float:
        """In bits."""
        return -self.log_prob / math.log(2)


@dataclass(frozen=True, kw_only=True)
class Score:
    text: str | None  # None for a whole file or a total
    log_prob: float  # natural log
    tokens: int
    characters: int  # the end counts as one where it is scored
    words: list[Part] | None = None
    pieces: list[Part] | None = None

    @property
    def probability(self) -> float:
        """0.0 when it is too small for a float; `log_prob` never is."""
        return math.exp(self.log_prob)

    @property
    def perplexity(self) -> float:
        return math.exp(-self.log_prob / self.tokens)

    @property
    def bits_per_char(self) -> float:
        return -self.log_prob / math.log(2) / self.characters

    def __add__(self, other: "Score") -> "Score":
        return Score(
            text=None,
            log_prob=self.log_prob + other.log_prob,
            tokens=self.tokens + other.tokens,
            characters=self.characters + other.characters,
        )


NOTHING = Score(text=None, log_prob=0.0, tokens=0, characters=0)


def shares(scores: Sequence[Score]) -> list[float]:
    """Each one's part of their summed probability: with equal priors, whose text it is."""
    if len(scores) == 1:
        return [1.0]
    best = max(score.log_prob for score in scores)
    weights = [math.exp(score.log_prob - best) for score in scores]
    return [weight / sum(weights) for weight in weights]


def by_token(pieces: Sequence[bytes], log_probs: Sequence[float]) -> list[Part]:
    """A character spelled in several tokens is shown at the last of them."""
    parts, pending = [], b""
    for piece, log_prob in zip(pieces, log_probs, strict=True):
        text, pending = split_finished(pending + piece)
        parts.append(Part(text, log_prob))
    return parts


def by_word(tokens: Sequence[Part]) -> list[Part]:
    """Each token goes to the word that it ends in; space goes to the word after it."""
    text = "".join(token.text for token in tokens)
    token_ends = list(accumulate(len(token.text) for token in tokens))
    # Where a token spans two words, as in Chinese, they cannot be told apart and stay together.
    ends = sorted({match.end() for match in WRITTEN_WORD.finditer(text)} & set(token_ends))
    if not ends:
        return [Part(text, sum(token.log_prob for token in tokens))]
    ends[-1] = len(text)
    totals = [0.0] * len(ends)
    for token, end in zip(tokens, token_ends, strict=True):
        totals[bisect_right(ends, end - len(token.text))] += token.log_prob
    words = (text[start:end] for start, end in zip([0, *ends], ends, strict=False))
    return [Part(word.strip(), total) for word, total in zip(words, totals, strict=True)]
