"""Beam search: the likeliest continuations, with no chance involved."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textgen.errors import TextgenError
from textgen.generation.completion import Completion, StopCriterion
from textgen.generation.filters import LogitsProcessor
from textgen.generation.real_words import WordCheck
from textgen.generation.token_healing import Start
from textgen.generation.utf8 import ValidUtf8
from textgen.models.predictor import Floats

_SPARES = 200  # more tokens to try, where some end a word that is refused


class Hypothesis(NamedTuple):
    log_prob: float
    completion: Completion
    stream: int  # which of the beam's streams it goes on from


def best_indices(values: Floats, count: int) -> NDArray[np.intp]:
    """Where the `count` largest finite values are, largest first."""
    values = values.ravel()
    top = (
        np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))
    )
    top = top[np.isfinite(values[top])]
    return top[np.argsort(-values[top], kind="stable")]


class Beam:
    """Hypotheses that grow a token at a time. Between steps, the caller drops some of them."""

    def __init__(
        self,
        start: Start,
        prompt: str,
        criteria: tuple[StopCriterion, ...],
        valid: ValidUtf8,
        words: WordCheck | None,
        processors: Sequence[LogitsProcessor],
        width: int,
    ) -> None:
        self._streams, self._valid, self.width = start.streams, valid, width
        self._words, self._processors = words, processors
        self.hypotheses = [
            Hypothesis(float(start.log_probs[i]), start.begin(prompt, criteria, i), 0)
            for i in best_indices(start.log_probs, width)
        ]

    def predict(self) -> Floats:
        """The log-probability of each hypothesis followed by each token. (hypotheses, vocab)"""
        completions = [hypothesis.completion for hypothesis in self.hypotheses]
        self._streams = self._streams.select([hypothesis.stream for hypothesis in self.hypotheses])
        totals = self._streams.predict(np.array([c.tokens[-1] for c in completions], np.int32))
        self._valid(totals, completions)
        for process in self._processors:
            process(totals, completions)
        for row, (log_prob, completion, _) in zip(totals, self.hypotheses, strict=True):
            if completion.forced:  # token healing has already counted these
                row[:] = -np.inf
                row[completion.forced[0]] = 0
            row += log_prob
        return totals

    def grow(self, totals: Floats) -> None:
        """Replace the hypotheses with the best of those that `predict` weighed."""
        # Twice the width, so that those which end now do not crowd out the rest.
        parents, tokens = np.divmod(
            best_indices(totals, 2 * self.width + (_SPARES if self._words else 0)), totals.shape[1]
        )
        grown = []
        for parent, token in zip(parents.tolist(), tokens.tolist(), strict=True):
            old = self.hypotheses[parent].completion
            completion = old.branch()
            completion.append(token, self._valid.pieces[token])
            is_new = len(completion.text) >= len(old.text) and not old.forced
            if not (self._words and is_new) or self._words.accepts(
                completion, completion.text[len(old.text) :]
            ):
                grown.append(Hypothesis(float(totals[parent, token]), completion, parent))
            if len(grown) == 2 * self.width:
                break
        self.hypotheses = grown


def beam_search(begin: Callable[[int], Beam], width: int, count: int) -> list[str]:
    """The `count` likeliest continuations that a beam of `width` finds, likeliest first."""
    # Every text in a narrow beam may run into a word that is refused.
    for wider in (width, width + 8, width + 64):
        if found := _search(begin(wider), count):
            return found
    raise TextgenError("The beam found no real word to go on with; widen it, or add --invent.")


def _search(beam: Beam, count: int) -> list[str]:
    finished: dict[str, float] = {}
    while True:
        for log_prob, completion, _ in beam.hypotheses:
            if completion.done and (completion.prompt or completion.text):
                finished[completion.text] = max(log_prob, finished.get(completion.text, -np.inf))
        ranked = sorted(finished, key=finished.__getitem__, reverse=True)[:count]
        # Growing only lowers a probability, so what is already behind can be dropped.
        bar = finished[ranked[-1]] if len(ranked) == count else -np.inf
        alive = [h for h in beam.hypotheses if not h.completion.done and h.log_prob > bar]
        if not alive:
            return ranked
        beam.hypotheses = alive[: beam.width]
        beam.grow(beam.predict())
