"""A run's whole state, in memory and in the file that `--resume` reads."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from textgen.errors import TextgenError
from textgen.models.config import Weights
from textgen.models.saved import SavedModel
from textgen.options import TrainOptions
from textgen.storage.archive import read_archive, write_archive
from textgen.storage.model_file import pack, unpack
from textgen.training.plan import Plan

_KIND = "textgen run"
_PREFIX = "run."


@dataclass(kw_only=True)
class Position:
    """How far a run has got. Dropout is seeded by the step, so there is no random state to keep."""

    step: int = 0
    epoch: int = 0
    batch: int = 0  # within the epoch
    progress: float = 0.0
    evaluations: int = 0  # that have fallen due
    divergences: int = 0
    is_closing: bool = False


@dataclass(kw_only=True)
class Checkpoint:
    sources: list[str]
    options: TrainOptions
    fingerprint: str  # of the corpus
    plan: Plan
    best: SavedModel  # the weights with the lowest held-out loss, and the run's history
    position: Position = field(default_factory=Position)
    tensors: Weights = field(default_factory=dict)  # the learner's, once it has been saved

    def save(self, path: Path) -> None:
        description, arrays = pack(self.best)
        run = {name: getattr(self, name) for name in ("sources", "options", "fingerprint")}
        description |= {"run": run, "plan": asdict(self.plan), "position": asdict(self.position)}
        arrays |= {_PREFIX + name: array for name, array in self.tensors.items()}
        write_archive(path, _KIND, description, arrays)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        with read_archive(path, _KIND) as (description, arrays):
            if "run" not in description:
                raise TextgenError(
                    f"{path} is from textgen 0.1.0; finish the run with that release."
                )
            names = [name for name in arrays if name.startswith(_PREFIX)]
            return cls(
                **description["run"],
                plan=Plan(**description["plan"]),
                position=Position(**description["position"]),
                tensors={name.removeprefix(_PREFIX): arrays.pop(name) for name in names},
                best=unpack(description, arrays, path),
            )
