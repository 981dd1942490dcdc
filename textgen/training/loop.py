"""The training loop: take steps until the budget is spent, and keep the best weights."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from textgen.corpus.split import Corpus
from textgen.errors import TextgenError
from textgen.models.saved import Evaluation, SavedModel
from textgen.models.torch_network import TorchNetwork
from textgen.observer import Observer
from textgen.storage.model_file import save_model
from textgen.storage.names import resume_path
from textgen.tokenizer.codec import Tokens
from textgen.training import distributed
from textgen.training.batches import Batch, Batches, make_batches
from textgen.training.budget import Budget
from textgen.training.calibration import calibrated
from textgen.training.checkpoint import Checkpoint
from textgen.training.dataset import Dataset, encode_dataset
from textgen.training.devices import Device
from textgen.training.evaluation import HeldOut
from textgen.training.events import Interrupted, Status, TrainingObserver
from textgen.training.fit_cache import fit_cache
from textgen.training.initial import frequencies
from textgen.training.rescaling import log_ratios
from textgen.training.spelling import SharedSpelling
from textgen.training.step import Learner
from textgen.training.subword_dropout import drop_subwords, halves_of

_WARM_UP_STEPS = 15
_DECAY_SHARE = 0.7
_CHECK_STEPS = 8  # between looks at the loss, each of which waits for the device
_SHARING_STEPS = 8  # that the n-grams take at once, which is cheaper and nearly as good
_DIVERGENCE_FACTOR = 0.3  # of the learning rate, after each
_MAX_DIVERGENCES = 3
_PATIENCE = 5  # evaluations in a row that are clearly worse than the best
_CACHE_SECONDS_A_TOKEN = 1.2e-5
_EXIT_SECONDS = 0.15


def schedule_factor(step: int, progress: float) -> float:
    """A short warm-up, a plateau, and a straight line down to nearly nothing."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, (1 - progress) / _DECAY_SHARE + 0.01)


class Trainer:
    def __init__(
        self,
        checkpoint: Checkpoint,
        corpus: Corpus,
        dataset: Dataset,
        device: Device,
        budget: Budget,
        path: Path,
        observer: TrainingObserver,
    ) -> None:
        self.checkpoint, self.budget, self.path, self.observer = checkpoint, budget, path, observer
        self.plan, self.position, self.history = (
            checkpoint.plan,
            checkpoint.position,
            checkpoint.best.history,
        )
        config, weights = checkpoint.best.network_config(), checkpoint.best.weights
        self.learner = Learner(config, weights, self.plan, frequencies(dataset.counts), device)
        if not dataset.predicts_others:  # or the rows that had moved would list the others' words
            self.learner.network.freeze_embeddings(dataset.counts == 0)
        if checkpoint.tensors:
            self.learner.load(checkpoint.tensors)
        self._corpus, self._dataset = corpus, dataset
        self._watched, self._final = (
            HeldOut(corpus, size, checkpoint.best, device.place)
            for size in (checkpoint.plan.watched_chars, checkpoint.plan.final_chars)
        )
        self._losses: list[tuple[torch.Tensor, int]] = []  # and token counts, since the last check
        self._train_loss = math.nan  # nats a token, smoothed
        self._published_step = 0

    def fit(self, signals: list[int]) -> SavedModel:
        """Train to the end, or until a signal comes. Returns the best weights, with their cache."""
        position, batches = self.position, self._batches_from_here()
        if not self.history.curve:
            self._evaluate()
            if self.plan.rescales:
                base = self.checkpoint.best.predictor(use_cache=False)
                ratios = log_ratios(base, self._dataset, self.plan.seed)
                self.learner.shift_bias(distributed.broadcast(ratios))
        self.budget.begin(position.progress)
        while self._goes_on(signals):
            batch, factor = next(batches), schedule_factor(position.step, position.progress)
            self.learner.seed_dropout(position.step)
            factor *= _DIVERGENCE_FACTOR**position.divergences
            self._losses.append((self.learner.step(batch, factor), batch.learned))
            position.step += 1
            if self.plan.shares_spelling and position.step % _SHARING_STEPS == 0:
                self.learner.share(self._spelling, factor * _SHARING_STEPS)
            if position.step % _CHECK_STEPS == 0:
                self._check_loss()
                self._report()
        if self.history.curve[-1].step != position.step:
            self._check_loss()
            self._evaluate()
        self._check_gain()
        self.history.steps = position.step
        return self._best_model(self._final)

    def _batches_from_here(self) -> Iterator[Batch]:
        """This process's share of each batch."""
        plan, position = self.plan, self.position
        rank, size = distributed.rank(), distributed.world_size()
        while True:
            random = np.random.default_rng([plan.seed, position.epoch])
            batches = self._next_pass(random)
            windows = batches.epoch(plan.batch, plan.bptt, random)
            for window in itertools.islice(windows, position.batch, None):
                if position.progress >= plan.closing_from and not position.is_closing:
                    position.is_closing = True
                    if self._dataset.closing:  # other text; the same text goes on from here
                        position.epoch, position.batch = position.epoch + 1, 0
                    break
                position.batch += 1
                yield batches.load(window.share(rank, size))
            else:
                position.epoch, position.batch = position.epoch + 1, 0

    def _next_pass(self, random: np.random.Generator) -> Batches:
        """The next part of a large corpus, or else all of it again."""
        position, model, dataset = self.position, self.checkpoint.best, self._dataset
        if position.epoch % self.plan.parts:
            texts = self._corpus.part(position.epoch, self.plan.parts).texts()
            dataset = encode_dataset(texts, model.tokenizer, model.config.mode, Observer())
        elif position.is_closing and dataset.closing:
            dataset = dataset.closing
        if self.plan.subword_dropout and not position.is_closing:
            # The first passes have little to memorise, so the chance grows from pass to pass.
            done = min(1, (position.epoch + 0.5) / self.plan.epochs)
            chance = 2 * done * self.plan.subword_dropout
            tokens = drop_subwords(dataset.tokens, self._halves, chance, random)
            dataset = replace(dataset, tokens=tokens)
        return make_batches(dataset, model.config.mode, self.learner.device.place)

    @cached_property
    def _spelling(self) -> SharedSpelling:
        return SharedSpelling(self.checkpoint.best.tokenizer.pieces, self.learner.device.place)

    @cached_property
    def _halves(self) -> Tokens:
        return halves_of(self.checkpoint.best.tokenizer)

    def _goes_on(self, signals: list[int]) -> bool:
        """Do what is due between two steps. Every process follows the main one's clock."""
        plan, position, budget = self.plan, self.position, self.budget
        own = budget.progress(position.step), budget.is_checkpoint_due(), max(signals, default=0)
        progress, is_due, stops = zip(*distributed.all_gather(own), strict=True)
        position.progress = progress[0]
        if position.progress >= 1:
            return False
        if any(stops):
            self._save_checkpoint(is_last=True)
            has_model = self.history.best.step > 0 or self.history.base is not None
            reads_stdin = "-" in (*self.checkpoint.sources, self.checkpoint.options.get("valid"))
            raise Interrupted(self.path, max(stops), has_model, reads_stdin)
        if int(position.progress * plan.evaluations) > position.evaluations:
            position.evaluations = int(position.progress * plan.evaluations)
            self._evaluate()
            recent, best = self.history.curve[-_PATIENCE:], self.history.best
            if plan.stops_early and all(point.valid > 1.01 * best.valid for point in recent):
                self.observer.remark("Stopping early: the held-out loss is only getting worse.")
                return False
        if is_due[0]:
            self._save_checkpoint(is_last=False)
        return True

    def _check_loss(self) -> None:
        """Follow the training loss, and go back to the best weights if it has diverged."""
        own = float(sum(loss for loss, _ in self._losses)), sum(n for _, n in self._losses)
        total, count = np.sum(distributed.all_gather(own), 0).tolist()
        self._losses.clear()
        if not count:
            return
        # Guessing costs the log of the vocabulary, but a base may start out far worse than that.
        start = self.history.curve[0].valid * math.log(2) / self.plan.tokens_per_char
        limit = 2 * max(start, math.log(self.checkpoint.best.config.vocab))
        if (loss := total / count) < limit:  # NaN fails this comparison too
            last = loss if math.isnan(self._train_loss) else self._train_loss
            self._train_loss = last + 0.2 * (loss - last)
            return
        self.position.divergences += 1
        if self.position.divergences > _MAX_DIVERGENCES:
            raise self._failure("The loss keeps diverging")
        self.learner.restart_from(distributed.broadcast(self.checkpoint.best.weights))
        self.observer.remark(
            f"The loss diverged at step {self.position.step}. Going back to the weights of step "
            f"{self.history.best.step} with the rate lowered to "
            f"{self.plan.lr * _DIVERGENCE_FACTOR**self.position.divergences:.2g}."
        )

    def _evaluate(self) -> None:
        """Add a point to the curve, and keep the weights if they are the best so far."""
        network, history, began = self.learner.network, self.history, self.budget.elapsed()
        predictions = self._watched.predict(network)
        valid, now = self._watched.bits_per_char(predictions.log_probs), self.budget.elapsed()
        train = valid if math.isnan(self._train_loss) else self._train_bits()
        point = distributed.broadcast(
            Evaluation(self.position.step, now, train, valid, predictions.exact_match)
        )
        if math.isfinite(point.valid):
            history.curve.append(point)
            if history.best is point:
                self.checkpoint.best.weights.update(network.export())
        # The run ends with more of these, the last a longer one, and with fitting the cache.
        count = 1 + self.plan.calibrates + self._final.tokens / self._watched.tokens
        evaluating = (now - began) * count
        fitting = _CACHE_SECONDS_A_TOKEN * self._final.tokens * (not network.config.mode.is_items)
        self.budget.reserve = evaluating + fitting + _EXIT_SECONDS

    def _check_gain(self) -> None:
        history = self.history
        start, end = history.curve[0].valid, history.curve[-1].valid
        if history.best.step > 0 and history.best.valid < 2 * start:
            return
        if self.position.divergences or end > 2 * start:
            raise self._failure("Training made the model no better")
        raise self._failure(
            "Training did not lower the held-out loss, so no model was saved",
            "give it more text or more time",
        )

    def _best_model(self, held_out: HeldOut) -> SavedModel:
        best = self.checkpoint.best
        weights = best.weights
        network = TorchNetwork(best.network_config(), weights, self.learner.device.place)
        if self.plan.calibrates:
            weights = calibrated(best, self._watched.predict(network), self._dataset)
            network.load(weights)
        predictions = held_out.predict(network)
        log_probs = predictions.log_probs
        if network.config.mode.has_cache:
            cache, log_probs = fit_cache(predictions, best.tokenizer, best.cache())
            weights = weights | cache.export()
        self.history.exact_match = predictions.exact_match
        self.history.valid_bits_per_char = held_out.bits_per_char(log_probs)
        return replace(best, weights=weights)

    def _save_checkpoint(self, *, is_last: bool) -> None:
        """Write the file to resume from, and bring the model file up to date."""
        self.history.steps, self.history.seconds = self.position.step, self.budget.elapsed()
        checkpoint = replace(self.checkpoint, tensors=self.learner.export())
        if distributed.is_main():
            checkpoint.save(resume_path(self.path))
        # Only after saving, so that the resumed run cannot tell that it was stopped.
        if is_last:
            self._evaluate()
        if distributed.is_main() and self.history.best.step > self._published_step:
            save_model(self._best_model(self._watched), self.path)
            self._published_step = self.history.best.step

    def _train_bits(self) -> float:
        return self._train_loss * self.plan.tokens_per_char / math.log(2)

    def _report(self) -> None:
        self.observer.training(
            Status(
                progress=self.position.progress,
                step=self.position.step,
                seconds_left=self.budget.seconds_left(self.position.progress),
                train_bits_per_char=self._train_bits(),
                curve=self.history.curve,
                snapshot=lambda: replace(
                    self.checkpoint.best, weights=self.learner.network.export()
                ),
            )
        )

    def _failure(self, cause: str, advice: str = "") -> TextgenError:
        if distributed.is_main():
            resume_path(self.path).unlink(missing_ok=True)
        kept = f" {self.path} has the best weights so far." if self._published_step else ""
        if not advice:
            cause, advice = f"{cause} at --lr {self.plan.lr:g}", "try a far lower one, or none"
        return TextgenError(f"{cause}; {advice}.{kept}")
