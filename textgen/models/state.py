"""What a network carries from one token to the next, in NumPy or in torch."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from textgen.models.seq2seq import Array, Encoded


class State(NamedTuple):
    layers: list[tuple[Array, ...]]  # each layer's cell's state, in parts of (batch, hidden)
    encoded: Encoded | None = None  # only in an encoder-decoder

    def map(self, change: Callable[[Array], Array]) -> State:
        """The state with every array changed. Each has one row for each text in the batch."""
        layers = [tuple(map(change, layer)) for layer in self.layers]
        return State(layers, self.encoded and Encoded(*map(change, self.encoded)))

    def join(self, others: Sequence[State]) -> State:
        """The row of this state, and then that of each of the others. Each has only one."""
        joined = self.map(lambda array: array[[0] * (1 + len(others))])
        for row, other in enumerate(others, 1):
            joined._set_row(row, other, 0)
        return joined

    def with_row(self, row: int, other: State, other_row: int) -> State:
        """A copy in which one text has the state that it has in `other`."""
        copy = self.map(lambda array: 1 * array)
        copy._set_row(row, other, other_row)
        return copy

    def _set_row(self, row: int, other: State, other_row: int) -> None:
        for own, theirs in zip(chain(*self.layers), chain(*other.layers), strict=True):
            own[row] = theirs[other_row]
