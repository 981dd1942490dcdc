"""The shape of a model, and the weights that follow from it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from textgen.errors import UsageError
from textgen.models.cells import CELLS
from textgen.models.modes import Mode
from textgen.options import LIMITS

type Weights = dict[str, NDArray[Any]]
type Shapes = dict[str, tuple[int, ...]]

MAX_PARAMETERS = 500_000_000
CACHE_ARRAYS = "pointer.mean", "pointer.projection", "pointer.gate", "pointer.echo_words"
SPELLED_VOCAB = 450  # fewer tokens than this are mostly single letters
NORM_EPSILON = 1e-6
TIED_SCALE = 4.0  # a tied embedding is the head times this


@dataclass(frozen=True, kw_only=True)
class Config(ABC):
    arch: str
    mode: Mode
    vocab: int

    counted: ClassVar[str]  # what the model's size is a number of

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            limit = LIMITS.get(name, LIMITS["hidden"])
            if name not in ("arch", "mode") and not (
                isinstance(value, int) and (name != "voices") <= value <= limit
            ):
                raise UsageError(f"--{name} must be between 1 and {limit:,}, not {value}.")

    @abstractmethod
    def size(self, weights: Weights) -> int: ...

    @abstractmethod
    def file_shapes(self, weights: Weights) -> Shapes:
        """The arrays that a finished model has."""

    @abstractmethod
    def accepts(self, weights: Weights) -> bool:
        """Whether arrays of the right shapes hold values that such a model can have."""


@dataclass(frozen=True, kw_only=True)
class NetworkConfig(Config):
    hidden: int
    embedding: int
    output: int  # what the last layer is projected to before the softmax
    layers: int
    voices: int = 0  # besides the one that stands for everybody else

    counted = "parameters"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.parameters > MAX_PARAMETERS:
            raise UsageError(
                f"A network of {self.parameters:,} parameters is past the limit of "
                f"{MAX_PARAMETERS:,}; lower --hidden, --layers or --vocab."
            )

    def __str__(self) -> str:
        return f"{self.layers} x {self.hidden} {self.arch.upper()}{self.mode.network_suffix}"

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shapes().values()))

    def size(self, weights: Weights) -> int:
        return self.parameters

    def shapes(self) -> Shapes:
        """The trained weights, under torch's names for them."""
        shapes: Shapes = {
            "embedding.weight": (self.vocab, self.embedding),
            "head.weight": (self.vocab, self.output),
            "head.bias": (self.vocab,),
        }
        if self.output != self.hidden:
            shapes["projection.weight"] = (self.output, self.hidden)
        if self.voices:
            shapes["voices.weight"] = (1 + self.voices, self.embedding + self.hidden)
        for depth in range(self.layers):
            shapes |= self._layer_shapes("layers", depth)
            if self.mode.has_encoder:
                shapes |= self._layer_shapes("encoder.forwards", depth)
                shapes |= self._layer_shapes("encoder.backwards", depth)
                shapes[f"queries.{depth}.weight"] = (self.hidden, self.hidden)
        return shapes

    def file_shapes(self, weights: Weights) -> Shapes:
        key = self.hidden
        if (projection := weights.get("pointer.projection")) is not None:
            key = min(key, max(1, projection.size // self.hidden))
        shapes = (self.hidden,), (self.hidden, key), (key + 2,), (1,)
        cache = dict(zip(CACHE_ARRAYS, shapes, strict=True))
        return self.shapes() | (cache if self.mode.has_cache else {})

    def accepts(self, weights: Weights) -> bool:
        return all(a.dtype == np.float32 and np.isfinite(a).all() for a in weights.values())

    def _layer_shapes(self, stack: str, depth: int) -> Shapes:
        name, rows = f"{stack}.{depth}", CELLS[self.arch].gates * self.hidden
        return {
            f"{name}.weight_ih_l0": (rows, self.hidden if depth else self.embedding),
            f"{name}.weight_hh_l0": (rows, self.hidden),
            f"{name}.bias_ih_l0": (rows,),
            f"{name}.bias_hh_l0": (rows,),
        }
