"""Beam search: the likeliest continuations, with no chance involved."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from textgen.generation.completion import Draft, Ending
from textgen.generation.token_healing import Start
from textgen.generation.writer import Writer
from textgen.models.predictor import Floats


@dataclass(frozen=True)
class Hypothesis:
    log_prob: float
    draft: Draft
    to_feed: tuple[int, ...]  # more than one token while it is still in its opening


def best_indices(values: Floats, count: int) -> NDArray[np.intp]:
    """Where the `count` largest finite values are, largest first."""
    values = values.ravel()
    top = (
        np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))
    )
    top = top[np.isfinite(values[top])]
    return top[np.argsort(-values[top], kind="stable")]


class Beam:
    """Hypotheses that grow a token at a time, each with its own stream."""

    def __init__(self, writer: Writer, start: Start, draft: Draft, width: int) -> None:
        self._writer, self._streams = writer, start.streams
        self.hypotheses = [
            _grow(draft, start.log_probs[i], start.openings[i].tokens, start.openings[i].surplus)
            for i in best_indices(start.log_probs, width)
        ]
        self._parents = [0] * len(self.hypotheses)

    def keep(self, indices: list[int]) -> None:
        self.hypotheses = [self.hypotheses[i] for i in indices]
        self._parents = [self._parents[i] for i in indices]

    def predict(self) -> Floats:
        """The log-probability of each hypothesis followed by each token. (hypotheses, vocab)"""
        self._streams = self._streams.select(self._parents)
        totals = self._streams.predict(np.array([h.to_feed[0] for h in self.hypotheses], np.int32))
        self._writer.ban_unwritable(totals, [h.draft.pending for h in self.hypotheses])
        for row, hypothesis in zip(totals, self.hypotheses, strict=True):
            if len(hypothesis.to_feed) > 1:  # an opening has paid for all its tokens
                row[:] = -np.inf
                row[hypothesis.to_feed[1]] = 0
            row += hypothesis.log_prob
        return totals

    def grow(self, totals: Floats, count: int) -> None:
        """Replace the hypotheses with the best `count` of those that `predict` weighed."""
        parents, tokens = np.divmod(best_indices(totals, count), totals.shape[1])
        pieces, grown = self._writer.tokenizer.pieces, []
        for parent, token in zip(parents.tolist(), tokens.tolist(), strict=True):
            old = self.hypotheses[parent]
            if len(old.to_feed) > 1:
                grown.append(replace(old, to_feed=old.to_feed[1:]))
            else:
                grown.append(_grow(old.draft, totals[parent, token], (token,), pieces[token]))
        self.hypotheses, self._parents = grown, parents.tolist()


def _grow(draft: Draft, log_prob: float, to_feed: tuple[int, ...], piece: bytes) -> Hypothesis:
    longer = replace(draft)
    longer.add(piece)
    return Hypothesis(float(log_prob), longer, to_feed)


def beam_search(writer: Writer, prompt: str, ending: Ending, width: int, count: int) -> list[str]:
    """The `count` likeliest continuations that a beam of `width` finds, likeliest first."""
    beam = Beam(writer, writer.start(prompt), Draft(ending, prompt), width)
    finished: dict[str, float] = {}
    while True:
        for hypothesis in beam.hypotheses:
            draft = hypothesis.draft
            if draft.done and (prompt or draft.text):
                finished[draft.text] = max(hypothesis.log_prob, finished.get(draft.text, -np.inf))
        ranked = sorted(finished, key=finished.__getitem__, reverse=True)[:count]
        # Growing only lowers a probability, so what is already behind can be dropped.
        bar = finished[ranked[-1]] if len(ranked) == count else -np.inf
        alive = [i for i, h in enumerate(beam.hypotheses) if not h.draft.done and h.log_prob > bar]
        if not alive:
            return ranked
        beam.keep(alive[:width])
        # Twice the width, so that those which end now do not crowd out the rest.
        beam.grow(beam.predict(), 2 * width)
