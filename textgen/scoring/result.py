"""What scoring a text gives."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass

from textgen.scoring.breakdown import Part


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

    def _repr_html_(self) -> str:
        """For a notebook: the text, shaded by surprisal if it was broken down, and the figures."""
        shaded = (
            f'<span style="background: rgba(235, 110, 40, {min(0.8, part.surprisal / 20):.2f})">'
            f"{html.escape(part.text.replace(chr(10), '↵'))}<sub>{part.surprisal:.1f}</sub></span>"
            for part in self.words or self.pieces or []
        )
        text = " ".join(shaded) or html.escape(self.text or "")
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f'<p dir="auto" style="white-space: pre-wrap; font-size: 1.2em">{text}</p>'
            f"<p>Log-probability {self.log_prob:.2f}, perplexity {self.perplexity:,.1f}, "
            f"{self.bits_per_char:.3f} bits per character.</p></div>"
        )

    def __add__(self, other: Score) -> Score:
        return Score(
            text=None,
            log_prob=self.log_prob + other.log_prob,
            tokens=self.tokens + other.tokens,
            characters=self.characters + other.characters,
        )


NOTHING = Score(text=None, log_prob=0.0, tokens=0, characters=0)


def shares(scores: Sequence[Score]) -> list[float]:
    """Each one's part of their summed probability: with equal priors, whose text it is."""
    best = max(score.log_prob for score in scores)
    weights = [math.exp(score.log_prob - best) for score in scores]
    return [weight / sum(weights) for weight in weights]
