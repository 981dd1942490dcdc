"""A whole model in memory: everything that its file holds."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from textgen.errors import UsageError
from textgen.models.cache import NeuralCache
from textgen.models.config import TIED_SCALE, Config, NetworkConfig, Weights
from textgen.models.ngram import NgramConfig, NgramModel
from textgen.models.numpy_network import NumpyNetwork, Trace
from textgen.models.predictor import Predictor
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.lexicon import Lexicon


class Evaluation(NamedTuple):
    """One point of the loss curve. Losses are bits per character, of the network alone."""

    step: int
    seconds: float
    train: float
    valid: float
    exact_match: float | None = None  # the share of held-out pairs that came out right


@dataclass(kw_only=True)
class History:
    sources: list[str]  # base names only: a shared model must not show its owner's folders
    characters: int
    base: str | None = None
    speakers: list[str] = field(default_factory=list)  # its voices; the first is the default
    column: str | None = None
    speaker_column: str | None = None
    is_held_out_seen: bool = False  # it repeated the training text, so its losses mean nothing
    has_base_read_text: bool = False  # then it knows the held-out part, which can only fade
    device: str = "cpu"
    steps: int = 0
    seconds: float = 0.0
    finished: bool = False
    curve: list[Evaluation] = field(default_factory=list)
    valid_bits_per_char: float = 0.0  # of the saved weights, with the cache
    exact_match: float | None = None  # their share of held-out pairs exactly right
    base_valid_bits_per_char: float | None = None
    english_valid_bits_per_char: float | None = None  # only where `english` would do better

    def __post_init__(self) -> None:
        self.curve = [Evaluation(*point) for point in self.curve]

    @property
    def honest_loss(self) -> float | None:
        """The held-out loss, where one can be given."""
        return None if self.is_held_out_seen else self.valid_bits_per_char

    @property
    def best(self) -> Evaluation:
        """The point whose weights are kept."""
        lowest = min(self.curve, key=lambda point: point.valid)
        return self.curve[-1] if self.has_base_read_text and not lowest.step else lowest


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    config: Config
    tokenizer: Tokenizer
    weights: Weights
    history: History
    lexicon: Lexicon | None = None  # without one, the model may write any word

    def predictor(self, *, use_cache: bool = True, trace: Trace | None = None) -> Predictor:
        """The model, ready to predict on the CPU. `trace` is filled with what a network does."""
        if isinstance(self.config, NgramConfig):
            return NgramModel(self.config, self.weights)
        cache = self.cache() if use_cache else None
        return NumpyNetwork(self.network_config(), self.weights, cache, trace)

    def network_config(self, job: str = "this") -> NetworkConfig:
        """Its config, for a `job` that an n-gram model cannot do."""
        if not isinstance(self.config, NetworkConfig):
            raise UsageError(f"This is an n-gram model, and {job} needs a network; see --model.")
        return self.config

    def cache(self) -> NeuralCache | None:
        """The neural cache, if one has been fitted."""
        return NeuralCache.load(self.weights, self.tokenizer)

    @property
    def is_tied(self) -> bool:
        """Whether the embedding and the head are one matrix, but for its scale."""
        head = self.weights.get("head.weight")
        return head is not None and np.array_equal(
            self.weights["embedding.weight"], TIED_SCALE * head
        )

    @property
    def parameters(self) -> int:
        """The number of trained weights, or of the n-grams counted."""
        return self.config.size(self.weights)
