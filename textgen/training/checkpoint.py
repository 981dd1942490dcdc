"""A run's whole state, in memory and in the file that `--resume` reads."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from textgen.corpus.options import ReadOptions
from textgen.models.config import Weights
from textgen.models.saved import SavedModel
from textgen.storage.archive import read_archive, write_archive
from textgen.storage.model_file import pack, unpack
from textgen.training.plan import Plan

_KIND = "textgen run"
_PREFIX = "run."


@dataclass(frozen=True, kw_only=True)
class Job:
    """What is needed to make the same batches again."""

    sources: list[str]
    valid: str | None
    reading: ReadOptions
    fingerprint: str
    byte_limit: int  # how much of a corpus that is too large for the budget is used
    tokens_per_char: float
    plan: Plan


@dataclass(kw_only=True)
class Position:
    """How far a run has got. Dropout is seeded by the step, so there is no random state to keep."""

    step: int = 0
    epoch: int = 0
    batch: int = 0  # within the epoch
    progress: float = 0.0
    marks: int = 0  # evaluations that have fallen due
    setbacks: int = 0  # times that the loss diverged


@dataclass(kw_only=True)
class Run:
    job: Job
    best: SavedModel  # its history is the run's
    position: Position = field(default_factory=Position)
    tensors: Weights = field(default_factory=dict)  # network, optimizer and recurrent state


def save_run(run: Run, path: Path) -> None:
    description, arrays = pack(run.best)
    description |= {"job": asdict(run.job), "position": asdict(run.position)}
    arrays |= {_PREFIX + name: array for name, array in run.tensors.items()}
    write_archive(path, _KIND, description, arrays)


def load_run(path: Path) -> Run:
    with read_archive(path, _KIND) as (description, arrays):
        names = [name for name in arrays if name.startswith(_PREFIX)]
        tensors = {name.removeprefix(_PREFIX): arrays.pop(name) for name in names}
        best, job = unpack(description, arrays, path), description["job"]
        return Run(
            job=Job(
                **job | {"reading": ReadOptions(**job["reading"]), "plan": Plan(**job["plan"])}
            ),
            best=best,
            position=Position(**description["position"]),
            tensors=tensors,
        )
