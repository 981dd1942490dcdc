"""The decoding loop: predict, draw a token, append it, and go round again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from textgen.generation.avoid import Avoided
from textgen.generation.batching import Chunk, as_chunks
from textgen.generation.completion import Completion, StopCriterion
from textgen.generation.filters import LogitsProcessor, Sampler
from textgen.generation.real_words import Backtracking, WordCheck
from textgen.generation.token_healing import Start
from textgen.models.predictor import Streams, pad


@dataclass(frozen=True)
class TextGenerator:
    pieces: list[bytes]  # what each token spells
    processors: list[LogitsProcessor]
    sampler: Sampler
    criteria: tuple[StopCriterion, ...]
    avoided: Avoided | None
    words: WordCheck | None

    def generate(
        self,
        streams: Streams,
        starts: Sequence[Start],
        completions: list[Completion],
        random: np.random.Generator,
    ) -> Iterator[None]:
        """Add a token to every completion at each turn, until all are done.

        For a network, the streams are `NetworkStreams` in models/numpy_network.py.
        """
        backtracking = self.words and Backtracking(
            self.words, streams, starts, self.sampler, random
        )
        while completions:
            before = streams.snapshot()
            log_probs = streams.predict(np.array([c.tokens[-1] for c in completions], np.int32))
            for process in self.processors:
                process(log_probs, completions)
            tokens = self.sampler.draw(log_probs, random)
            if self.avoided:
                self.avoided.redraw(tokens, log_probs, completions, self.sampler, random)
            for row, (completion, token) in enumerate(zip(completions, tokens, strict=True)):
                if backtracking:
                    backtracking.append(completion, token, self.pieces[token], streams, before, row)
                else:
                    completion.append(token, self.pieces[token])
            yield
            # Dropping a row copies the others' state, so it waits until a quarter are done.
            rows = [row for row, completion in enumerate(completions) if not completion.done]
            if len(rows) <= 0.75 * len(completions):
                streams, completions = streams.select(rows), [completions[row] for row in rows]

    def sample(
        self,
        streams: Streams,
        starts: Sequence[Start],
        prompts: Sequence[str],
        random: np.random.Generator,
    ) -> Iterator[Chunk]:
        """One batch, as it is written. Each stream has its own start and prompt."""
        choices = self.sampler.draw(pad([start.log_probs for start in starts], -np.inf), random)
        completions = [
            start.begin(prompt, self.criteria, choice, row)
            for row, (start, prompt, choice) in enumerate(
                zip(starts, prompts, choices, strict=True)
            )
        ]
        yield from as_chunks(completions, self.generate(streams, starts, completions, random))
