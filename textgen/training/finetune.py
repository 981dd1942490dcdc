"""Fine-tuning's policy: how a run begins from a base, and how hard it then works."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from textgen.corpus.split import Corpus
from textgen.errors import UsageError
from textgen.models.config import NetworkConfig
from textgen.models.modes import Mode, mode_of
from textgen.models.saved import SavedModel
from textgen.options import TrainOptions, select
from textgen.paths import shown_name
from textgen.scoring.chain_rule import bits_per_char
from textgen.storage.names import is_same_file, out_path
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.learn import common_characters
from textgen.tokenizer.lexicon import Lexicon
from textgen.training.choose_base import has_read
from textgen.training.dataset import Dataset
from textgen.training.events import TrainingObserver
from textgen.training.initial import transfer_weights
from textgen.training.plan import Machine, Plan, Workload, default_seconds, given_seconds, schedule
from textgen.training.train import Recipe
from textgen.training.vectors import Vectors
from textgen.training.vocabulary import SAMPLE_BYTES, choose_tokenizer
from textgen.training.voices import frequent_names

_NEW_VOICE = 0.7
# Up to what novelty, how many passes at what share of the rate: a new voice, language and script.
_EFFORTS = (_NEW_VOICE, 3, 0.15), (1.75, 6, 1 / 2), (math.inf, 12, 1)
_VOICE_DROPOUT = 0.15  # at least, once a text is read more than twice
_SCRIPT_EPOCHS = 2  # over a whole script, before one over the voices alone
# The base knows many tokens that the text lacks, and the softmax must keep them in view.
_NEGATIVES = 3500
_MIN_SECONDS = 21
# Fewer sightings than this teach a fresh token less than the base knows of its bytes.
_MIN_NEW_CHARACTER_COUNT = 4


class Finetuning(Recipe):
    def __init__(
        self, base: SavedModel, path: Path, options: TrainOptions, observer: TrainingObserver
    ) -> None:
        self.base, self.base_path, self.base_name, mode = (
            base,
            path,
            shown_name(path),
            base.config.mode,
        )
        self.base_config = base.network_config("fine-tuning")
        if mode.has_encoder and (options.get("lines") or options.get("speaker")):
            raise UsageError("The base model learned from pairs; leave out --lines and --speaker.")
        # The text is read as the base's own was.
        as_base = select(TrainOptions, {**options, **mode.reading})
        super().__init__(as_base | {"straight_quotes": base.tokenizer.straight_quotes}, observer)

    def check(self) -> None:
        if (out := self.options.get("out")) and is_same_file(out_path(out), self.base_path):
            raise UsageError("--out names the base model, which is never changed; choose another.")
        if "vectors" in self.options and "vocab" not in self.options:
            raise UsageError("--vectors starts the tokens of a new vocabulary; add --vocab.")

    def tokenizer(self, corpus: Corpus) -> Tokenizer:
        """The base's tokens, and more for common characters and names that it has to spell."""
        # This runs while torch is being imported, so it costs nothing here.
        self._novelty = novelty(self.base, corpus, mode_of(self.options))
        if "vocab" in self.options:
            return choose_tokenizer(corpus, self.options | {"unit": self.base.tokenizer.unit})
        sample = mode_of(self.options).as_lines("".join(corpus.learned_texts(SAMPLE_BYTES)))
        characters = common_characters(sample, _MIN_NEW_CHARACTER_COUNT)
        tokenizer = self.base.tokenizer.with_characters(characters)
        return tokenizer.with_words(frequent_names(sample, tokenizer) if corpus.script else ())

    def plan(
        self, corpus: Corpus, work: Workload, machine: Machine, seed: int
    ) -> tuple[NetworkConfig, Plan]:
        options = self.options
        config = replace(self.base_config, mode=work.mode, vocab=work.vocab, voices=work.voices)
        seconds = given_seconds(options) or max(
            _MIN_SECONDS, default_seconds(work.own_tokens or work.tokens) / 2
        )
        if work.tokens > config.parameters:  # too much to be memorised: this is more pretraining
            plan = schedule(options, config, work, machine, seed, seconds)
            return config, replace(
                plan, lr=options.get("lr") or plan.lr / 2, tied=self.base.is_tied
            )
        epochs, rate = next(effort for limit, *effort in _EFFORTS if self._novelty < limit)
        is_voice = self._novelty < _NEW_VOICE
        if work.tokens > 2 * work.own_tokens > 0 and is_voice:
            epochs = _SCRIPT_EPOCHS + work.own_tokens / work.tokens
        plan = schedule(options, config, work, machine, seed, seconds, epochs, _NEGATIVES)
        plan = replace(
            plan,
            lr=options.get("lr") or rate * plan.lr,
            weight_decay=0.0,  # it would wear away what the base knows
            evaluations=max(plan.evaluations, min(plan.steps, 5)),
            rescales=not work.mode.has_encoder,
        )
        if is_voice:
            # A voice has much to teach about its words, and little about the rest of the language.
            asked = options.get("dropout")
            dropout = max(plan.dropout, _VOICE_DROPOUT) if plan.epochs > 2 else 0.0
            plan = replace(plan, embedding_rate=4, dropout=dropout if asked is None else asked)
            if plan.epochs <= 3:  # too few to overfit, and a large network is slow to evaluate
                plan = replace(
                    plan,
                    evaluations=min(plan.evaluations, math.ceil(plan.expected_seconds / 30)),
                    watched_chars=plan.watched_chars / 2,
                )
        return config, plan

    def initialise(
        self, model: SavedModel, plan: Plan, corpus: Corpus, dataset: Dataset, vectors: Vectors
    ) -> None:
        history, held_out = model.history, corpus.held_out_sample(plan.final_chars)
        history.base_valid_bits_per_char = bits_per_char(self.base, held_out, model.config.mode)
        glimpse = corpus.glimpse(model.config.mode.is_items)
        history.has_base_read_text = has_read(self.base, history.sources, glimpse)
        model.weights.update(transfer_weights(self.base, model, dataset.counts, vectors, plan.seed))

    def lexicon(self, corpus: Corpus) -> Lexicon | None:
        """The text's words alone would be far too few, so a base without a lexicon gives none."""
        own, inherited = super().lexicon(corpus), self.base.lexicon
        return None if own is None or inherited is None else np.union1d(own, inherited)


def novelty(base: SavedModel, corpus: Corpus, mode: Mode) -> float:
    """The base's loss over the characters' entropy. Above 1, counting them predicts better."""
    glimpse = corpus.glimpse(mode.is_items)
    predicted = mode.predicted("".join(glimpse))
    total = len(predicted)
    entropy = sum(n * math.log2(total / n) for n in Counter(predicted).values()) / total
    return bits_per_char(base, glimpse, mode) / (entropy + 1e-9)
