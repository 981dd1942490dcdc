"""The network in torch, on its fused recurrent layers. Tensors are (time, batch, features)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textgen.models.config import NORM_EPSILON, SPELLED_VOCAB, TIED_SCALE, Config
from textgen.models.cpu_gru import CpuGru
from textgen.models.predictor import Floats, Rows, pad
from textgen.models.saved import Weights
from textgen.tokenizer.codec import Tokens

# One tensor a layer, (parts, batch, hidden): the hidden state, then an LSTM's cell state.
State = list[Tensor]

_LAYERS = {"lstm": nn.LSTM, "gru": CpuGru, "rnn": nn.RNN}


class Encoded(NamedTuple):
    """A pairs model's input, as the decoder sees it."""

    states: Tensor  # (batch, places, hidden)
    is_real: Tensor  # (batch, 1, places): false for padding


class Network(nn.Module):
    def __init__(self, config: Config, weights: Weights, device: torch.device) -> None:
        super().__init__()
        self.config, hidden, output = config, config.hidden, config.output
        self.embedding = nn.Embedding(config.vocab, config.embedding)
        self.layers = self._stack()
        self.projection = nn.Linear(hidden, output, False) if output != hidden else nn.Identity()
        self.head = nn.Linear(output, config.vocab)
        if config.mode == "pairs":
            self.encoder = nn.ModuleDict({"forwards": self._stack(), "backwards": self._stack()})
            self.queries = nn.ModuleList(nn.Linear(hidden, hidden, False) for _ in self.layers)
        self.to(device)
        self.load(weights)
        self.dropout, self._embedding_scale = 0.0, 1.0
        self.random: torch.Generator | None = None

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def tie(self) -> None:
        """Train one matrix as both the embedding and the head, which overfits less."""
        self.embedding.weight, self._embedding_scale = self.head.weight, TIED_SCALE

    def load(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(weights[name]) for name in self.state_dict()})

    def export(self) -> Weights:
        weights = {name: to_array(tensor) for name, tensor in self.state_dict().items()}
        weights["embedding.weight"] *= self._embedding_scale
        return weights

    def start(self, batch: int, encoded: Encoded | None = None) -> State:
        shape = (2 if self.config.arch == "lstm" else 1, batch, self.config.hidden)
        if encoded is None:
            return [torch.zeros(shape, device=self.device)] * len(self.layers)
        return [encoded.states[:, 0].tanh().expand(shape).contiguous()] * len(self.layers)

    def forward(
        self, tokens: Tensor, state: State, encoded: Encoded | None = None
    ) -> tuple[Tensor, State]:
        """The features after each token, and the state after the last."""
        x, next_state = self._embed(tokens), []
        for index, layer in enumerate(self.layers):
            output, last = self._run(layer, x, state[index])
            x = _norm(output + x if index else output)
            if encoded is not None:
                query = self.queries[index](x).transpose(0, 1).float()
                context = functional.scaled_dot_product_attention(
                    query, encoded.states, encoded.states, encoded.is_real
                )
                x = _norm(x + context.transpose(0, 1))
            x = self._drop_units(x)
            next_state.append(last)
        return x, next_state

    def encode(self, tokens: Tensor, lengths: Tensor) -> Encoded:
        places = torch.arange(len(tokens), device=tokens.device)[:, None]
        # Each column is reversed within its own length, so padding is read last both ways.
        mirror = ((lengths - 1 - places) % len(tokens))[..., None]
        x, zeros = self._embed(tokens), self.start(tokens.shape[1])[0]
        for index, (forwards, backwards) in enumerate(zip(*self.encoder.values(), strict=True)):
            ahead, _ = self._run(forwards, x, zeros)
            behind, _ = self._run(backwards, x.take_along_dim(mirror, 0), zeros)
            output = ahead + behind.take_along_dim(mirror, 0)
            x = self._drop_units(_norm(output + x if index else output))
        return Encoded(x.transpose(0, 1), (places < lengths).T[:, None])

    def logits(self, features: Tensor) -> Tensor:
        return self.head(self.projection(features))

    def _embed(self, tokens: Tensor) -> Tensor:
        return self._drop_units(self.embedding(tokens), self._embedding_scale)

    def _stack(self) -> nn.ModuleList:
        # Separate layers, since cuDNN's fastest kernel takes only one.
        config = self.config
        inputs = [config.embedding] + [config.hidden] * (config.layers - 1)
        return nn.ModuleList(_LAYERS[config.arch](size, config.hidden) for size in inputs)

    def _run(self, layer: nn.Module, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        is_lstm = isinstance(layer, nn.LSTM)
        arguments = (x, (state[:1], state[1:]) if is_lstm else state)
        if self.training and self.dropout:
            # Dropping weights regularises the state's path without leaving the fused layer.
            dropped = {"weight_hh_l0": self._drop(layer.get_parameter("weight_hh_l0"))}
            output, last = torch.func.functional_call(layer, dropped, arguments)
        else:
            output, last = layer(*arguments)
        return output.float(), (torch.cat(last) if is_lstm else last).detach().float()

    def _drop_units(self, x: Tensor, scale: float = 1.0) -> Tensor:
        # A few letters have no rows to memorise with, and noise on them only hinders.
        if self.training and self.dropout and self.config.vocab >= SPELLED_VOCAB:
            return self._drop(x, scale)
        return x if scale == 1 else x * scale

    def _drop(self, x: Tensor, scale: float = 1.0) -> Tensor:
        keep = 1 - self.dropout
        # A sequence keeps one mask through time.
        mask = x.new_empty(x.shape[-2:]).bernoulli_(keep, generator=self.random)
        return x * mask.mul_(scale / keep)


def _norm(x: Tensor) -> Tensor:
    return functional.rms_norm(x.float(), x.shape[-1:], eps=NORM_EPSILON)


def to_array(tensor: Tensor) -> Floats:
    return tensor.detach().to("cpu", copy=True).numpy()


class TorchNetwork:
    """The torch network where the predictor expects the NumPy one: for GPUs."""

    def __init__(self, network: Network) -> None:
        self._network = network.eval().requires_grad_(False)

    def start(self, count: int, inputs: Sequence[Tokens]) -> list[State]:
        """The layers' states, and what was encoded."""
        encoded = None
        if inputs:
            lengths = self._tensor(np.array([len(tokens) for tokens in inputs]))
            encoded = self._network.encode(self._tensor(pad(inputs).T), lengths)
        return [self._network.start(count, encoded), list(encoded or ())]

    def select(self, state: list[State], rows: Rows) -> list[State]:
        index = self._tensor(np.array(rows, np.int64))
        return [
            [layer[:, index].contiguous() for layer in state[0]],
            [part[index] for part in state[1]],
        ]

    def run(self, tokens: Tokens, state: list[State]) -> Floats:
        encoded = Encoded(*state[1]) if state[1] else None
        features, state[0] = self._network(self._tensor(tokens.T), state[0], encoded)
        return features.transpose(0, 1).contiguous().cpu().numpy()

    def logits(self, features: Floats) -> Floats:
        return self._network.logits(self._tensor(features)).cpu().numpy()

    def probabilities(self, features: Floats, targets: Tokens) -> Floats:
        every = self._network.logits(self._tensor(features)).softmax(-1)
        return every.gather(1, self._tensor(targets).long()[:, None])[:, 0].cpu().numpy()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._network.device)
