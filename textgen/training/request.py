"""What a run has been asked to do, and where it does it."""

from dataclasses import dataclass, replace
from pathlib import Path

from textgen.corpus.options import ReadOptions, check_sources
from textgen.errors import UsageError
from textgen.models.config import Mode
from textgen.models.saved import History, SavedModel
from textgen.training.distributed import Team
from textgen.training.events import TrainingObserver
from textgen.training.options import TrainOptions


@dataclass(frozen=True, kw_only=True)
class Request:
    sources: list[str]
    valid: str | None
    reading: ReadOptions
    options: TrainOptions
    out: Path | None
    force: bool

    def __post_init__(self) -> None:
        check_sources(self.sources)
        if [*self.sources, self.valid].count("-") > 1:
            raise UsageError("Standard input can be read only once; name a file for the other.")
        if self.reading.pairs and self.options.arch == "ngram":
            raise UsageError("--pairs needs a network; leave out --arch ngram.")

    @property
    def mode(self) -> Mode:
        return "pairs" if self.reading.pairs else "lines" if self.reading.items else "text"

    def read_as(self, base: SavedModel) -> "Request":
        """Read as the base's own text was: as items or pairs, or with straight quotes."""
        mode = base.config.mode
        reading = replace(self.reading, straight_quotes=base.tokenizer.straight_quotes)
        if mode == "pairs" and (reading.lines or reading.speaker):
            raise UsageError("The base model learned from pairs; leave out --lines and --speaker.")
        lines = reading.lines or (mode == "lines" and not reading.items)
        return replace(self, reading=replace(reading, lines=lines, pairs=mode == "pairs"))

    def new_history(self, characters: int) -> History:
        names = [_base_name(source) for source in self.sources]
        speaker, column = self.reading.speaker, self.reading.column
        return History(sources=names, characters=characters, speaker=speaker, column=column)


def _base_name(source: str) -> str:
    return "standard input" if source == "-" else Path(source).resolve().name


@dataclass(frozen=True)
class Site:
    path: Path  # of the model, which this run has claimed
    team: Team
    observer: TrainingObserver
    started: float  # on the monotonic clock
