"""The network in torch, which is what trains. Tensors are (time, batch, features)."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from textgen.models import seq2seq
from textgen.models.cache import NeuralCache
from textgen.models.cells import CELLS
from textgen.models.config import NORM_EPSILON, SPELLED_VOCAB, TIED_SCALE, NetworkConfig, Weights
from textgen.models.cpu_gru import CpuGru
from textgen.models.numpy_network import NumpyNetwork
from textgen.models.predictor import Floats
from textgen.models.state import State
from textgen.tokenizer.codec import Tokens

_FASTER_LAYERS = {"GRU": CpuGru}
# Noise does more good before the layers, which can learn to see through it, than after them.
_INPUT_DROPOUT, _OUTPUT_DROPOUT = 2.0, 0.5


class TorchNetwork(nn.Module):
    def __init__(self, config: NetworkConfig, weights: Weights, device: torch.device) -> None:
        super().__init__()
        self.config, self.cell, self.device = config, CELLS[config.arch], device
        hidden, output = config.hidden, config.output
        with torch.random.fork_rng([]):  # layers draw weights of their own, which `load` replaces
            self.embedding = nn.Embedding(config.vocab, config.embedding)
            self.layers = self._stack()
            self.projection = (
                nn.Linear(hidden, output, False) if output != hidden else nn.Identity()
            )
            self.head = nn.Linear(output, config.vocab)
            if config.voices:
                self.voices = nn.Embedding(1 + config.voices, config.embedding + hidden)
            if config.mode.has_encoder:
                self.encoder = nn.ModuleDict(
                    {"forwards": self._stack(), "backwards": self._stack()}
                )
                self.queries = nn.ModuleList(nn.Linear(hidden, hidden, False) for _ in self.layers)
        self.to(device, torch.float32)
        self.dropout, self._is_tied = 0.0, False
        self.load(weights)
        for module in self.modules():
            # Given dropped weights, a layer would move all of its own at every step, for cuDNN.
            if isinstance(module, nn.RNNBase):
                module.flatten_parameters = lambda: None  # type: ignore[method-assign]
        self._is_frozen: Tensor | None = None
        self.random: torch.Generator | None = None

    def forward(
        self, tokens: Tensor, state: State, voices: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """The features after each of the tokens (time, batch), and the state after the last.

        `voices` says who speaks the token after each. A voice shifts the inputs and the features.
        """
        x, next_layers = self._embed(tokens), []
        if self.config.voices:
            to_inputs, to_features = self.voices(voices).tensor_split([self.config.embedding], -1)
            x = x + to_inputs
        for depth, layer in enumerate(self.layers):
            output, last = self._run(layer, x, state.layers[depth])
            x = rms_norm(output + x if depth else output)
            if state.encoded:
                context, _ = seq2seq.cross_attend(torch, self.queries[depth](x), state.encoded)
                x = rms_norm(x + context)
            x = self._drop_units(x, _OUTPUT_DROPOUT)
            next_layers.append(last)
        return x + to_features if self.config.voices else x, State(next_layers, state.encoded)

    def logits(self, features: Tensor) -> Tensor:
        return self.head(self.projection(features))

    def initial_state(self, batch: int, inputs: tuple[Tensor, Tensor] | None = None) -> State:
        """`inputs` are the tokens (places, batch) and lengths that an encoder reads."""
        first, encoded = self.head.bias.new_zeros(batch, self.config.hidden), None
        if inputs:
            stacks = (
                [partial(self._from_zeros, layer) for layer in stack.children()]
                for stack in self.encoder.values()
            )
            layers, x = list(zip(*stacks, strict=True)), self._embed(inputs[0])
            encoded = seq2seq.encode(
                torch,
                x,
                inputs[1],
                layers,
                lambda y: self._drop_units(rms_norm(y), _OUTPUT_DROPOUT),
            )
            first = seq2seq.first_state(torch, encoded)
        return State([(first,) * self.cell.states] * len(self.layers), encoded)

    @torch.no_grad()
    def tie(self, *, has_own_rows: bool) -> None:
        """Read each token as its row of the head, which overfits less.

        `embedding` then holds only what a token adds to that, which without own rows is nothing.
        """
        self._is_tied = True
        self.embedding.weight.sub_(TIED_SCALE * self.head.weight).requires_grad_(has_own_rows)
        if not has_own_rows:
            self.embedding.weight.zero_()

    def freeze_embeddings(self, is_frozen: NDArray[np.bool_]) -> None:
        """Let no gradient reach these tokens' rows through reading them."""
        self._is_frozen = torch.tensor(is_frozen, device=self.device)[:, None]

    def load(self, weights: Weights) -> None:
        tensors = {name: torch.tensor(weights[name]) for name in self.state_dict()}
        if self._is_tied:
            tensors["embedding.weight"] -= TIED_SCALE * tensors["head.weight"]
        self.load_state_dict(tensors)

    def export(self) -> Weights:
        weights = {name: to_array(tensor) for name, tensor in self.state_dict().items()}
        if self._is_tied:
            weights["embedding.weight"] += TIED_SCALE * weights["head.weight"]
        return weights

    def _stack(self) -> nn.ModuleList:
        # Separate layers, since cuDNN's fastest kernel takes only one.
        name, config = self.cell.torch_layer, self.config
        layer = _FASTER_LAYERS.get(name) or getattr(nn, name)
        inputs = [config.embedding] + [config.hidden] * (config.layers - 1)
        return nn.ModuleList(layer(size, config.hidden) for size in inputs)

    def _embed(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens)
        if self._is_tied:
            x = x.add(functional.embedding(tokens, self.head.weight), alpha=TIED_SCALE)
        if self._is_frozen is not None:
            x = x.where(~self._is_frozen[tokens], x.detach())
        return self._drop_units(x, _INPUT_DROPOUT)

    def _run(
        self, layer: nn.Module, x: Tensor, state: tuple[Tensor, ...]
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        parts, is_single = tuple(part[None] for part in state), len(state) == 1
        arguments = x, parts[0] if is_single else parts
        if self.training and self.dropout and self.config.vocab < SPELLED_VOCAB:
            # Dropping weights regularises the state's path without leaving the fused layer.
            dropped = {"weight_hh_l0": self._drop(layer.get_parameter("weight_hh_l0"))}
            output, last = torch.func.functional_call(layer, dropped, arguments)
        else:
            output, last = layer(*arguments)
        # Detaching the state is what truncates backpropagation through time.
        return output.float(), tuple(p[0].detach().float() for p in ([last] if is_single else last))

    def _from_zeros(self, layer: nn.Module, x: Tensor) -> Tensor:
        return self._run(layer, x, self.initial_state(x.shape[1]).layers[0])[0]

    def _drop_units(self, x: Tensor, times: float) -> Tensor:
        # A few letters have no rows to memorise with, and noise on them only hinders.
        if self.training and self.dropout and self.config.vocab >= SPELLED_VOCAB:
            return self._drop(x, times)
        return x

    def _drop(self, x: Tensor, times: float = 1.0) -> Tensor:
        """As if dropout were applied so many times over."""
        keep = (1 - self.dropout) ** times
        return x * torch.empty_like(x).uniform_(generator=self.random).lt_(keep).div_(keep)


def rms_norm(x: Tensor) -> Tensor:
    return functional.rms_norm(x.float(), x.shape[-1:], eps=NORM_EPSILON)


def to_array(tensor: Tensor) -> Floats:
    return tensor.detach().to("cpu", copy=True).numpy()


class GpuNetwork(NumpyNetwork):
    """Takes and gives NumPy arrays, but has a `TorchNetwork` do the arithmetic."""

    workers = 1

    def __init__(
        self,
        config: NetworkConfig,
        weights: Weights,
        cache: NeuralCache | None,
        device: torch.device,
    ) -> None:
        super().__init__(config, weights, cache)
        self._torch = TorchNetwork(config, weights, device).eval().requires_grad_(False)

    def forward(self, tokens: Tokens, state: State, voice: int = 0) -> tuple[Floats, State]:
        features, state = self._torch(
            self._send(tokens), state, self._send(np.full_like(tokens, voice))
        )
        return to_array(features), state

    def logits(self, features: Floats) -> Floats:
        return to_array(self._torch.logits(self._send(features)))

    def probabilities(self, features: Floats, targets: Tokens) -> Floats:
        every = self._torch.logits(self._send(features)).softmax(-1)
        return to_array(every.gather(1, self._send(targets).long()[:, None])[:, 0])

    def initial_state(self, batch: int, inputs: tuple[Tokens, Tokens] | None) -> State:
        sent = (self._send(inputs[0]), self._send(inputs[1])) if inputs else None
        return self._torch.initial_state(batch, sent)

    def _send(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._torch.device)
