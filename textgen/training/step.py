"""One step of training: forward, cross-entropy, backward, clip, update."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from textgen.models.config import NetworkConfig, Weights
from textgen.models.predictor import Floats
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork, to_array
from textgen.training import distributed
from textgen.training.batches import Batch
from textgen.training.cuda_graphs import CudaGraphs
from textgen.training.devices import Device
from textgen.training.loss import adversarial, surprisals
from textgen.training.optimizer import AdamW
from textgen.training.plan import Plan
from textgen.training.sampled_softmax import SampledSoftmax
from textgen.training.spelling import SharedSpelling

_MAX_GRADIENT_NORM = 1.0
# A token's rows get a useful gradient only now and then, so they take larger steps.
_EMBEDDING_RATE, _HEAD_RATE = 5.0, 2.0
# What a tied token adds to its row of the head is learned fast, and forgotten unless it recurs.
_OWN_ROW_RATE, _OWN_ROW_DECAY = 10.0, 4.0
_SPELLING_RATE = 0.6  # of an n-gram, against that of a row
_VOICE_RATE = 10.0  # a voice starts from nothing, in a network that is trained already


class Learner:
    """A network, its optimizer, and the state that it carries from one batch to the next."""

    def __init__(
        self,
        config: NetworkConfig,
        weights: Weights,
        plan: Plan,
        frequencies: Floats,
        device: Device,
    ) -> None:
        self.plan, self.device = plan, device
        self.network = TorchNetwork(config, weights, device.place)
        if plan.tied:
            self.network.tie(has_own_rows=plan.has_own_rows)
        self.network.dropout = plan.dropout
        self.network.random = self.random = torch.Generator(device.place)
        self.forward = distributed.data_parallel(self.network)
        is_sampled = plan.negatives and device.place.type == "cpu"
        self.sampled_softmax = (
            SampledSoftmax(self.network, frequencies, plan.negatives) if is_sampled else None
        )
        self._rates = _rates(self.network, plan)
        self.optimizer: Any = AdamW(self._rates)
        # In fp16, small gradients would round to zero unless the loss were scaled up first.
        is_fp16 = device.low_precision == torch.float16
        self.scaler = torch.GradScaler(device.place.type, init_scale=1024, enabled=is_fp16)
        self.state: State | None = None
        is_one_card = device.place.type == "cuda" and distributed.world_size() == 1
        self._graphs = CudaGraphs(self.random) if is_one_card else None

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        """Learn from one batch. Returns its summed loss, in nats."""
        self.optimizer.set_rate(lr_factor)
        update = partial(self._graphs.run, self._update) if self._graphs else self._update
        loss, self.state = update(batch, batch.carried(self.state))
        return loss

    def _update(self, batch: Batch, carried: State | None) -> tuple[Tensor, State]:
        network = self.network
        with self.device.autocast():
            state = carried or batch.fresh_state(network)
            features, state = self.forward(batch.tokens, state, batch.voices)
            outputs, targets = network.projection(batch.at_targets(features)), batch.targets
            if self.sampled_softmax:
                losses, reported = self.sampled_softmax(outputs, targets)
            else:
                losses = reported = surprisals(network.head(outputs), targets)
        if self.plan.perturbation:
            rows = network.head.weight[targets.clamp(min=0)]
            losses = adversarial(losses, outputs, rows, self.plan.perturbation)
        # A fixed divisor gives a token the same weight in a small batch as in a large one.
        mean_loss = losses.sum() * (distributed.world_size() / self.plan.step_tokens)
        self.scaler.scale(mean_loss).backward()
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return reported.detach().sum(), state

    @torch.no_grad()
    def share(self, spelling: SharedSpelling, lr_factor: float) -> None:
        """Move the tokens' rows by what their n-grams have learned."""
        for rows in self._rates.keys() & {self.network.embedding.weight, self.network.head.weight}:
            rate = lr_factor * _SPELLING_RATE * self._rates[rows][0]
            rows.sub_(spelling.direction(*self.optimizer.moments(rows)), alpha=rate)

    @torch.no_grad()
    def shift_bias(self, log_ratios: Floats) -> None:
        """Make each token likelier by its ratio, whatever comes before it."""
        self.network.head.bias.add_(torch.tensor(log_ratios, device=self.device.place))

    def seed_dropout(self, step: int) -> None:
        turn = step * distributed.world_size() + distributed.rank()
        self.random.manual_seed((self.plan.seed * 1_000_003 + turn) % 2**63)

    def restart_from(self, weights: Weights) -> None:
        self.network.load(weights)
        for tensor in self.optimizer.tensors().values():
            tensor.zero_()
        self.state = None

    def export(self) -> Weights:
        """All that `load` needs. Every process must call this."""
        tensors = {name: to_array(tensor) for name, tensor in self._tensors().items()}
        if self.state:
            own = [[to_array(part) for part in layer] for layer in self.state.layers]
            # (processes, layers, parts, rows, hidden)
            tensors["state"] = np.array(distributed.all_gather(own))
        return tensors

    def load(self, tensors: Weights) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(tensors[name]).view_as(tensor))
        # A run that is resumed on another number of processes has no state that fits.
        if len(states := tensors.get("state", ())) == distributed.world_size():
            own = torch.tensor(states[distributed.rank()], device=self.device.place)
            self.state = State([tuple(layer) for layer in own])

    def _tensors(self) -> dict[str, Tensor]:
        moments = {f"optimizer.{name}": t for name, t in self.optimizer.tensors().items()}
        return self.network.state_dict(prefix="network.") | moments


def _rates(network: TorchNetwork, plan: Plan) -> dict[Tensor, tuple[float, float]]:
    """Each parameter's learning rate and weight decay."""
    embedding, head = network.embedding.weight, network.head.weight
    own = 0.5 if plan.shares_spelling else 1.0  # a token's n-grams do the rest
    rates = {embedding: own * _EMBEDDING_RATE * plan.embedding_rate, head: own * _HEAD_RATE}
    decays = dict.fromkeys([embedding, head], plan.weight_decay)
    if plan.tied:
        rates[embedding] = own * _OWN_ROW_RATE
        decays[embedding] *= _OWN_ROW_DECAY
    if network.config.voices:
        rates[network.voices.weight] = _VOICE_RATE
    rest = plan.layer_decay * plan.weight_decay
    return {
        weight: (plan.lr * rates.get(weight, 1.0), decays.get(weight, rest * (weight.ndim == 2)))
        for weight in network.parameters()
        if weight.requires_grad
    }
