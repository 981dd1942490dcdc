"""Fine-tuning's policy: how a run begins from a base, and how hard it then works."""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from textgen.corpus.split import Corpus
from textgen.errors import UsageError
from textgen.models.config import NetworkConfig
from textgen.models.modes import Mode, mode_of
from textgen.models.saved import SavedModel
from textgen.options import TrainOptions, select
from textgen.scoring.chain_rule import bits_per_char
from textgen.storage.names import is_same_file
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.learn import common_characters
from textgen.training.dataset import Dataset
from textgen.training.events import TrainingObserver
from textgen.training.initial import transfer_weights
from textgen.training.plan import Machine, Plan, Workload, default_seconds, given_seconds, schedule
from textgen.training.train import Recipe
from textgen.training.vectors import read_vectors
from textgen.training.vocabulary import SAMPLE_BYTES, choose_tokenizer

_NEW_VOICE = 0.7
# Up to what novelty, how many passes at what share of the rate: a new voice, language and script.
_EFFORTS = (_NEW_VOICE, 3, 1 / 4), (1.75, 6, 1 / 2), (math.inf, 12, 1)
_FEW_EPOCHS = 6  # of a new voice, which need no dropout
_MIN_SECONDS = 20
# Fewer sightings than this teach a fresh token less than the base knows of its bytes.
_MIN_NEW_CHARACTER_COUNT = 4
_GLIMPSE_PASSAGES = 8
_GLIMPSE_CHARACTERS = 4000  # from all of them together


class Finetuning(Recipe):
    def __init__(
        self, base: SavedModel, path: Path, options: TrainOptions, observer: TrainingObserver
    ) -> None:
        self.base, self.base_path, self.base_name, mode = base, path, path.name, base.config.mode
        self.base_config = base.network_config("fine-tuning")
        if mode.has_encoder and (options.get("lines") or options.get("speaker")):
            raise UsageError("The base model learned from pairs; leave out --lines and --speaker.")
        # The text is read as the base's own was.
        as_base = select(TrainOptions, {**options, **mode.reading})
        super().__init__(as_base | {"straight_quotes": base.tokenizer.straight_quotes}, observer)

    def check(self) -> None:
        if (out := self.options.get("out")) and is_same_file(Path(out), self.base_path):
            raise UsageError("--out names the base model, which is never changed; choose another.")
        if "vectors" in self.options and "vocab" not in self.options:
            raise UsageError("--vectors starts the tokens of a new vocabulary; add --vocab.")

    def tokenizer(self, corpus: Corpus) -> Tokenizer:
        """The base's tokens, and one more for each common character that it spells in bytes."""
        if "vocab" in self.options:
            return choose_tokenizer(corpus, self.options | {"unit": self.base.tokenizer.unit})
        sample = mode_of(self.options).as_lines("".join(corpus.texts(SAMPLE_BYTES)))
        characters = common_characters(sample, _MIN_NEW_CHARACTER_COUNT)
        return self.base.tokenizer.with_characters(characters)

    def plan(
        self, corpus: Corpus, work: Workload, machine: Machine, seed: int
    ) -> tuple[NetworkConfig, Plan]:
        options = self.options
        config = replace(self.base_config, mode=work.mode, vocab=work.vocab)
        seconds = given_seconds(options) or max(_MIN_SECONDS, default_seconds(work.tokens) / 2)
        if work.tokens > config.parameters:  # too much to be memorised: this is more pretraining
            plan = schedule(options, config, work, machine, seed, seconds)
            return config, replace(
                plan, lr=options.get("lr") or plan.lr / 2, tied=self.base.is_tied
            )
        newness = novelty(self.base, corpus, work.mode)
        epochs, rate = next(effort for limit, *effort in _EFFORTS if newness < limit)
        is_voice = newness < _NEW_VOICE
        plan = schedule(options, config, work, machine, seed, seconds, epochs, not is_voice)
        plan = replace(
            plan,
            lr=options.get("lr") or rate * plan.lr,
            weight_decay=0.0,  # it would wear away what the base knows
            tied=False,  # tying would discard the base's embedding
            evaluations=max(plan.evaluations, min(plan.steps, 5)),
        )
        if is_voice:
            # A fast head learns that every word which the speaker happens not to say is impossible.
            dropout = plan.dropout if plan.epochs > _FEW_EPOCHS else options.get("dropout") or 0.0
            plan = replace(plan, head_rate=1 / 4, dropout=dropout)
        return config, plan

    def initialise(self, model: SavedModel, plan: Plan, corpus: Corpus, dataset: Dataset) -> None:
        history, held_out = model.history, corpus.held_out_sample(plan.final_chars)
        history.base_valid_bits_per_char = bits_per_char(self.base, held_out, model.config.mode)
        vectors = read_vectors(self.options.get("vectors"), model.tokenizer, self.observer)
        model.weights.update(transfer_weights(self.base, model, dataset.counts, vectors, plan.seed))


def novelty(base: SavedModel, corpus: Corpus, mode: Mode) -> float:
    """The base's loss over the characters' entropy. Above 1, counting them predicts better."""
    passages = list(islice(corpus.texts(), _GLIMPSE_PASSAGES))
    size = _GLIMPSE_CHARACTERS // len(passages)
    glimpse = [p[: p.find("\n", size) + 1 or None if mode.is_items else size] for p in passages]
    predicted = mode.predicted("".join(glimpse))
    total = len(predicted)
    entropy = sum(n * math.log2(total / n) for n in Counter(predicted).values()) / total
    return bits_per_char(base, glimpse, mode) / (entropy + 1e-9)
