"""From a model's prediction to a drawn token: logits processors, filters, and the draw."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from textgen.generation.completion import RECENT_TOKENS, Completion
from textgen.models.predictor import Floats
from textgen.models.row_math import draw_rows, max_rows, sum_rows

GREEDY_BELOW = 1e-6
# Cooling favours commas and joining words too, so undoing it all would overshoot.
_STEADINESS = 0.65

# Changes log-probabilities (n, vocab) in place, in the light of what each row has written.
type LogitsProcessor = Callable[[Floats, Sequence[Completion]], None]


def repetition_penalty(power: float, newline: int) -> LogitsProcessor:
    """Raise each recent token's probability to a power. Lines may end as often as ever."""

    def penalise(log_probs: Floats, completions: Sequence[Completion]) -> None:
        for row, completion in zip(log_probs, completions, strict=True):
            row[list({*completion.tokens[-RECENT_TOKENS:]} - {newline})] *= power

    return penalise


def no_short_line(least: int, newline: int) -> LogitsProcessor:
    """Keep a line from ending while it is empty, or has fewer new characters than `least`."""

    def ban(log_probs: Floats, completions: Sequence[Completion]) -> None:
        for row, completion in enumerate(completions):
            if completion.forgotten + len(completion.text) < (least or not completion.prompt):
                log_probs[row, newline] = -np.inf

    return ban


def steady_length(temp: float, ends: list[int]) -> LogitsProcessor:
    """Keep a low temperature from cutting speeches short.

    The tokens that end a sentence or a line are among the likeliest, so cooling favours them.
    """

    def adjust(log_probs: Floats, completions: Sequence[Completion]) -> None:
        end, log_probs[:, ends] = log_probs[:, ends], -np.inf
        best = max_rows(log_probs)
        others = log_probs - best
        before, after = sum_rows(np.exp(others)), sum_rows(np.exp(others / temp))
        # Once divided by `temp`, these would stand to all the other tokens as they do now.
        steady = best + temp * (end - best + np.log(after / before))
        log_probs[:, ends] = _STEADINESS * steady + (1 - _STEADINESS) * end

    return adjust


def top_k(weights: Floats, k: int) -> None:
    if k < weights.shape[1]:
        weights *= weights >= np.partition(weights, -k)[:, -k, None]


def top_p(weights: Floats, p: float) -> None:
    """Keep the fewest tokens that add up to `p` of the whole."""
    for row in weights if p < 1 else ():
        total = row.sum()
        # Those below this cannot add up to what is dropped, so only the few above need sorting.
        descending = np.sort(row[row >= min(1, (1 - p) * total / len(row))])[::-1]
        row *= row >= descending[np.add.accumulate(descending)[:-1].searchsorted(p * total)]


def min_p(weights: Floats, p: float) -> None:
    weights *= weights >= p


# By their options. Each zeroes some weights (n, vocab), the largest of which is 1.
FILTERS: dict[str, Callable[[Floats, Any], None]] = {"top_k": top_k, "top_p": top_p, "min_p": min_p}


class Sampler:
    """Applies the temperature, then each filter that `options` names, and draws."""

    def __init__(self, temp: float, options: Mapping[str, Any]) -> None:
        self.temp = temp
        self.filters = [(FILTERS[name], options[name]) for name in FILTERS if name in options]

    def weights(self, log_probs: Floats) -> Floats:
        """Each token's chance of being drawn, with the likeliest scaled to 1."""
        weights = log_probs - max_rows(log_probs)
        weights *= 1 / min(self.temp, 1 / GREEDY_BELOW)
        np.exp(weights, out=weights)
        for apply, value in self.filters:
            apply(weights, value)
        return weights

    def draw(self, log_probs: Floats, random: np.random.Generator) -> list[int]:
        """One token for each row."""
        if self.temp < GREEDY_BELOW:
            return log_probs.argmax(-1).tolist()
        return draw_rows(self.weights(log_probs), random)
