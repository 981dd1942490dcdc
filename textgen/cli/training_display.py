"""A run as it goes: live on a terminal, a line now and then in a log."""

import sys
import time
from contextlib import suppress
from pathlib import Path

lazy from rich.console import Group, RenderableType
lazy from rich.live import Live
lazy from rich.progress_bar import ProgressBar
lazy from rich.table import Table
lazy from rich.text import Text

import textgen
from textgen.api.model import Model
from textgen.cli import console
from textgen.errors import TextgenError
from textgen.figures import duration, sparkline
from textgen.models.saved import SavedModel
from textgen.training.events import Status, TrainingObserver
from textgen.training.plan import Plan

_REDRAW_SECONDS = 0.25
_SAMPLE_SECONDS = 3.0
_SAMPLING_SHARE = 0.01  # of the run's time, at most
_SAMPLE_LINES = 4


class TrainingDisplay(console.Remarks, TrainingObserver):
    def __init__(self, *, is_silent: bool) -> None:
        super().__init__()
        self.started_at = textgen.IMPORTED_AT
        self.base: SavedModel | None = None
        self._is_silent = is_silent
        self._live: Live | None = None
        self._examples: list[str] = []
        self._sample = ""
        self._draw_due = self._sample_due = 0.0

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def remark(self, message: str) -> None:
        if not self._is_silent:
            super().remark(message)

    def progress(self, task: str, done: float, total: float | None) -> None:
        if not self._is_silent:
            super().progress(task, done, total)

    def starting_from(self, base: SavedModel) -> None:
        self.base = base

    def planned(self, model: SavedModel, plan: Plan) -> None:
        history = model.history
        self.remark(
            f"Plan: {model.config}, {model.parameters:,} parameters, "
            f"{model.config.vocab:,} {model.tokenizer.unit} tokens ({history.device})."
        )
        passes = f"{plan.epochs:,.{0 if plan.epochs > 10 else 1 if plan.epochs > 1 else 2}f} passes"
        left = max(1.0, plan.expected_seconds - history.seconds)
        self.remark(
            f"About {passes} over {history.characters:,} characters, "
            f"in about {duration(left)}{' more' * bool(history.steps)}."
        )

    def held_out(self, texts: list[str]) -> None:
        self._examples = texts[:: len(texts) // _SAMPLE_LINES + 1]
        self._draw_due = time.monotonic() + (0 if sys.stderr.isatty() else console.LOG_SECONDS / 2)

    def training(self, status: Status) -> None:
        now = time.monotonic()
        if self._is_silent or now < self._draw_due:
            return
        if not sys.stderr.isatty():
            self._draw_due = now + max(console.LOG_SECONDS, (now - textgen.IMPORTED_AT) / 10)
            self.remark(f"{status.progress:.0%}, {_time_left(status)}; {_losses(status)}")
            return
        self._draw_due = now + _REDRAW_SECONDS
        if now >= self._sample_due:
            self._sample = self._fresh_sample(status.snapshot())
            self._sample_due = now + max(
                _SAMPLE_SECONDS, (time.monotonic() - now) / _SAMPLING_SHARE
            )
        if self._live is None:
            terminal = console.rich_console(stderr=True)
            self._live = Live(
                console=terminal, auto_refresh=False, transient=True, redirect_stdout=False
            )
        with suppress(OSError):  # the terminal may have closed
            self._live.start()
            self._live.update(self._panel(status, self._live), refresh=True)

    def _fresh_sample(self, snapshot: SavedModel) -> str:
        try:
            return "\n".join(Model.of(Path(), snapshot).preview(self._examples))
        except TextgenError:  # weights that are diverging; the loop is about to deal with them
            return ""

    def _panel(self, status: Status, live: Live) -> RenderableType:
        top = Table.grid(padding=(0, 2))
        bar = ProgressBar(total=1, completed=status.progress, width=30)
        top.add_row(bar, f"{status.progress:.0%}", _time_left(status), f"step {status.step:,}")
        curve = Text(sparkline([point.valid for point in status.curve]), "cyan")
        sample = Text(console.printable(self._sample), "italic")
        lines = [
            line for line in sample.wrap(live.console, live.console.width) if line.plain.strip()
        ]
        return Group(top, _losses(status), curve, "", *lines[:_SAMPLE_LINES])


def _time_left(status: Status) -> str:
    return f"{duration(status.seconds_left)} left"


def _losses(status: Status) -> str:
    last = status.curve[-1]
    text = (
        f"bits per character: {status.train_bits_per_char:.3f} training, {last.valid:.3f} held out"
    )
    return text if last.exact_match is None else f"{text}; {last.exact_match:.1%} exact"
