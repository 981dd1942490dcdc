"""One step of training: forward, cross-entropy, backward, clip, update."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textgen.models.config import Weights
from textgen.models.predictor import Floats
from textgen.models.saved import SavedModel
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork, to_array
from textgen.training import distributed
from textgen.training.batches import Batch
from textgen.training.devices import Device
from textgen.training.optimizer import Optimizer
from textgen.training.plan import Plan
from textgen.training.sampled_softmax import SampledSoftmax


class Learner:
    """A network, its optimizer, and the state that it carries from one batch to the next."""

    def __init__(self, model: SavedModel, plan: Plan, frequencies: Floats, device: Device) -> None:
        self.plan, self.device = plan, device
        self.network = TorchNetwork(model.network_config(), model.weights, device.place)
        if plan.tied:
            self.network.tie()
        self.network.dropout = plan.dropout
        self.network.random = self.random = torch.Generator(device.place)
        self.forward = distributed.data_parallel(self.network)
        is_sampled = plan.sampled_softmax and device.place.type == "cpu"
        self.sampled_softmax = SampledSoftmax(self.network, frequencies) if is_sampled else None
        self.optimizer = Optimizer(
            self.network,
            scales_loss=device.low_precision == torch.float16,
            head_rate=plan.head_rate,
        )
        self.state: State | None = None

    def step(self, batch: Batch, lr_factor: float) -> Tensor:
        """Learn from one batch. Returns its summed loss, in nats."""
        with self.device.autocast():
            state = batch.first_state(self.network, self.state)
            features, self.state = self.forward(batch.tokens, state)
            features = batch.at_targets(features)
            if self.sampled_softmax:
                loss, full_loss = self.sampled_softmax(features, batch.targets)
            else:
                logits = self.network.logits(features).float()
                loss = full_loss = functional.cross_entropy(logits, batch.targets, reduction="sum")
        # A fixed divisor gives a token the same weight in a small batch as in a large one.
        mean_loss = loss * (distributed.world_size() / self.plan.step_tokens)
        self.optimizer.step(mean_loss, self.plan.lr * lr_factor, self.plan.weight_decay * lr_factor)
        return full_loss.detach()

    def restart_from(self, weights: Weights) -> None:
        self.network.load(weights)
        self.optimizer.forget()
        self.state = None

    def export(self) -> Weights:
        """All that `load` needs. Every process must call this."""
        tensors = {f"network.{name}": array for name, array in self.network.export().items()}
        tensors |= {f"optimizer.{name}": to_array(t) for name, t in self.optimizer.state.items()}
        if self.state:
            own = [[to_array(part) for part in layer] for layer in self.state.layers]
            # (processes, layers, parts, rows, hidden)
            tensors["state"] = np.array(distributed.all_gather(own))
        return tensors

    def load(self, tensors: Weights) -> None:
        self.network.load({name.removeprefix("network."): a for name, a in tensors.items()})
        for name, tensor in self.optimizer.state.items():
            tensor.copy_(torch.tensor(tensors[f"optimizer.{name}"]).view_as(tensor))
        # A run that is resumed on another number of processes has no state that fits.
        if len(states := tensors.get("state", ())) == distributed.world_size():
            own = torch.tensor(states[distributed.rank()], device=self.device.place)
            self.state = State([tuple(layer) for layer in own])
