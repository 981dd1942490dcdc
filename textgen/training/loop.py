"""The one training loop: for train, finetune and resume, on one process or many."""

import math
import time
from dataclasses import replace

from textgen.corpus.split import spread
from textgen.errors import TextgenError
from textgen.models.saved import Evaluation, SavedModel
from textgen.storage.model_file import load_model, save_model
from textgen.storage.names import resume_path
from textgen.training.checkpoint import Job, Run, save_run
from textgen.training.dataset import Dataset
from textgen.training.devices import Device
from textgen.training.evaluation import HeldOut, exact_match
from textgen.training.events import Interrupted, Status
from textgen.training.fit_cache import fit_cache
from textgen.training.request import Site
from textgen.training.signals import stop_requests
from textgen.training.step import SETBACK_FACTOR, Learner

_FIRST_CHECKPOINT_SECONDS = 5.0
_CHECKPOINT_SECONDS = 40.0
_CHECK_STEPS = 8  # between looks at the loss, each of which waits for the device
_MIN_STEPS = 8  # even if reading has used up the budget
_MAX_SETBACKS = 3
_PATIENCE = 5  # evaluations in a row that are clearly worse than the best
_POINTER_SECONDS_A_TOKEN = 1.2e-5
_EXIT_SECONDS = 0.15


def held_out_sample(texts: list[str], job: Job, tokens: int) -> list[str]:
    """An even sample of about so many tokens, so that evaluating costs little of the budget."""
    share = tokens / job.tokens_per_char / sum(map(len, texts))
    return spread(texts, 1 if share > 0.7 else share)


class Trainer:
    def __init__(
        self,
        run: Run,
        dataset: Dataset,
        held_out: list[str],
        device: Device,
        site: Site,
    ) -> None:
        self._run, self._path, self._team, self._observer = run, site.path, site.team, site.observer
        self._plan, self._position, self._history = run.job.plan, run.position, run.best.history
        self._learner = Learner(run, dataset, device, site.team)
        model = run.best
        self._watched, self._final = (
            HeldOut(
                held_out_sample(held_out, run.job, n),
                model.tokenizer,
                model.config.mode,
                device.place,
            )
            for n in (self._plan.watched_tokens, self._plan.final_tokens)
        )
        self._started = site.started - self._history.seconds  # as if it had never been stopped
        self._closing_seconds = 0.0
        self._train_loss = math.nan  # nats a token, smoothed
        self._published_step = 0

    def train(self) -> SavedModel:
        with stop_requests() as signals:
            if not self._history.curve:
                self._evaluate()
            stopped_by = self._learn(signals)
            if stopped_by:
                self._save_checkpoint(is_last=True)
                reads_stdin = "-" in (*self._run.job.sources, self._run.job.valid)
                raise Interrupted(self._path, stopped_by, self._has_learned(), reads_stdin)
            return self._finish()

    def _learn(self, signals: list[int]) -> int:
        """Step until the budget is spent; the signal, if one cuts that short."""
        plan, position = self._plan, self._position
        began, began_at = time.monotonic(), position.progress
        checkpoint_due = began + _FIRST_CHECKPOINT_SECONDS
        while True:
            now = time.monotonic()
            views = self._team.gather(
                (self._progress(now, began, began_at), now, max(signals, default=0))
            )
            position.progress = views[0][0]
            if position.progress >= 1:
                return 0
            if signal := max(view[2] for view in views):
                return signal
            if position.progress * plan.evaluations >= position.marks + 1:
                position.marks = int(position.progress * plan.evaluations)
                self._evaluate()
                if plan.stops_early and self._is_overfitting():
                    self._observer.remark(
                        "Stopping early: the held-out loss is only getting worse."
                    )
                    return 0
            if self._team.leaders(now >= checkpoint_due):
                self._save_checkpoint(is_last=False)
                checkpoint_due = now + _CHECKPOINT_SECONDS
            self._learner.step()
            if position.step % _CHECK_STEPS == 0:
                self._check_loss()
                pace = (time.monotonic() - began) / max(1e-9, position.progress - began_at)
                self._report(pace * (1 - position.progress) + self._closing_seconds)

    def _progress(self, now: float, began: float, began_at: float) -> float:
        plan, step = self._plan, self._position.step
        if plan.seconds is None:
            return step / plan.steps
        deadline = self._started + plan.seconds - self._closing_seconds
        by_clock = began_at + (1 - began_at) * (now - began) / max(1e-9, deadline - began)
        return min(by_clock, step / _MIN_STEPS, 1.0)

    def _check_loss(self) -> None:
        if (loss := self._learner.take_loss()) is None:
            return
        # Guessing costs the log of the vocabulary. NaN fails this comparison too.
        if not loss < 2 * math.log(self._run.best.config.vocab):
            self._recover()
        elif math.isnan(self._train_loss):
            self._train_loss = loss
        else:
            self._train_loss += 0.2 * (loss - self._train_loss)

    def _recover(self) -> None:
        position = self._position
        position.setbacks += 1
        if position.setbacks > _MAX_SETBACKS:
            raise self._failure("The loss keeps diverging")
        self._learner.go_back_to(self._team.leaders(self._run.best.weights))
        self._observer.remark(
            f"The loss diverged at step {position.step}. Going back to the weights of step "
            f"{self._history.best.step} with the rate lowered to "
            f"{self._plan.lr * SETBACK_FACTOR**position.setbacks:.2g}."
        )

    def _evaluate(self) -> None:
        """Add a point to the curve, and keep the weights if they are the best so far."""
        network, history, began = self._learner.network, self._history, time.monotonic()
        reading = self._watched.read(network)
        valid = self._watched.bits_per_char(reading.log_probs)
        is_pairs = network.config.mode == "pairs"
        point = Evaluation(
            self._position.step,
            time.monotonic() - self._started,
            valid if math.isnan(self._train_loss) else self._train_bits(),
            valid,
            exact_match(reading) if is_pairs else None,
        )
        point = self._team.leaders(point)
        if math.isfinite(point.valid):
            if not history.curve or point.valid < history.best.valid:
                self._run.best.weights.update(network.export())
            history.curve.append(point)
        # The run ends with one more of these, a longer one, and fitting the attention.
        readings = (time.monotonic() - began) * (1 + self._final.tokens / self._watched.tokens)
        fitting = _POINTER_SECONDS_A_TOKEN * self._final.tokens * (network.config.mode == "text")
        self._closing_seconds = readings + fitting + _EXIT_SECONDS

    def _is_overfitting(self) -> bool:
        recent, best = self._history.curve[-_PATIENCE:], self._history.best
        return all(point.valid > 1.01 * best.valid for point in recent)

    def _has_learned(self) -> bool:
        return self._history.best.step > 0 or self._history.base is not None

    def _train_bits(self) -> float:
        tokens_per_char = self._run.job.tokens_per_char
        if self._run.best.config.mode == "pairs":  # only the outputs are predicted
            tokens_per_char = self._watched.item_tokens / self._watched.characters
        return self._train_loss * tokens_per_char / math.log(2)

    def _report(self, seconds_left: float) -> None:
        self._observer.training(
            Status(
                progress=self._position.progress,
                step=self._position.step,
                seconds_left=seconds_left,
                train_bits_per_char=self._train_bits(),
                curve=self._history.curve,
                snapshot=lambda: replace(self._run.best, weights=self._learner.network.export()),
            )
        )

    def _save_checkpoint(self, *, is_last: bool) -> None:
        self._history.steps = self._position.step
        self._history.seconds = time.monotonic() - self._started
        run = replace(self._run, tensors=self._learner.tensors())
        if self._team.leads:
            save_run(run, resume_path(self._path))
        # Only after saving, so that the resumed run cannot tell that it was stopped.
        if is_last:
            self._evaluate()
        if self._team.leads and self._history.best.step > self._published_step:
            self._publish(self._watched)

    def _publish(self, held_out: HeldOut) -> None:
        """Fit the attention to the best weights, and write the model file."""
        best, network = self._run.best, self._learner.network
        current = network.export()
        network.load(best.weights)
        reading = held_out.read(network)
        network.load(current)
        weights, log_probs = dict(best.weights), reading.log_probs
        if best.config.has_cache:
            cache, log_probs = fit_cache(reading, best.tokenizer, best.cache())
            weights |= cache.export()
        else:
            self._history.exact_match = exact_match(reading)
        self._history.valid_bits_per_char = held_out.bits_per_char(log_probs)
        self._history.seconds = time.monotonic() - self._started
        save_model(replace(best, weights=weights), self._path)
        self._published_step = self._history.best.step

    def _finish(self) -> SavedModel:
        if self._history.curve[-1].step != self._position.step:
            self._check_loss()
            self._evaluate()
        if self._history.best.step == 0:
            if (
                self._position.setbacks
                or self._history.curve[-1].valid > 2 * self._history.best.valid
            ):
                raise self._failure("Training made the model no better")
            self._observer.remark(
                "Training did not lower the held-out loss, so the first weights are kept. "
                "It needs more text or more steps."
            )
        self._history.steps, self._history.finished = self._position.step, True
        if not self._team.leads:
            return self._run.best
        self._publish(self._final)
        resume_path(self._path).unlink(missing_ok=True)
        return load_model(self._path)  # as anyone else will get it, in half precision

    def _failure(self, cause: str) -> TextgenError:
        if self._team.leads:
            resume_path(self._path).unlink(missing_ok=True)
        kept = f" {self._path} has the best weights so far." if self._published_step else ""
        return TextgenError(
            f"{cause} at --lr {self._plan.lr:g}; try a far lower one, or none.{kept}"
        )
