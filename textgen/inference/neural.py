"""A network and its attention, behind the predictor interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from textgen.inference.numpy_network import Trace
from textgen.inference.pointer import Memory, Pointer, mix, tally, votes
from textgen.inference.predictor import Floats, Rows
from textgen.tokenizer.codec import Tokens

_SMALLEST = 1e-37  # float32 would round less to zero, and no token is impossible


class Network(Protocol):
    """The NumPy network or the torch one. Each has its own kind of state."""

    def start(self, count: int, inputs: Sequence[Tokens]) -> Any: ...
    def select(self, state: Any, rows: Rows) -> Any: ...
    def run(self, tokens: Tokens, state: Any) -> Floats: ...
    def probabilities(self, features: Floats) -> Floats: ...


@dataclass(frozen=True)
class NeuralPredictor:
    network: Network
    pointer: Pointer | None
    trace: Trace | None = None

    def start(self, count: int, inputs: Sequence[Tokens] = ()) -> "NeuralStreams":
        key = self.pointer.projection.shape[1] if self.pointer else 0
        memory = Memory(np.zeros((count, 0, key), np.float32), np.zeros((count, 0), np.int32))
        return NeuralStreams(self, self.network.start(count, inputs), memory)


@dataclass
class NeuralStreams:
    predictor: NeuralPredictor
    state: Any
    memory: Memory

    def predict(self, tokens: Tokens) -> Floats:
        network, tokens = self.predictor.network, tokens[:, None]
        features = network.run(tokens, self.state)
        probabilities = network.probabilities(features[:, 0])  # (n, vocab)
        if pointer := self.predictor.pointer:
            keys = pointer.keys(features)
            seen, followers = self.memory.add(keys, tokens)
            weights = votes(keys, seen)[:, 0]  # (n, places)
            total = weights.sum(-1, keepdims=True)
            share = pointer.share(keys, total)
            # This is `mix` done in place: the vote touches few tokens.
            weights *= share / (total + _SMALLEST)
            probabilities *= 1 - share
            if len(tokens) > 1:
                followers = followers + np.arange(len(tokens))[:, None] * probabilities.shape[1]
            np.add.at(probabilities.reshape(-1), followers.ravel(), weights.ravel())
            if self.predictor.trace:
                self.predictor.trace.attention.append(weights[:, None])
        probabilities += _SMALLEST
        return np.log(probabilities, out=probabilities)

    def score(self, tokens: Tokens, targets: Tokens) -> Floats:
        network = self.predictor.network
        features = network.run(tokens, self.state)
        chosen = np.take_along_axis(network.probabilities(features), targets[..., None], -1)[..., 0]
        if pointer := self.predictor.pointer:
            keys = pointer.keys(features)
            seen, followers = self.memory.add(keys, tokens)
            vote, total = tally(votes(keys, seen), followers, targets)
            chosen = mix(chosen, vote, pointer.share(keys, total))
        return np.log(chosen + _SMALLEST)

    def select(self, rows: Rows) -> "NeuralStreams":
        state = self.predictor.network.select(self.state, rows)
        return NeuralStreams(self.predictor, state, self.memory.select(rows))
