"""A trained model, ready to write, score and suggest."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Unpack

import numpy as np

from textgen.api.backends import choose_network, look_ahead
from textgen.choices import DeviceName
from textgen.corpus.normalize import normalize_typed, straighten_quotes
from textgen.corpus.options import ReadOptions, Source
from textgen.errors import TextgenError, UsageError
from textgen.generation import options as defaults
from textgen.generation.avoid import Avoided
from textgen.generation.beam import beam_search
from textgen.generation.completion import Ending
from textgen.generation.filters import Filters
from textgen.generation.generate import Chunk, Sampler, whole_samples
from textgen.generation.options import SampleKeywords, SampleOptions, ScoreKeywords, ScoreOptions
from textgen.generation.suggest import Suggestion, suggest
from textgen.generation.utf8 import Spelling
from textgen.generation.writer import Writer
from textgen.models.predictor import Predictor
from textgen.models.saved import SavedModel
from textgen.observer import Observer
from textgen.parallel import WORKERS
from textgen.scoring.breakdown import Score
from textgen.scoring.chain_rule import Scorer
from textgen.storage.model_file import load_model
from textgen.storage.names import ModelName, find_model

MAX_SUGGESTIONS = 500


class Model:
    def __init__(self, path: Path, saved: SavedModel) -> None:
        self.path, self.saved = path, saved
        self._numpy_predictors: dict[bool, Predictor] = {}

    @classmethod
    def open(cls, path: Path) -> "Model":
        return cls(path, load_model(path))

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, SavedModel]]:
        return Model, (self.path, self.saved)  # without the caches, which cannot be pickled

    def __repr__(self) -> str:
        return f"<Model {self.path.name}: {self.saved.config}>"

    def sample(self, prompt: str = "", **keywords: Unpack[SampleKeywords]) -> str:
        """The prompt and its continuation; from a pairs model, the output alone."""
        return "".join(self.stream(prompt, **keywords))

    def stream(self, prompt: str = "", **keywords: Unpack[SampleKeywords]) -> Iterator[str]:
        """What `sample` returns, a little at a time."""
        chunks = self.write([prompt], 1, SampleOptions(**keywords))
        return filter(None, itertools.chain([self.lead(prompt)], (chunk.text for chunk in chunks)))

    def samples(
        self, prompt: str = "", n: int = 10, **keywords: Unpack[SampleKeywords]
    ) -> list[str]:
        """`n` samples, drawn together: far faster than one by one."""
        written = whole_samples(self.write([prompt], n, SampleOptions(**keywords)))
        return [self.lead(prompt) + sample.text for sample in written]

    def lead(self, prompt: str) -> str:
        """What is shown before a continuation."""
        return "" if self.saved.config.mode == "pairs" else self.normalize(prompt)

    def normalize(self, text: str) -> str:
        """`text` as the model's own corpus would have spelled it."""
        text = normalize_typed(text)
        return straighten_quotes(text) if self.saved.tokenizer.straight_quotes else text

    def write(
        self,
        prompts: Iterable[str],
        count: int,
        options: SampleOptions,
        observer: Observer | None = None,
    ) -> Iterator[Chunk]:
        """`count` continuations of each prompt, in order, as they are written."""
        if count < 1:
            raise UsageError(f"-n must be 1 or more, not {count}.")
        ending, prompts = self._ending(options), map(self.normalize, prompts)
        # Drawing waits for every step, so the CPU without torch is what finishes first.
        writer = self._writer(self._predictor(options.attention, options.device))
        if (width := options.beam) is not None:
            if count > width:
                raise UsageError(f"-n {count} needs a --beam of at least {count}.")
            return (
                Chunk(prompt, text, True)
                for prompt in prompts
                for text in beam_search(writer, prompt, ending, width, count)
            )
        usual = 0.0 if writer.mode == "pairs" else defaults.TEMPERATURE
        filters = Filters(
            repetition_penalty=options.repetition_penalty,
            temp=usual if options.temp is None else options.temp,
            top_k=options.top_k,
            top_p=options.top_p,
            min_p=options.min_p,
        )
        avoided = None
        if options.avoid is not None:
            avoided = self._avoided(options.avoid, observer or Observer())
        random, workers = np.random.default_rng(options.seed), self._workers(writer.predictor)
        return Sampler(writer, filters, ending, avoided, random, workers).sample(prompts, count)

    def score(self, text: str, **keywords: Unpack[ScoreKeywords]) -> Score:
        """How probable `text` is, from the start of a line or after `context`."""
        return next(self.scores([text], **keywords))

    def scores(self, texts: Iterable[str], **keywords: Unpack[ScoreKeywords]) -> Iterator[Score]:
        """Each text's score, in order. They are scored in batches: far faster than one by one."""
        options = ScoreOptions(**keywords)
        texts, typed = itertools.tee([texts] if isinstance(texts, str) else texts)
        is_long, normalized = look_ahead(self.saved, map(self.normalize, texts))
        scores = self._scorer(options, is_long).score(normalized, self.normalize(options.context))
        return map(_with_quotes_of, typed, scores)

    def score_whole(self, blocks: Iterable[str], **keywords: Unpack[ScoreKeywords]) -> Score:
        """One long text, such as an open file, in bounded memory."""
        options = ScoreOptions(**keywords)
        if options.by is not None:
            raise UsageError("--by breaks down single texts; leave out --whole.")
        blocks = map(self.normalize, [blocks] if isinstance(blocks, str) else blocks)
        scorer = self._scorer(options, is_long=False)  # one stream gives a GPU little to do
        return scorer.score_whole(blocks, self.normalize(options.context))

    def suggest(
        self, text: str, n: int = 5, *, attention: bool = True, device: DeviceName = "auto"
    ) -> list[Suggestion]:
        """The likeliest next whole words, or completions of a word that has been begun."""
        if self.saved.config.mode == "pairs":
            raise UsageError("A pairs model has no next word; try `textgen sample --beam 5 -n 5`.")
        if not 1 <= n <= MAX_SUGGESTIONS:
            raise UsageError(f"-n must be between 1 and {MAX_SUGGESTIONS}, not {n}.")
        return suggest(self._writer(self._predictor(attention, device)), self.normalize(text), n)

    def _avoided(self, source: Source, observer: Observer) -> Avoided:
        from textgen.corpus.reader import read_lines  # slow to import

        history = self.saved.history
        if self.saved.config.mode == "pairs":
            raise UsageError("--avoid is for models that write freely, and this one converts.")
        reading = ReadOptions(straight_quotes=self.saved.tokenizer.straight_quotes)
        # If it is the file that the model learned from, it has to be read in the same way.
        if source != "-" and (history.speaker or history.column):
            with suppress(TextgenError):
                as_trained = replace(reading, speaker=history.speaker, column=history.column)
                return Avoided(read_lines(source, as_trained, observer))
        return Avoided(read_lines(source, reading, observer))

    def _ending(self, options: SampleOptions) -> Ending:
        stop = (options.stop,) if isinstance(options.stop, str) else options.stop
        stop, sentences = tuple(map(self.normalize, stop)), options.sentences
        if self.saved.config.mode != "text":
            stop += ("\n",)
        elif options.beam and not stop and sentences is None and options.length is None:
            sentences = 1  # the likeliest long text only repeats itself
        length = defaults.LENGTH
        if not options.beam and (stop or sentences):
            length = max(defaults.OPEN_LENGTH, defaults.LENGTH * (sentences or 0))
        return Ending(
            length=length if options.length is None else options.length,
            stop=stop,
            sentences=sentences,
        )

    def _scorer(self, options: ScoreOptions, is_long: bool) -> Scorer:
        mode = self.saved.config.mode
        predictor = self._predictor(options.attention, options.device, is_long)
        end = mode != "text" if options.end is None else options.end
        return Scorer(
            predictor, self.saved.tokenizer, mode, end, options.by, self._workers(predictor)
        )

    def _workers(self, predictor: Predictor) -> int:
        """A GPU takes one batch at a time."""
        return WORKERS if any(predictor is p for p in self._numpy_predictors.values()) else 1

    def _writer(self, predictor: Predictor) -> Writer:
        return Writer(predictor, self.saved.tokenizer, self._spelling, self.saved.config.mode)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.saved.tokenizer)

    def _predictor(self, attention: bool, device: DeviceName, is_long: bool = False) -> Predictor:
        if network := choose_network(self.saved, device, is_long, attention):
            return network
        if attention not in self._numpy_predictors:
            self._numpy_predictors[attention] = self.saved.predictor(use_cache=attention)
        return self._numpy_predictors[attention]


def _with_quotes_of(typed: str, score: Score) -> Score:
    """A pairs model's text is only the output, at the end of what was typed."""
    if typed == score.text:
        return score
    return replace(score, text=normalize_typed(typed)[-len(score.text or "") :])


def load(model: ModelName | None = None, *, observer: Observer | None = None) -> Model:
    """Open a path or a name in `models/`. The default is the newest there, else `english`."""
    return Model.open(find_model(model, observer or Observer()))
