"""What a training run tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from textgen.models.saved import Evaluation, SavedModel
from textgen.observer import Observer
from textgen.training.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Status:
    progress: float  # 0 to 1
    step: int
    seconds_left: float
    train_bits_per_char: float
    curve: list[Evaluation]
    snapshot: Callable[[], SavedModel]  # the network as it is now, without its cache


class TrainingObserver(Observer):
    started_at: float | None = None  # on the monotonic clock, if the budget began before the call

    def source_read(self, source: str, taken_for: str) -> None:
        self.remark(f"{source}: {taken_for}.")

    def starting_from(self, base: SavedModel) -> None:
        """The run fine-tunes this model."""

    def planned(self, model: SavedModel, plan: Plan) -> None:
        """The network's shape and schedule are settled; its weights may not be there yet."""

    def held_out(self, texts: list[str]) -> None:
        """Training is about to begin, and will be judged on these."""

    def training(self, status: Status) -> None:
        """Called several times a second."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, which can be resumed from `path`."""

    def __init__(self, path: Path, signal: int, has_model: bool, reads_stdin: bool) -> None:
        super().__init__(f"training stopped; resume it from {path}")
        self.path, self.signal = path, signal
        self.has_model, self.reads_stdin = has_model, reads_stdin
