"""Minimal pairs: how often a model prefers a good sentence to one that differs in a word."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress


@dataclass(frozen=True)
class Accuracy:
    group: str | None  # None for all the pairs together
    pairs: int
    accuracy: float  # the share in which the first text is likelier; a tie counts against it


def accuracies(is_right: Sequence[bool], groups: Sequence[str]) -> list[Accuracy]:
    """One for each group, in the order in which they first come, and then one for all."""
    right = Counter(compress(groups, is_right))
    each = [Accuracy(group, n, right[group] / n) for group, n in Counter(groups).items()]
    return [*each, Accuracy(None, len(is_right), sum(is_right) / len(is_right))]
