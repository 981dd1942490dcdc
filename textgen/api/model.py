"""A trained model, ready to write, score and suggest."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Unpack

import numpy as np

from textgen.api.conversation import Conversation, Speech
from textgen.api.gpu import gpu_network, look_ahead
from textgen.api.sampling import check_sampling, sampler_for
from textgen.corpus.normalize import normalize_typed, straighten_quotes
from textgen.corpus.speakers import name_key
from textgen.errors import UsageError
from textgen.generation import batching
from textgen.generation.avoid import Avoided
from textgen.generation.batching import Chunk, whole_samples
from textgen.generation.beam import Beam, beam_search
from textgen.generation.filters import (
    no_short_line,
)
from textgen.generation.generate import TextGenerator
from textgen.generation.real_words import WordCheck, ban_failed_starts
from textgen.generation.stopping import stop_criteria
from textgen.generation.suggest import Suggestion, suggest
from textgen.generation.token_healing import Start, heal
from textgen.generation.utf8 import ValidUtf8
from textgen.models.predictor import Predictor, Primed, Streams, Turn
from textgen.models.saved import Evaluation, SavedModel
from textgen.observer import Observer
from textgen.options import (
    ChatOptions,
    PredictOptions,
    SampleOptions,
    ScoreOptions,
    Source,
    SuggestOptions,
    check_count,
    checked,
    listed,
)
from textgen.report.trace import TextTrace, trace_text
from textgen.scoring.chain_rule import Scorer, scorer_class
from textgen.scoring.minimal_pairs import Accuracy, accuracies
from textgen.scoring.result import Score
from textgen.storage.model_file import load_model
from textgen.storage.names import ModelName, find_model
from textgen.type_hints import require
lazy from textgen.api.pairs import PairsModel
lazy from textgen.report.page import Report, render_report, render_summary

MAX_SUGGESTIONS = 500


class Model:
    def __init__(self, path: Path, saved: SavedModel) -> None:
        self.path, self.saved, self.observer = path, saved, Observer()
        self._cpu_predictors: dict[bool, Predictor] = {}  # with and without the cache

    @staticmethod
    def of(path: Path, saved: SavedModel) -> Model:
        return (PairsModel if saved.config.mode.has_encoder else Model)(path, saved)

    @staticmethod
    def open(path: Path) -> Model:
        return Model.of(path, load_model(path))

    def __reduce__(self) -> tuple[type[Model], tuple[Path, SavedModel]]:
        return type(self), (self.path, self.saved)  # without what cannot be pickled

    def __repr__(self) -> str:
        return f"<Model {self.path.name}: {self.saved.config}>"

    def _repr_html_(self) -> str:
        return render_summary(self.path, self.saved)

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
        turns: Sequence[Turn] | None = None,
    ) -> Iterator[Chunk]:
        """`count` continuations of each prompt as they are written, after any `turns` of a chat."""
        options, prompts = check_sampling(count, options), map(self.normalize, prompts)
        if reply_to := options.get("reply_to"):
            turns = self.turns_in(reply_to)
        tokenizer, mode = self.saved.tokenizer, self.saved.config.mode
        is_line = mode.is_items or turns is not None
        stop = tuple(map(self.normalize, listed(options.get("stop"))))
        criteria, length = stop_criteria(options, stop + ("\n",) * is_line)
        # Drawing waits for every step, so the CPU without torch is what finishes first.
        predictor = self._predictor(options, turns or (), is_long=False)
        words = self._word_check(options, turns or ())
        processors = [no_short_line(options.get("min_length") or 0, tokenizer.newline)] * is_line
        if width := options.get("beam"):
            rules = criteria, self._valid, words, processors
            return (
                Chunk(prompt, text, True)
                for prompt in prompts
                for text in beam_search(
                    partial(Beam, self._starts(predictor, [prompt])[1][0], prompt, *rules),
                    width,
                    count,
                )
            )
        is_speech = turns is not None or (is_line and self.saved.lexicon is not None)
        sampler, last = sampler_for(self.saved, options, is_speech)
        processors += [self._valid, *[ban_failed_starts(tokenizer)] * bool(words), *last]
        avoid = options.get("avoid")
        avoided = None if avoid is None else self._avoided(avoid, observer or Observer())
        generator = TextGenerator(tokenizer.pieces, processors, sampler, criteria, avoided, words)

        def write(batch: list[str], own: np.random.Generator) -> Iterator[Chunk]:
            yield from generator.sample(*self._starts(predictor, batch), batch, own)

        random = np.random.default_rng(options.get("seed"))
        if avoided and mode.is_items:
            return batching.new_items(write, prompts, count, avoided, random)
        return batching.in_batches(write, prompts, count, length, predictor.workers, random)

    def chat(self, **options: Unpack[ChatOptions]) -> Conversation:
        """A conversation, whose `reply` answers a message in the light of those before it."""
        self.voice_of(options.get("speaker"))
        return Conversation(self, checked(ChatOptions, options))

    def scene(
        self,
        turns: int,
        prompt: str = "",
        speakers: Sequence[str] = (),
        **options: Unpack[SampleOptions],
    ) -> Iterator[Speech]:
        """`turns` speeches among `speakers`, or else among all of the model's voices."""
        cast = listed(speakers) or listed(options.get("speaker"))
        return Conversation(self, checked(SampleOptions, options)).scene(prompt, turns, cast)

    def score(self, text: str, **options: Unpack[ScoreOptions]) -> Score:
        """How probable `text` is, from the start of a line or after `context`."""
        return next(self.scores([text], **options))

    def scores(self, texts: Iterable[str], **options: Unpack[ScoreOptions]) -> Iterator[Score]:
        """Each text's score, in order. They are scored in batches: far faster than one by one."""
        first, second = itertools.tee(_each(texts))
        is_long, normalized = look_ahead(self.saved, map(self.normalize, first))
        scorer = self._scorer(options, is_long)
        typed, scores = map(scorer.trim, second), scorer.score(map(scorer.trim, normalized))
        return map(_with_quotes_of, typed, scores, strict=True)

    def compare(
        self,
        good: Iterable[str],
        bad: Iterable[str],
        groups: Iterable[str] = (),
        **options: Unpack[ScoreOptions],
    ) -> list[Accuracy]:
        """How often a good text is likelier than its bad one: in each group, and then in all."""
        good, bad, groups = [*_each(good)], [*_each(bad)], [*_each(groups)]
        if not len(good) == len(bad) == len(groups or good) > 0:
            raise UsageError("Give as many bad texts, and groups if any, as there are good ones.")
        texts = itertools.chain(*zip(good, bad, strict=True))
        log_probs = np.array([score.log_prob for score in self.scores(texts, **options)])
        return accuracies((log_probs[::2] > log_probs[1::2]).tolist(), groups)

    def score_whole(self, blocks: Iterable[str], **options: Unpack[ScoreOptions]) -> Score:
        """One long text, such as an open file, in bounded memory."""
        if options.get("by"):
            raise UsageError("--by breaks down single texts; leave out --whole.")
        scorer = self._scorer(options, is_long=False)  # one stream gives a GPU little to do
        return scorer.score_whole(map(self.normalize, _each(blocks)))

    def suggest(self, text: str, n: int = 5, **options: Unpack[SuggestOptions]) -> list[Suggestion]:
        """The likeliest next whole words, or completions of a word that has been begun."""
        check_count("-n", n, MAX_SUGGESTIONS)
        given = checked(SuggestOptions, options)
        predictor, text = self._predictor(given, (), is_long=False), self.normalize(text)
        return suggest(predictor, self.saved.tokenizer, self._valid, text, n, given.get("temp", 1))

    def report(self, text: str | None = None) -> Report:
        """The page that `inspect --html` writes. A notebook shows it."""
        trace = None if text is None else self.trace(text)
        return render_report(self.path, self.saved, trace, self._report_samples(trace))

    def trace(self, text: str) -> TextTrace:
        """What the model does at each token of `text`: its surprisal, gates and attention."""
        text = self.normalize(text)
        return trace_text(self.saved, text.strip() if self.saved.config.mode.is_items else text)

    @property
    def curve(self) -> list[Evaluation]:
        """The loss as training went on."""
        return self.saved.history.curve

    @property
    def speakers(self) -> list[str]:
        """The model's voices. The first is its default."""
        return self.saved.history.speakers

    def voice_of(self, speaker: str | None) -> int:
        """The number of a voice, from 1. A model without voices speaks as 0, which is anybody."""
        if speaker is None:
            return min(1, len(self.speakers))
        require(speaker, str, "A speaker must be a string")
        keys = [name_key(name) for name in self.speakers]
        if name_key(speaker) not in keys:
            way_out = f"try {', '.join(self.speakers)}" if keys else "finetune teaches one"
            raise UsageError(f"{self.path.stem} has no voice '{speaker}'; {way_out}.")
        return 1 + keys.index(name_key(speaker))

    def turns_in(self, text: str) -> list[Turn]:
        """What somebody else has said, one turn a line."""
        return [Turn(0, line.strip()) for line in self.normalize(text).split("\n") if line.strip()]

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
        require(text, str, "A text must be a string")
        text = normalize_typed(text)
        return straighten_quotes(text) if self.saved.tokenizer.straight_quotes else text

    def _report_samples(self, trace: TextTrace | None) -> dict[float, list[str]]:
        count, source = 4 if self.saved.config.mode.is_items else 1, trace and trace.source
        return {
            t: self.samples(source or "", count, temp=t, length=240, seed=0)
            for t in (0.4, 0.8, 1.2)
        }

    def _starts(self, predictor: Predictor, prompts: list[str]) -> tuple[Streams, list[Start]]:
        """A batch of streams, one for each prompt, and each one's ways to go on."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(prompts))}
        starts, order = heal(predictor, self.saved.tokenizer, [*rows]), [rows[p] for p in prompts]
        return starts[0].streams.select(order), [starts[row] for row in order]

    def _avoided(self, source: Source, observer: Observer) -> Avoided:
        return Avoided.read(source, self.saved, observer)

    def _scorer(self, options: ScoreOptions, is_long: bool) -> Scorer:
        given, mode = checked(ScoreOptions, options), self.saved.config.mode
        return scorer_class(mode)(
            self._predictor(given, self.turns_in(given.get("reply_to", "")), is_long),
            self.saved.tokenizer,
            mode,
            end=given.get("end", mode.is_items),
            by=given.get("by"),
            context=self.normalize(given.get("context", "")),
        )

    def _predictor(
        self, options: PredictOptions, turns: Sequence[Turn], is_long: bool
    ) -> Predictor:
        use_cache, voice = options.get("attention", True), self.voice_of(options.get("speaker"))
        device = options.get("device", "auto")
        predictor = gpu_network(self.saved, device, is_long, use_cache, self.observer)
        if predictor is None:
            if use_cache not in self._cpu_predictors:
                self._cpu_predictors[use_cache] = self.saved.predictor(use_cache=use_cache)
            predictor = self._cpu_predictors[use_cache]
        if turns or voice > 1:
            return Primed.after(turns, voice, predictor, self.saved.tokenizer)
        return predictor

    def _word_check(self, options: SampleOptions, turns: Sequence[Turn]) -> WordCheck | None:
        lexicon = None if options.get("invent") else self.saved.lexicon
        banned = [self.normalize(word) for word in listed(options.get("ban"))]
        if lexicon is None and not banned:
            return None
        return WordCheck(lexicon, banned, " ".join(turn.text for turn in turns))

    @cached_property
    def _valid(self) -> ValidUtf8:
        return ValidUtf8(self.saved.tokenizer)


def load(model: ModelName | None = None, *, observer: Observer | None = None) -> Model:
    """Open a path or a name in `models/`. The default is the newest there, else `english`."""
    opened = Model.open(find_model(model, observer := observer or Observer()))
    opened.observer = observer
    return opened


def _each(texts: Iterable[str]) -> Iterable[str]:
    require(texts, Iterable, "Texts must be strings")
    return [texts] if isinstance(texts, str | bytes) else texts


def _with_quotes_of(typed: str, score: Score) -> Score:
    """A pairs model's text is only the output, at the end of what was typed."""
    if typed == score.text:
        return score
    return replace(score, text=normalize_typed(typed)[-len(score.text or "") :])
