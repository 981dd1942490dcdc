"""A network and its attention, behind the predictor interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from textgen.models.cache import SMALLEST, Pointer, mix, tally
from textgen.models.memory import Memory
from textgen.models.numpy_network import Trace
from textgen.models.predictor import Floats, Rows
from textgen.models.repeats import Echoes
from textgen.models.row_math import exponentiate, max_rows, sum_rows
from textgen.tokenizer.codec import Tokens

_FLOOR = np.array(SMALLEST, np.float32)


class Network(Protocol):
    """The NumPy network or the torch one. Each has its own kind of state."""

    def start(self, count: int, inputs: Sequence[Tokens]) -> Any: ...
    def select(self, state: Any, rows: Rows) -> Any: ...
    def run(self, tokens: Tokens, state: Any) -> Floats: ...
    def logits(self, features: Floats) -> Floats: ...
    def probabilities(self, features: Floats, targets: Tokens) -> Floats: ...


@dataclass(frozen=True)
class NeuralPredictor:
    network: Network
    pointer: Pointer | None
    echoes: Echoes
    trace: Trace | None = None

    def start(self, count: int, inputs: Sequence[Tokens] = ()) -> "NeuralStreams":
        key = self.pointer.projection.shape[1] if self.pointer else 0
        memory = Memory.empty(self.echoes, count, key)
        return NeuralStreams(self, self.network.start(count, inputs), memory)


@dataclass
class NeuralStreams:
    predictor: NeuralPredictor
    state: Any
    memory: Memory

    def predict(self, tokens: Tokens) -> Floats:
        network, pointer, tokens = self.predictor.network, self.predictor.pointer, tokens[:, None]
        features = network.run(tokens, self.state)[:, 0]
        logits = network.logits(features)  # (n, vocab)
        if not pointer:
            logits -= max_rows(logits)
            logits -= np.log(sum_rows(np.exp(logits)))
            return logits
        keys = pointer.keys(features)
        weights, followers = self.memory.attend(keys[:, None], tokens)
        weights = weights[:, 0]  # (n, places)
        total = sum_rows(weights)
        share = pointer.share(keys, total)
        # This is `mix` done in place: the vote touches few tokens.
        probabilities = logits
        probabilities *= (1 - share) / exponentiate(logits)
        weights *= share / (total + SMALLEST)
        if len(tokens) > 1:
            followers = followers + np.arange(len(tokens))[:, None] * probabilities.shape[1]
        np.add.at(probabilities.ravel(), followers.ravel(), weights.ravel())
        if self.predictor.trace:
            self.predictor.trace.attention.append(weights[:, None])
        probabilities += _FLOOR
        return np.log(probabilities, out=probabilities)

    def score(self, tokens: Tokens, targets: Tokens) -> Floats:
        network = self.predictor.network
        features = network.run(tokens, self.state)
        chosen = network.probabilities(features.reshape(targets.size, -1), targets.ravel())
        chosen = chosen.reshape(targets.shape)
        if pointer := self.predictor.pointer:
            keys = pointer.keys(features)
            vote, total = tally(*self.memory.attend(keys, tokens), targets)
            chosen = mix(chosen, vote, pointer.share(keys, total[..., None])[..., 0])
        return np.log(chosen + SMALLEST)

    def select(self, rows: Rows) -> "NeuralStreams":
        state = self.predictor.network.select(self.state, rows)
        return NeuralStreams(self.predictor, state, self.memory.select(rows))
