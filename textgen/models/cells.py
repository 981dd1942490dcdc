"""The recurrent cells: their equations, and the table that every network is built from.

A cell takes W x + b from its input, U h + b from its last hidden state, and that state. It returns
the next state, and its gates for the report to show. The gates are in torch's order.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from textgen.models.predictor import Floats
from textgen.models.row_math import sigmoid

# The hidden state, then an LSTM's cell state; each (batch, hidden).
type CellState = tuple[Floats, ...]
type Gates = dict[str, Floats]


def lstm(from_input: Floats, from_hidden: Floats, state: CellState) -> tuple[CellState, Gates]:
    size = state[0].shape[1]
    total = from_input + from_hidden
    gates = sigmoid(total)
    write, forget, output = gates[:, :size], gates[:, size : 2 * size], gates[:, 3 * size :]
    cell = forget * state[1] + write * np.tanh(total[:, 2 * size : 3 * size])
    hidden = output * np.tanh(cell)
    return (hidden, cell), {"cell": cell, "forget": forget, "input": write, "output": output}


def gru(from_input: Floats, from_hidden: Floats, state: CellState) -> tuple[CellState, Gates]:
    size = state[0].shape[1]
    gates = sigmoid(from_input[:, : 2 * size] + from_hidden[:, : 2 * size])
    reset, update = gates[:, :size], gates[:, size:]
    candidate = np.tanh(from_input[:, 2 * size :] + reset * from_hidden[:, 2 * size :])
    hidden = candidate + update * (state[0] - candidate)
    return (hidden,), {"hidden": hidden, "update": update, "reset": reset}


def rnn(from_input: Floats, from_hidden: Floats, state: CellState) -> tuple[CellState, Gates]:
    hidden = np.tanh(from_input + from_hidden)
    return (hidden,), {"hidden": hidden}


class Cell(NamedTuple):
    step: Callable[[Floats, Floats, CellState], tuple[CellState, Gates]]
    gates: int  # W and U have this many rows for each hidden unit
    states: int
    torch_layer: str  # the class in torch.nn that trains it


CELLS = {
    "lstm": Cell(lstm, gates=4, states=2, torch_layer="LSTM"),
    "gru": Cell(gru, gates=3, states=1, torch_layer="GRU"),
    "rnn": Cell(rnn, gates=1, states=1, torch_layer="RNN"),
}
