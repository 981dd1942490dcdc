"""The network in NumPy, which starts at once and takes a step several times faster than torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from textgen.models.cells import CELLS, Gates, State
from textgen.models.config import NORM_EPSILON, Config
from textgen.models.predictor import Floats, Rows, pad
from textgen.models.row_math import aligned, dot_rows, exponentiate, linear
from textgen.models.saved import Weights
from textgen.tokenizer.codec import Tokens

_BLOCK_TOKENS = 8


@dataclass
class Trace:
    """What a network did at each step, kept for whoever asks."""

    gates: dict[int, list[Gates]] = field(default_factory=dict)  # by layer, then step
    attention: list[Floats] = field(default_factory=list)  # (n, time, places) for each call


@dataclass
class NumpyState:
    layers: list[State]
    memory: State = ()  # a pairs model's encoded input (n, places, hidden) and its padding


def rms_norm(x: Floats) -> Floats:
    return x * (dot_rows(x, x) / x.shape[-1] + NORM_EPSILON) ** -0.5


class _Layer:
    def __init__(self, config: Config, weights: Weights, name: str) -> None:
        self._cell = CELLS[config.arch]
        self._zeros = (2 if config.arch == "lstm" else 1, config.hidden)
        self._input, self._input_bias, self._hidden, self._hidden_bias = (
            weights[f"{name}.{part}_l0"].T
            for part in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        )
        # Adding arrays of equal shape is quicker than broadcasting.
        self._hidden, self._hidden_bias = aligned(self._hidden), self._hidden_bias[None]
        self.width = len(self._input_bias)

    def start(self, count: int) -> State:
        parts, size = self._zeros
        return (np.zeros((count, size), np.float32),) * parts

    def weigh(self, x: Floats) -> Floats:
        return linear(x, self._input) + self._input_bias

    def run(
        self, weighed: Floats, state: State, gates_seen: list[Gates] | None = None
    ) -> tuple[Floats, State]:
        """(n, time, gates * hidden) -> (n, time, hidden)"""
        outputs = []
        for time in range(weighed.shape[1]):
            from_hidden = linear(state[0], self._hidden)
            from_hidden += self._hidden_bias
            state, gates = self._cell(weighed[:, time], from_hidden, state)
            outputs.append(state[0][:, None])
            if gates_seen is not None:
                gates_seen.append(gates)
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs, 1), state


class _TokenProducts:
    """The first layer's product with each token's embedding, kept since tokens come again."""

    def __init__(self, embedding: Floats, layer: _Layer) -> None:
        self._embedding, self._layer = embedding, layer
        # The system gives memory only to the rows that are filled.
        self._table = np.empty((len(embedding), layer.width), np.float32)
        self._is_filled = np.zeros(len(embedding), bool)
        self._of_one = cache(self._view)

    def of(self, tokens: Tokens) -> Floats:
        """(n, time) -> (n, time, gates * hidden)"""
        return self._of_one(tokens.item()) if tokens.size == 1 else self._look_up(tokens)

    def _view(self, token: int) -> Floats:
        self._look_up(np.array([token], np.int32))
        return self._table[token, None, None]

    def _look_up(self, tokens: Tokens) -> Floats:
        # Fixed blocks give the same last digit whichever token, or thread, asks first.
        for block in set((tokens[~self._is_filled[tokens]] // _BLOCK_TOKENS).tolist()):
            rows = slice(block * _BLOCK_TOKENS, (block + 1) * _BLOCK_TOKENS)
            self._table[rows] = self._layer.weigh(self._embedding[rows])
            self._is_filled[rows] = True
        return self._table[tokens]


class NumpyNetwork:
    """The same function as `textgen.models.torch_network.Network`; a test holds the two together."""

    def __init__(self, config: Config, weights: Weights, trace: Trace | None = None) -> None:
        self._config, self._weights, self._trace = config, weights, trace
        self._embedding = weights["embedding.weight"]
        self._layers = self._stack("layers")
        self._projection = (
            weights["projection.weight"].T if "projection.weight" in weights else None
        )
        self._head, self._head_bias = aligned(weights["head.weight"].T), weights["head.bias"][None]
        self._products = _TokenProducts(self._embedding, self._layers[0])

    def start(self, count: int, inputs: Sequence[Tokens]) -> NumpyState:
        layers = [layer.start(count) for layer in self._layers]
        if self._config.mode != "pairs":
            return NumpyState(layers)
        memory, padding = self._encode(inputs)
        # The first place has been reached by the backward pass, so it knows the whole input.
        first = np.tanh(memory[:, 0])
        return NumpyState([(first,) * len(state) for state in layers], (memory, padding))

    def select(self, state: NumpyState, rows: Rows) -> NumpyState:
        layers = [tuple(part[rows] for part in layer) for layer in state.layers]
        return NumpyState(layers, tuple(part[rows] for part in state.memory))

    def run(self, tokens: Tokens, state: NumpyState) -> Floats:
        """Move `state` on; the features after each token. (n, time) -> (n, time, hidden)"""
        x = self._run_layer(0, self._products.of(tokens), state)
        for index in range(1, len(self._layers)):
            x = self._run_layer(index, self._layers[index].weigh(x), state, x)
        return x

    def logits(self, features: Floats) -> Floats:
        """(n, hidden) -> (n, vocab)"""
        if self._projection is not None:
            features = linear(features, self._projection)
        logits = linear(features, self._head)
        logits += self._head_bias
        return logits

    def probabilities(self, features: Floats, targets: Tokens) -> Floats:
        """(n, hidden), (n,) -> (n,)"""
        weights = self.logits(features)
        sums = exponentiate(weights)
        return weights[np.arange(len(targets)), targets] / np.ravel(sums)

    def _stack(self, name: str) -> list[_Layer]:
        count = self._config.layers
        return [_Layer(self._config, self._weights, f"{name}.{i}") for i in range(count)]

    def _run_layer(
        self, index: int, weighed: Floats, state: NumpyState, below: Floats | None = None
    ) -> Floats:
        seen = self._trace.gates.setdefault(index, []) if self._trace else None
        output, state.layers[index] = self._layers[index].run(weighed, state.layers[index], seen)
        x = _add_and_norm(output, below)
        if not state.memory:
            return x
        memory, padding = state.memory
        query = linear(x, self._weights[f"queries.{index}.weight"].T)
        attention = query @ memory.mT / x.shape[-1] ** 0.5 + padding
        attention /= exponentiate(attention)
        if self._trace and index == len(self._layers) - 1:
            self._trace.attention.append(attention)
        return rms_norm(x + attention @ memory)

    def _encode(self, inputs: Sequence[Tokens]) -> tuple[Floats, Floats]:
        tokens = pad(inputs)
        lengths, places = np.array([[len(row)] for row in inputs]), np.arange(tokens.shape[1])
        # Each row is reversed within its own length, so padding is read last in both directions.
        mirror = np.arange(len(tokens))[:, None], (lengths - 1 - places) % len(places)
        x = self._embedding[tokens]
        stacks = zip(self._stack("encoder.forwards"), self._stack("encoder.backwards"), strict=True)
        for index, (forwards, backwards) in enumerate(stacks):
            ahead, _ = forwards.run(forwards.weigh(x), forwards.start(len(x)))
            behind, _ = backwards.run(backwards.weigh(x[mirror]), backwards.start(len(x)))
            x = _add_and_norm(ahead + behind[mirror], x if index else None)
        return x, np.where(places < lengths, 0, -np.inf).astype(np.float32)[:, None]


def _add_and_norm(output: Floats, below: Floats | None) -> Floats:
    return rms_norm(output if below is None else output + below)
