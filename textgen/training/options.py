"""What the user can say about a training run."""

import re
from dataclasses import dataclass

from textgen.choices import Arch, DeviceName, Unit, check_choice, check_seed
from textgen.errors import UsageError
from textgen.models.config import check_size
from textgen.tokenizer.codec import BYTES

_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_NETWORK_ONLY = (
    *("time", "epochs", "steps", "hidden", "layers"),
    *("lr", "batch", "bptt", "dropout", "vectors"),
)


def parse_duration(duration: str | float) -> float:
    """Seconds in "90s", "5m", "2h", "1h30m", "5 min" or a plain number."""
    text = str(duration).lower().replace(" ", "")
    part = r"(\d+\.?\d*|\.\d+)(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?|$)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise UsageError(f"--time '{duration}' is not a duration; write it like 90s, 5m or 2h.")
    return sum(
        float(number) * _SECONDS_IN[unit[:1] or "s"] for number, unit in re.findall(part, text)
    )


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """Each field is the flag of the same name. What is None, the plan chooses."""

    time: float | None = None  # seconds
    epochs: float | None = None
    steps: int | None = None
    arch: Arch = "lstm"
    unit: Unit | None = None
    hidden: int | None = None
    layers: int | None = None
    vocab: int | None = None
    order: int | None = None
    lr: float | None = None
    batch: int | None = None
    bptt: int | None = None
    dropout: float | None = None
    vectors: str | None = None
    seed: int | None = None
    device: DeviceName = "auto"

    def __post_init__(self) -> None:
        check_choice("arch", self.arch, Arch)
        check_choice("unit", self.unit or "subword", Unit)
        check_choice("device", self.device, DeviceName)
        check_seed(self.seed)
        for name in ("time", "epochs", "steps", "lr", "batch", "bptt"):
            if (value := getattr(self, name)) is not None and not 1e-9 < value < 1e12:
                raise UsageError(f"--{name} must be more than 0 and less than 1e12, not {value}.")
        for name in ("hidden", "layers", "vocab", "order"):
            if (value := getattr(self, name)) is not None:
                check_size(name, value)
        if [self.time, self.epochs, self.steps].count(None) < 2:
            raise UsageError("--time, --epochs and --steps each set the budget; give only one.")
        if self.dropout is not None and not 0 <= self.dropout < 1:
            raise UsageError(f"--dropout must be at least 0 and below 1, not {self.dropout}.")
        if self.vocab is not None and self.vocab < BYTES:
            raise UsageError(f"--vocab must be at least {BYTES}: every byte has a token.")
        if self.arch != "ngram" and self.order is not None:
            raise UsageError("--order is the length of an n-gram; add --arch ngram.")
        if self.arch == "ngram":
            self._refuse_network_flags()

    def _refuse_network_flags(self) -> None:
        given = [name for name in _NETWORK_ONLY if getattr(self, name) is not None]
        if given or self.device in ("cuda", "mps"):
            flag = given[0] if given else f"device {self.device}"
            raise UsageError(
                f"--{flag} is for networks; an n-gram model is counted in one pass on the CPU. "
                "Leave it out, or choose another --arch."
            )
