"""A trained model, ready to write, score and suggest."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Unpack

import numpy as np

from textgen.api.gpu import gpu_network, look_ahead
from textgen.corpus.normalize import normalize_typed, straighten_quotes
from textgen.errors import TextgenError, UsageError
from textgen.generation import batching
from textgen.generation.avoid import Avoided
from textgen.generation.batching import Chunk, whole_samples
from textgen.generation.beam import Beam, beam_search
from textgen.generation.filters import FILTERS, Sampler, no_empty_item, repetition_penalty
from textgen.generation.generate import TextGenerator
from textgen.generation.stopping import stop_criteria
from textgen.generation.suggest import Suggestion, suggest
from textgen.generation.token_healing import Candidate, Start, heal
from textgen.generation.utf8 import ValidUtf8
from textgen.models.predictor import Predictor
from textgen.models.saved import SavedModel
from textgen.models.seq2seq import check_input, input_tokens
from textgen.observer import Observer
from textgen.options import (
    PredictOptions,
    ReadOptions,
    SampleOptions,
    ScoreOptions,
    Source,
    checked,
)
from textgen.scoring.chain_rule import Scorer, scorer_class
from textgen.scoring.result import Score
from textgen.storage.model_file import load_model
from textgen.storage.names import ModelName, find_model

MAX_SUGGESTIONS = 500


class Model:
    def __init__(self, path: Path, saved: SavedModel) -> None:
        self.path, self.saved = path, saved
        self._cpu_predictors: dict[bool, Predictor] = {}  # with and without the cache

    @staticmethod
    def of(path: Path, saved: SavedModel) -> "Model":
        return (PairsModel if saved.config.mode.has_encoder else Model)(path, saved)

    @staticmethod
    def open(path: Path) -> "Model":
        return Model.of(path, load_model(path))

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, SavedModel]]:
        return type(self), (self.path, self.saved)  # without what cannot be pickled

    def __repr__(self) -> str:
        return f"<Model {self.path.name}: {self.saved.config}>"

    def sample(self, prompt: str = "", **options: Unpack[SampleOptions]) -> str:
        """The prompt and its continuation; from a pairs model, the output alone."""
        return "".join(self.stream(prompt, **options))

    def stream(self, prompt: str = "", **options: Unpack[SampleOptions]) -> Iterator[str]:
        """What `sample` returns, a little at a time."""
        chunks = self.write([prompt], 1, options)
        return filter(None, itertools.chain([self.lead(prompt)], (chunk.text for chunk in chunks)))

    def samples(self, prompt: str = "", n: int = 10, **options: Unpack[SampleOptions]) -> list[str]:
        """`n` samples, drawn together: far faster than one by one."""
        written = whole_samples(self.write([prompt], n, options))
        return [self.lead(prompt) + sample.text for sample in written]

    def write(
        self,
        prompts: Iterable[str],
        count: int,
        options: SampleOptions,
        observer: Observer | None = None,
    ) -> Iterator[Chunk]:
        """`count` continuations of each prompt, in order, as they are written."""
        options, prompts = _check_sampling(count, options), map(self.normalize, prompts)
        tokenizer, mode = self.saved.tokenizer, self.saved.config.mode
        stop = options.get("stop", ())
        stop = tuple(map(self.normalize, [stop] if isinstance(stop, str) else stop))
        criteria, length = stop_criteria(options, stop + ("\n",) * mode.is_items)
        # Drawing waits for every step, so the CPU without torch is what finishes first.
        predictor = self._predictor(options, is_long=False)
        if width := options.get("beam"):
            return (
                Chunk(prompt, text, True)
                for prompt in prompts
                for text in beam_search(
                    Beam(self._start(predictor, prompt), prompt, criteria, self._valid, width),
                    count,
                )
            )
        temp, avoid = options.get("temp"), options.get("avoid")
        generator = TextGenerator(
            pieces=tokenizer.pieces,
            processors=[self._valid],
            sampler=Sampler(mode.temperature if temp is None else temp, options),
            criteria=criteria,
            avoided=None if avoid is None else self._avoided(avoid, observer or Observer()),
        )
        if mode.is_items:
            generator.processors.append(no_empty_item(tokenizer.newline))
        if (penalty := options.get("repetition_penalty", 1)) != 1:
            generator.processors.append(repetition_penalty(penalty, tokenizer.newline))
        random = np.random.default_rng(options.get("seed"))
        return self._generate(generator, predictor, prompts, count, length, random)

    def _generate(
        self,
        generator: TextGenerator,
        predictor: Predictor,
        prompts: Iterable[str],
        count: int,
        length: int,
        random: np.random.Generator,
    ) -> Iterator[Chunk]:
        """A batch holds samples of one prompt, which is read once."""

        def write(start: Start, prompt: str, n: int, own: np.random.Generator) -> Iterator[Chunk]:
            return generator.sample(start.repeat(n), [prompt] * n, own)

        for prompt in prompts:
            batch = partial(write, self._start(predictor, prompt), prompt)
            if generator.avoided and self.saved.config.mode.is_items:
                yield from batching.new_items(batch, count, generator.avoided, random)
            else:
                yield from batching.repeated(batch, count, length, predictor.workers, random)

    def score(self, text: str, **options: Unpack[ScoreOptions]) -> Score:
        """How probable `text` is, from the start of a line or after `context`."""
        return next(self.scores([text], **options))

    def scores(self, texts: Iterable[str], **options: Unpack[ScoreOptions]) -> Iterator[Score]:
        """Each text's score, in order. They are scored in batches: far faster than one by one."""
        texts, typed = itertools.tee([texts] if isinstance(texts, str) else texts)
        is_long, normalized = look_ahead(self.saved, map(self.normalize, texts))
        return map(_with_quotes_of, typed, self._scorer(options, is_long).score(normalized))

    def score_whole(self, blocks: Iterable[str], **options: Unpack[ScoreOptions]) -> Score:
        """One long text, such as an open file, in bounded memory."""
        if options.get("by"):
            raise UsageError("--by breaks down single texts; leave out --whole.")
        scorer = self._scorer(options, is_long=False)  # one stream gives a GPU little to do
        return scorer.score_whole(
            map(self.normalize, [blocks] if isinstance(blocks, str) else blocks)
        )

    def suggest(self, text: str, n: int = 5, **options: Unpack[PredictOptions]) -> list[Suggestion]:
        """The likeliest next whole words, or completions of a word that has been begun."""
        if not 1 <= n <= MAX_SUGGESTIONS:
            raise UsageError(f"-n must be between 1 and {MAX_SUGGESTIONS}, not {n}.")
        predictor = self._predictor(checked(PredictOptions, options), is_long=False)
        start = partial(heal, predictor, self.saved.tokenizer)
        return suggest(start, self._valid, self.normalize(text), n)

    def preview(self, examples: list[str]) -> list[str]:
        """A few short samples, to show how it writes. `examples` are from its corpus."""
        count = 4 if self.saved.config.mode.is_items else 1
        return self.samples(n=count, length=280 // count)

    def prompt_in(self, line: str, name: str) -> str:
        """The prompt that a line of a file holds. `name` is what an error calls the line."""
        return line

    def lead(self, prompt: str) -> str:
        """What is shown before a continuation."""
        return self.normalize(prompt)

    def normalize(self, text: str) -> str:
        """`text` as the model's own corpus would have spelled it."""
        text = normalize_typed(text)
        return straighten_quotes(text) if self.saved.tokenizer.straight_quotes else text

    def _start(self, predictor: Predictor, prompt: str) -> Start:
        return heal(predictor, self.saved.tokenizer, prompt)

    def _avoided(self, source: Source, observer: Observer) -> Avoided:
        from textgen.corpus.reader import read_lines  # slow to import

        history, tokenizer = self.saved.history, self.saved.tokenizer
        plainly: ReadOptions = {"straight_quotes": tokenizer.straight_quotes}
        # If it is the file that the model learned from, it has to be read in the same way.
        if source != "-" and (history.speaker or history.column):
            with suppress(TextgenError):
                as_trained = plainly | {"speaker": history.speaker, "column": history.column}
                return Avoided(read_lines(source, as_trained, observer), tokenizer.pieces)
        return Avoided(read_lines(source, plainly, observer), tokenizer.pieces)

    def _scorer(self, options: ScoreOptions, is_long: bool) -> Scorer:
        given, mode = checked(ScoreOptions, options), self.saved.config.mode
        return scorer_class(mode)(
            self._predictor(given, is_long),
            self.saved.tokenizer,
            mode,
            end=given.get("end", mode.is_items),
            by=given.get("by"),
            context=self.normalize(given.get("context", "")),
        )

    def _predictor(self, options: PredictOptions, is_long: bool) -> Predictor:
        use_cache = options.get("attention", True)
        if network := gpu_network(self.saved, options.get("device", "auto"), is_long, use_cache):
            return network
        if use_cache not in self._cpu_predictors:
            self._cpu_predictors[use_cache] = self.saved.predictor(use_cache=use_cache)
        return self._cpu_predictors[use_cache]

    @cached_property
    def _valid(self) -> ValidUtf8:
        return ValidUtf8(self.saved.tokenizer)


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

    def suggest(self, text: str, n: int = 5, **options: Unpack[PredictOptions]) -> list[Suggestion]:
        raise UsageError("A pairs model has no next word; try `textgen sample --beam 5 -n 5`.")

    def _avoided(self, source: Source, observer: Observer) -> Avoided:
        raise UsageError("--avoid is for models that write freely, and this one converts.")

    def _generate(
        self,
        generator: TextGenerator,
        predictor: Predictor,
        prompts: Iterable[str],
        count: int,
        length: int,
        random: np.random.Generator,
    ) -> Iterator[Chunk]:
        """A batch holds different inputs."""
        inputs = (prompt for prompt in prompts for _ in range(count))

        def write(batch: list[str], own: np.random.Generator) -> Iterator[Chunk]:
            yield from generator.sample(self._start(predictor, *batch), batch, own)

        batches = iter(lambda: list(itertools.islice(inputs, batching.BATCH)), [])
        jobs = (write(batch, random.spawn(1)[0]) for batch in batches)
        return batching.in_parallel(jobs, predictor.workers)

    def _start(self, predictor: Predictor, prompt: str, *more: str) -> Start:
        tokenizer = self.saved.tokenizer
        inputs = [input_tokens(tokenizer, text) for text in (prompt, *more)]
        streams = predictor.start(len(inputs), inputs)
        return Start(streams, [Candidate((tokenizer.newline,))], np.zeros(1, np.float32))


def load(model: ModelName | None = None, *, observer: Observer | None = None) -> Model:
    """Open a path or a name in `models/`. The default is the newest there, else `english`."""
    return Model.open(find_model(model, observer or Observer()))


def _check_sampling(count: int, options: SampleOptions) -> SampleOptions:
    given = checked(SampleOptions, options)
    if count < 1:
        raise UsageError(f"-n must be 1 or more, not {count}.")
    if "beam" in given:
        by_chance = given.keys() & {"avoid", *FILTERS}
        if by_chance or given.get("temp") or given.get("repetition_penalty", 1) != 1:
            raise UsageError(
                "--beam finds the likeliest text and draws nothing; leave out --temp, --top-k, "
                "--top-p, --min-p, --repetition-penalty and --avoid."
            )
        if count > given["beam"]:
            raise UsageError(f"-n {count} needs a --beam of at least {count}.")
    return given


def _with_quotes_of(typed: str, score: Score) -> Score:
    """A pairs model's text is only the output, at the end of what was typed."""
    if typed == score.text:
        return score
    return replace(score, text=normalize_typed(typed)[-len(score.text or "") :])
