"""Drawing samples, many at once, and handing out their text as it comes."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textgen.errors import TextgenError
from textgen.generation.avoid import Avoided, item_key
from textgen.generation.completion import Draft, Ending
from textgen.generation.filters import Filters
from textgen.generation.token_healing import Start
from textgen.generation.utf8 import split_finished
from textgen.generation.writer import Writer
from textgen.models.predictor import Floats
from textgen.parallel import map_on_cores

_BATCH = 128
# More samples than this, unless they are long, are written on all cores and shown when whole.
_STREAMED = 48
_LONGEST_UNSTREAMED = 5000
_STEPS_A_CHUNK = 16
_PENALISED_TOKENS = 64  # the repetition penalty looks this far back
_TRIES_FOR_A_NEW_ITEM = 1000


class Chunk(NamedTuple):
    """More text of a sample. One sample's chunks all come before the next one's."""

    prompt: str
    text: str
    is_last: bool


_Batch = tuple[Start, list[str], Sequence[int]]  # what `Sampler._write` takes


def whole_samples(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """One chunk for each sample."""
    texts = []
    for chunk in chunks:
        texts.append(chunk.text)
        if chunk.is_last:
            yield chunk._replace(text="".join(texts))
            texts = []


def _finish(chunks: Iterator[Chunk]) -> list[Chunk]:
    return list(whole_samples(chunks))


def _batch_sizes(count: int) -> Iterator[int]:
    """Even sizes, and at least two batches if that is worth it."""
    batches = max(-(-count // _BATCH), 1 + (count > _STREAMED))
    return ((count + index) // batches for index in range(batches))


@dataclass(slots=True)
class _Row:
    draft: Draft
    forced: list[int]  # what is left of its opening


@dataclass(frozen=True)
class Sampler:
    writer: Writer
    filters: Filters
    ending: Ending
    avoided: Avoided | None
    random: np.random.Generator
    workers: int

    def sample(self, prompts: Iterable[str], count: int) -> Iterator[Chunk]:
        """`count` samples for each prompt."""
        if self.writer.mode == "pairs":
            yield from self._write_all(self._conversions(prompts, count))
            return
        for prompt in prompts:
            start = self.writer.start(prompt)
            if self.avoided and self.writer.mode == "lines":
                yield from self._new_items(start, prompt, count, self.avoided)
            elif count <= _STREAMED or self.ending.length > _LONGEST_UNSTREAMED:
                for size in _batch_sizes(count):
                    yield from self._write(start, [prompt] * size, [0] * size)
            else:
                yield from self._write_all(
                    (start, [prompt] * n, [0] * n) for n in _batch_sizes(count)
                )

    def _conversions(self, prompts: Iterable[str], count: int) -> Iterator[_Batch]:
        inputs = (prompt for prompt in prompts for _ in range(count))
        while batch := list(itertools.islice(inputs, _BATCH)):
            yield self.writer.start_converting(batch), batch, range(len(batch))

    def _write_all(self, batches: Iterable[_Batch]) -> Iterator[Chunk]:
        # Each batch has its own random numbers, so the text does not depend on the cores.
        jobs = (replace(self, random=self.random.spawn(1)[0])._write(*batch) for batch in batches)
        for chunks in map_on_cores(_finish, jobs, self.workers):
            yield from chunks

    def _new_items(
        self, start: Start, prompt: str, count: int, avoided: Avoided
    ) -> Iterator[Chunk]:
        found: set[str] = set()
        tries = 0
        while tries < _TRIES_FOR_A_NEW_ITEM:
            size = min(_BATCH, count - len(found) + tries)
            for _, text, _ in whole_samples(self._write(start, [prompt] * size, [0] * size)):
                tries += 1
                if not avoided.has_item(prompt + text) and item_key(prompt + text) not in found:
                    found.add(item_key(prompt + text))
                    tries = 0
                    yield Chunk(prompt, text, True)
                    if len(found) == count:
                        return
        raise TextgenError(
            f"Found only {len(found)} of {count} new items: the last {tries:,} tries were all "
            "copies. Raise --temp, or train on more text."
        )

    def _write(self, start: Start, prompts: list[str], origins: Sequence[int]) -> Iterator[Chunk]:
        """One sample for each prompt, from the stream of `start` that `origins` names."""
        choices = self.filters.draw(np.tile(start.log_probs, (len(prompts), 1)), self.random)
        rows = []
        for prompt, choice in zip(prompts, choices, strict=True):
            opening, draft = start.openings[choice], Draft(self.ending, prompt)
            draft.add(opening.surplus)
            rows.append(_Row(draft, list(opening.tokens)))
        waiting = [row.draft for row in reversed(rows)]
        steps = self._advance(replace(start, streams=start.streams.select(origins)), rows)
        while waiting:
            draft = waiting[-1]
            if not draft.done:
                next(steps)
            text = draft.take()
            if text or draft.done:
                yield Chunk(draft.prompt, text, draft.done)
            if draft.done:
                waiting.pop()

    def _advance(self, start: Start, rows: list[_Row]) -> Iterator[None]:
        """Each turn adds a few tokens to every draft that is not done."""
        streams, pieces = start.streams, self.writer.tokenizer.pieces
        tokens = np.array([row.forced.pop(0) for row in rows], np.int32)
        # Token 0 is a control character, which is never written, so it can stand for "none".
        recent = np.zeros((len(rows), _PENALISED_TOKENS), np.int32)
        alive, is_penalised = len(rows), self.filters.repetition_penalty != 1
        for step in itertools.count():
            log_probs = streams.predict(tokens)
            self.writer.ban_unwritable(log_probs, [row.draft.pending for row in rows])
            if step == 0 and self.writer.mode == "lines" and not rows[0].draft.prompt:
                log_probs[:, self.writer.tokenizer.newline] = -np.inf  # no item is empty
            if is_penalised:
                recent[:, step % _PENALISED_TOKENS] = tokens * (
                    tokens != self.writer.tokenizer.newline
                )
                self.filters.penalise(log_probs, recent)
            drawn = self.filters.draw(log_probs, self.random)
            unfinished = []
            for index, row in enumerate(rows):
                if row.forced:
                    drawn[index] = row.forced.pop(0)
                elif not row.draft.done:
                    if self.avoided:
                        drawn[index] = self._redraw_copies(
                            row.draft, drawn[index], log_probs[index]
                        )
                    row.draft.add(pieces[drawn[index]])
                if not row.draft.done:
                    unfinished.append(index)
            tokens = np.array(drawn, np.int32)
            if step % _STEPS_A_CHUNK == 0 or len(unfinished) < alive:
                alive = len(unfinished)
                yield
            # Dropping rows copies the others' state, so it waits until there are enough of them.
            if len(unfinished) <= 0.75 * len(rows):
                streams, rows = streams.select(unfinished), [rows[i] for i in unfinished]
                tokens, recent = tokens[unfinished], recent[unfinished]

    def _redraw_copies(self, draft: Draft, token: int, log_probs: Floats) -> int:
        pieces = self.writer.tokenizer.pieces
        while self.avoided and self.avoided.has_run(
            draft.text, split_finished(draft.pending + pieces[token])[0]
        ):
            log_probs[token] = -np.inf
            if log_probs.max() == -np.inf:
                raise TextgenError("Found no way on that does not copy; try another --seed.")
            token = self.filters.draw(log_probs[None], self.random)[0]
        return token
