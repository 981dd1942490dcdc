"""A model of pairs, where it differs from a language model."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from textgen.api.model import Model
from textgen.errors import UsageError
from textgen.generation.avoid import Avoided
from textgen.generation.real_words import WordCheck
from textgen.generation.suggest import Suggestion
from textgen.generation.token_healing import Candidate, Start
from textgen.models.predictor import Predictor, Streams, Turn
from textgen.models.seq2seq import check_input, input_tokens
from textgen.observer import Observer
from textgen.options import SampleOptions, Source, SuggestOptions
from textgen.report.trace import TextTrace, trace_text


class PairsModel(Model):
    """An encoder-decoder. A prompt is its input, and is not continued but converted."""

    def preview(self, examples: list[str]) -> list[str]:
        inputs = [self.prompt_in(example, "An input") for example in examples]
        return [f"{text} -> {self.sample(text, length=60)}" for text in inputs]

    def prompt_in(self, line: str, name: str) -> str:
        check_input(text := line.partition("\t")[0], name)
        return text

    def lead(self, prompt: str) -> str:
        return ""

    def suggest(self, text: str, n: int = 5, **options: Unpack[SuggestOptions]) -> list[Suggestion]:
        raise UsageError("A pairs model has no next word; try `textgen sample --beam 5 -n 5`.")

    def trace(self, text: str) -> TextTrace:
        """`text` is an input, or an input, a tab and an output."""
        source, _, output = self.normalize(text).partition("\t")
        return trace_text(self.saved, output or self.sample(source), source)

    def _report_samples(self, trace: TextTrace | None) -> dict[float, list[str]]:
        return super()._report_samples(trace) if trace else {}

    def turns_in(self, text: str) -> list[Turn]:
        if text:
            raise UsageError("A pairs model converts its input; it cannot hold a conversation.")
        return []

    def _word_check(self, options: SampleOptions, turns: Sequence[Turn]) -> WordCheck | None:
        if options.get("ban"):
            raise UsageError("--ban is for models that write freely, and this one converts.")
        return None

    def _avoided(self, source: Source, observer: Observer) -> Avoided:
        raise UsageError("--avoid is for models that write freely, and this one converts.")

    def _starts(self, predictor: Predictor, prompts: list[str]) -> tuple[Streams, list[Start]]:
        tokenizer = self.saved.tokenizer
        streams = predictor.start(len(prompts), [input_tokens(tokenizer, text) for text in prompts])
        start = Start(streams, [Candidate((tokenizer.newline,))], np.zeros(1, np.float32))
        return streams, [start] * len(prompts)
