"""The network in NumPy, which samples and scores. It computes what `TorchNetwork` has learned.

NumPy starts at once, and takes a single step several times faster than torch. Arrays are
(time, batch, features).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from textgen.models import seq2seq
from textgen.models.cache import SMALLEST, CacheEntries, NeuralCache
from textgen.models.cells import CELLS, CellState, Gates
from textgen.models.config import NORM_EPSILON, NetworkConfig, Weights
from textgen.models.predictor import Floats, Rows, pad
from textgen.models.row_math import dot_rows, linear, log_softmax, softmax
from textgen.models.state import State
from textgen.models.target_softmax import TargetSoftmax
from textgen.models.token_products import TokenProducts
from textgen.parallel import WORKERS
from textgen.tokenizer.codec import Tokens


@dataclass
class Trace:
    """What a network did at each step, kept for the report."""

    gates: dict[int, list[Gates]] = field(default_factory=dict)  # by layer, then step
    attention: list[Floats] = field(default_factory=list)  # (batch, places) for each step


class Layer:
    """A cell and its weights: W for the input and U for the hidden state, each with a bias."""

    def __init__(self, config: NetworkConfig, weights: Weights, name: str) -> None:
        self.cell, self.size = CELLS[config.arch], config.hidden
        self.w, self.u = (_transposed(weights[f"{name}.weight_{n}_l0"]) for n in ("ih", "hh"))
        self.w_bias, self.u_bias = (weights[f"{name}.bias_{n}_l0"][None] for n in ("ih", "hh"))

    def weigh(self, x: Floats) -> Floats:
        """W x + b, which needs no state and so is computed for all steps at once."""
        return linear(x, self.w) + self.w_bias

    def run(
        self, from_inputs: Floats, state: CellState, gates_seen: list[Gates] | None = None
    ) -> tuple[Floats, CellState]:
        """The hidden state after each step, and the whole state after the last."""
        outputs = []
        for time in range(len(from_inputs)):
            from_hidden = linear(state[0], self.u)
            from_hidden += self.u_bias
            state, gates = self.cell.step(from_inputs[time], from_hidden, state)
            outputs.append(state[0][None])
            if gates_seen is not None:
                gates_seen.append(gates)
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs), state

    def from_zeros(self, x: Floats) -> Floats:
        zeros = np.zeros((x.shape[1], self.size), np.float32)
        return self.run(self.weigh(x), (zeros,) * self.cell.states)[0]


class NumpyNetwork:
    workers = WORKERS

    def __init__(
        self,
        config: NetworkConfig,
        weights: Weights,
        cache: NeuralCache | None = None,
        trace: Trace | None = None,
    ) -> None:
        self.config, self.weights, self.cache, self.trace = config, weights, cache, trace
        self.layers = self._stack("layers")
        self.embed_and_weigh = TokenProducts(weights["embedding.weight"], self.layers[0].weigh)
        self.projection = weights.get("projection.weight")
        self.head_bias = weights["head.bias"][None]
        if config.voices:
            inputs, self.voice_features = np.hsplit(weights["voices.weight"], [config.embedding])
            self.voice_inputs = inputs @ self.layers[0].w

    def forward(self, tokens: Tokens, state: State, voice: int = 0) -> tuple[Floats, State]:
        """The features after each of the tokens (time, batch), and the state after the last."""
        x, next_layers = self.embed(tokens, voice), []
        for depth in range(self.config.layers):
            x, last = self.run_layer(depth, x, state)
            next_layers.append(last)
        return self.add_voice(x, voice), State(next_layers, state.encoded)

    def embed(self, tokens: Tokens, voice: int) -> Floats:
        """The first layer's W x + b, where x is the token's embedding plus the voice's."""
        x = self.embed_and_weigh(tokens)
        return x + self.voice_inputs[voice] if self.config.voices else x

    def run_layer(self, depth: int, x: Floats, state: State) -> tuple[Floats, CellState]:
        """A layer's output at each step, and its state after the last."""
        layer = self.layers[depth]
        gates_seen = self.trace.gates.setdefault(depth, []) if self.trace else None
        output, last = layer.run(layer.weigh(x) if depth else x, state.layers[depth], gates_seen)
        x = rms_norm(output + x if depth else output)
        if state.encoded:
            queries = linear(x, self.weights[f"queries.{depth}.weight"].T)
            context, attention = seq2seq.cross_attend(np, queries, state.encoded)
            x = rms_norm(x + context)
            if self.trace and layer is self.layers[-1]:
                self.trace.attention.append(attention[:, -1])
        return x, last

    def add_voice(self, x: Floats, voice: int) -> Floats:
        return x + self.voice_features[voice] if self.config.voices else x

    def logits(self, features: Floats) -> Floats:
        """(n, hidden) -> (n, vocab)"""
        logits = linear(self._project(features), self._head)
        logits += self.head_bias
        return logits

    def probabilities(self, features: Floats, targets: Tokens) -> Floats:
        """The softmax of each row's logits, at its target. (n, hidden), (n,) -> (n,)"""
        return self._target_softmax(self._project(features), targets)

    def initial_state(self, batch: int, inputs: tuple[Tokens, Tokens] | None) -> State:
        """`inputs` are the tokens (places, batch) and lengths that an encoder reads."""
        first, encoded = np.zeros((batch, self.config.hidden), np.float32), None
        if inputs:
            forwards, backwards = self._stack("encoder.forwards"), self._stack("encoder.backwards")
            layers = [
                (f.from_zeros, b.from_zeros) for f, b in zip(forwards, backwards, strict=True)
            ]
            x = self.weights["embedding.weight"][inputs[0]]
            encoded = seq2seq.encode(np, x, inputs[1], layers, rms_norm)
            first = seq2seq.first_state(np, encoded)
        return State([(first,) * layer.cell.states for layer in self.layers], encoded)

    def start(self, count: int, inputs: Sequence[Tokens] = ()) -> NetworkStreams:
        padded = (pad(inputs).T, np.array([*map(len, inputs)], np.int32)) if inputs else None
        entries = CacheEntries.empty(self.cache, count) if self.cache else None
        return NetworkStreams(
            self, self.initial_state(count, padded), entries, min(1, self.config.voices)
        )

    @cached_property
    def _head(self) -> Floats:
        return _transposed(self.weights["head.weight"])

    @cached_property
    def _target_softmax(self) -> TargetSoftmax:
        return TargetSoftmax(self.weights["head.weight"], self.weights["head.bias"])

    def _project(self, features: Floats) -> Floats:
        return features if self.projection is None else linear(features, self.projection.T)

    def _stack(self, name: str) -> list[Layer]:
        return [Layer(self.config, self.weights, f"{name}.{i}") for i in range(self.config.layers)]


@dataclass
class NetworkStreams:
    """Texts that a network is reading. `Streams` says what each method does."""

    network: NumpyNetwork
    state: State
    entries: CacheEntries | None
    voice: int

    def predict(self, tokens: Tokens) -> Floats:
        features, self.state = self.network.forward(tokens[None], self.state, self.voice)
        logits = self.network.logits(features[0])
        if not self.entries:
            return log_softmax(logits)
        probabilities = softmax(logits)
        share, votes = self.entries.mix_into_all(probabilities, features[0], tokens)
        if self.network.trace:
            self.network.trace.attention.append(share * votes)
        probabilities += SMALLEST
        return np.log(probabilities, out=probabilities)

    def score(self, tokens: Tokens, targets: Tokens) -> Floats:
        features, self.state = self.network.forward(tokens.T, self.state, self.voice)
        return self.score_features(features, tokens, targets)

    def score_features(self, features: Floats, tokens: Tokens, targets: Tokens) -> Floats:
        """The rest of `score`, given what the network's layers made of the tokens."""
        features = features.swapaxes(0, 1).reshape(targets.size, -1)
        probabilities = self.network.probabilities(features, targets.ravel())
        if self.entries:
            self.entries.mix_into_targets(probabilities, features, tokens, targets)
        return np.log(probabilities + SMALLEST).reshape(targets.shape)

    def select(self, rows: Rows) -> NetworkStreams:
        state = self.state.map(lambda array: array[rows])
        return replace(self, state=state, entries=self.entries and self.entries.select(rows))

    def join(self, others: Sequence[NetworkStreams]) -> NetworkStreams:
        state = self.state.join([other.state for other in others])
        entries = self.entries and self.entries.join([o.entries for o in others if o.entries])
        return replace(self, state=state, entries=entries)

    def snapshot(self) -> tuple[State, Any]:
        return self.state, self.entries and self.entries.snapshot()

    def restore(self, row: int, snapshot: tuple[State, Any], old_row: int) -> None:
        self.state = self.state.with_row(row, snapshot[0], old_row)
        if self.entries:
            self.entries.restore(row, snapshot[1], old_row)


def rms_norm(x: Floats) -> Floats:
    return x * (dot_rows(x, x) / x.shape[-1] + NORM_EPSILON) ** -0.5


def _transposed(matrix: Floats) -> Floats:
    """A copy, since a few rows are multiplied with it much faster than with a view."""
    return np.ascontiguousarray(matrix.T)
