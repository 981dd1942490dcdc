"""The recurrent cells' equations, in torch's order of gates. `training.network` trains them."""

from collections.abc import Callable

import numpy as np

from textgen.models.predictor import Floats
from textgen.models.row_math import sigmoid

State = tuple[Floats, ...]  # the hidden state, then an LSTM's cell state; each (n, hidden)
Gates = dict[str, Floats]  # what went on inside, for the report
# Takes W x + b from the input, U h + b from the last hidden state, and that state.
Cell = Callable[[Floats, Floats, State], tuple[State, Gates]]


def lstm(from_input: Floats, from_hidden: Floats, state: State) -> tuple[State, Gates]:
    size = state[0].shape[1]
    total = from_input + from_hidden
    gates = sigmoid(total)
    write, forget, output = gates[:, :size], gates[:, size : 2 * size], gates[:, 3 * size :]
    cell = forget * state[1] + write * np.tanh(total[:, 2 * size : 3 * size])
    hidden = output * np.tanh(cell)
    return (hidden, cell), {"cell": cell, "forget": forget, "input": write, "output": output}


def gru(from_input: Floats, from_hidden: Floats, state: State) -> tuple[State, Gates]:
    size = state[0].shape[1]
    gates = sigmoid(from_input[:, : 2 * size] + from_hidden[:, : 2 * size])
    reset, update = gates[:, :size], gates[:, size:]
    candidate = np.tanh(from_input[:, 2 * size :] + reset * from_hidden[:, 2 * size :])
    hidden = candidate + update * (state[0] - candidate)
    return (hidden,), {"hidden": hidden, "update": update, "reset": reset}


def rnn(from_input: Floats, from_hidden: Floats, state: State) -> tuple[State, Gates]:
    hidden = np.tanh(from_input + from_hidden)
    return (hidden,), {"hidden": hidden}


CELLS: dict[str, Cell] = {"lstm": lstm, "gru": gru, "rnn": rnn}
