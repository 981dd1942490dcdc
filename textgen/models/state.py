"""What a network carries from one token to the next, in NumPy or in torch."""

from collections.abc import Callable
from typing import NamedTuple

from textgen.models.seq2seq import Array, Encoded


class State(NamedTuple):
    layers: list[tuple[Array, ...]]  # each layer's cell's state, in parts of (batch, hidden)
    encoded: Encoded | None = None  # only in an encoder-decoder

    def map(self, change: Callable[[Array], Array]) -> "State":
        """The state with every array changed. Each has one row for each text in the batch."""
        layers = [tuple(map(change, layer)) for layer in self.layers]
        return State(layers, self.encoded and Encoded(*map(change, self.encoded)))
