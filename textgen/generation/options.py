"""What the user can say about sampling and scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from textgen.choices import DeviceName, check_choice, check_seed
from textgen.corpus.options import Source
from textgen.errors import UsageError

Breakdown = Literal["word", "token"]

TEMPERATURE = 0.8
LENGTH = 500
# Where something else is meant to end the sample: its line, its sentences or a stop text.
OPEN_LENGTH = 2000
MAX_BEAM = 1000


@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    """Each field is the flag of the same name. What is None depends on the model."""

    temp: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repetition_penalty: float = 1.0
    length: int | None = None
    stop: str | Sequence[str] = ()
    sentences: int | None = None
    avoid: Source | None = None
    beam: int | None = None
    attention: bool = True
    seed: int | None = None
    device: DeviceName = "auto"

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.beam is None:
            return
        if not 1 <= self.beam <= MAX_BEAM:
            raise UsageError(f"--beam must be between 1 and {MAX_BEAM}, not {self.beam}.")
        by_chance = (self.temp or None, self.top_k, self.top_p, self.min_p, self.avoid)
        if any(value is not None for value in by_chance) or self.repetition_penalty != 1:
            raise UsageError(
                "--beam finds the likeliest text and draws nothing; leave out --temp, --top-k, "
                "--top-p, --min-p, --repetition-penalty and --avoid."
            )


class SampleKeywords(TypedDict, total=False):
    temp: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float
    length: int | None
    stop: str | Sequence[str]
    sentences: int | None
    avoid: Source | None
    beam: int | None
    attention: bool
    seed: int | None
    device: DeviceName


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    context: str = ""
    by: Breakdown | None = None
    end: bool | None = None  # by default, only for models of items or pairs
    attention: bool = True
    device: DeviceName = "auto"

    def __post_init__(self) -> None:
        check_choice("by", self.by or "word", Breakdown)


class ScoreKeywords(TypedDict, total=False):
    context: str
    by: Breakdown | None
    end: bool | None
    attention: bool
    device: DeviceName
