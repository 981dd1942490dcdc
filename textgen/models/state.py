"""What a network carries from one token to the next, in NumPy or in torch."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from textgen.models.seq2seq import Array, Encoded


class State(NamedTuple):
    layers: list[tuple[Array, ...]]  # each layer's cell's state, in parts of (batch, hidden)
    encoded: Encoded | None = None  # only in an encoder-decoder

    def map(self, change: Callable[[Array], Array]) -> "State":
        """The state with every array changed. Each has one row for each text in the batch."""
        layers = [tuple(map(change, layer)) for layer in self.layers]
        return State(layers, self.encoded and Encoded(*map(change, self.encoded)))

    def with_row(self, row: int, other: "State", other_row: int) -> "State":
        """A copy in which one text has the state that it has in `other`."""
        copy = self.map(lambda array: 1 * array)
        for own, theirs in zip(chain(*copy.layers), chain(*other.layers), strict=True):
            own[row] = theirs[other_row]
        return copy
