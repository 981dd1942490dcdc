"""The shape of a model, and the weights that follow from it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

from numpy.typing import NDArray

from textgen.choices import Arch
from textgen.errors import UsageError
from textgen.models.cells import CELLS

Mode = Literal["text", "lines", "pairs"]
Weights = dict[str, NDArray[Any]]
Shapes = dict[str, tuple[int, ...]]

LIMITS = {
    "vocab": 500_000,
    "hidden": 8192,
    "embedding": 8192,
    "output": 8192,
    "layers": 16,
    "order": 12,
}
MAX_PARAMETERS = 500_000_000
MAX_PAIR_CHARACTERS = 500  # on either side
# Attention compares hidden states in this many dimensions; more gains little and slows sampling.
KEY_SIZE = 64
SPELLED_VOCAB = 450  # fewer tokens than this are mostly single letters
NORM_EPSILON = 1e-6
TIED_SCALE = 4.0  # a tied embedding is the head times this


def check_size(name: str, value: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= LIMITS[name]:
        raise UsageError(f"--{name} must be between 1 and {LIMITS[name]:,}, not {value}.")


@dataclass(frozen=True, kw_only=True)
class Config:
    arch: Arch
    mode: Mode
    vocab: int
    hidden: int = 1
    embedding: int = 1
    output: int = 1  # what the last layer is projected to before the softmax
    layers: int = 1
    order: int = 1  # of an n-gram model, which has no use for the four above

    def __post_init__(self) -> None:
        if self.arch not in get_args(Arch) or self.mode not in get_args(Mode):
            raise UsageError(f"There is no {self.arch} model of {self.mode}.")
        for name in LIMITS:
            check_size(name, getattr(self, name))
        if self.arch != "ngram" and self.parameters > MAX_PARAMETERS:
            raise UsageError(
                f"A network of {self.parameters:,} parameters is past the limit of "
                f"{MAX_PARAMETERS:,}; lower --hidden, --layers or --vocab."
            )

    def __str__(self) -> str:
        if self.arch == "ngram":
            return f"Kneser-Ney {self.order}-gram"
        kind = " encoder-decoder" if self.mode == "pairs" else ""
        return f"{self.layers} x {self.hidden} {self.arch.upper()}{kind}"

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.network_shapes().values()))

    @property
    def has_cache(self) -> bool:
        """Whether the model attends over what it has read. A pairs model attends to its input."""
        return self.arch != "ngram" and self.mode != "pairs"

    def network_shapes(self) -> Shapes:
        """The trained weights, under torch's names for them."""
        hidden, embedding = self.hidden, self.embedding
        shapes: Shapes = {
            "embedding.weight": (self.vocab, embedding),
            "head.weight": (self.vocab, self.output),
            "head.bias": (self.vocab,),
        }
        if self.output != hidden:
            shapes["projection.weight"] = (self.output, hidden)
        for layer in range(self.layers):
            shapes |= self._cell_shapes(f"layers.{layer}", hidden if layer else embedding)
            if self.mode == "pairs":
                for direction in ("forwards", "backwards"):
                    shapes |= self._cell_shapes(
                        f"encoder.{direction}.{layer}", hidden if layer else embedding
                    )
                shapes[f"queries.{layer}.weight"] = (hidden, hidden)
        return shapes

    def cache_shapes(self) -> Shapes:
        """The attention's weights, which are fitted after the network's."""
        key = min(KEY_SIZE, self.hidden)
        return {
            "pointer.mean": (self.hidden,),
            "pointer.projection": (self.hidden, key),
            "pointer.gate": (key + 2,),
            "pointer.echo_words": (1,),
        }

    def _cell_shapes(self, name: str, inputs: int) -> Shapes:
        rows = CELLS[self.arch].gates * self.hidden
        return {
            f"{name}.weight_ih_l0": (rows, inputs),
            f"{name}.weight_hh_l0": (rows, self.hidden),
            f"{name}.bias_ih_l0": (rows,),
            f"{name}.bias_hh_l0": (rows,),
        }
