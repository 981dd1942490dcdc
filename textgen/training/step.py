"""A network, its optimizer and its place in the data: all that one step of training needs."""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np
import torch

from textgen.models.config import Weights
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork, to_array
from textgen.training.batches import Batches, Window
from textgen.training.checkpoint import Run
from textgen.training.dataset import Dataset
from textgen.training.devices import Device
from textgen.training.distributed import Team
from textgen.training.initial import frequencies
from textgen.training.optimizer import Optimizer
from textgen.training.sampled_softmax import Objective

_WARM_UP_STEPS = 15
_DECAY_SHARE = 0.7
SETBACK_FACTOR = 0.3  # of the rate, after each divergence

# Dropped recurrent weights are a new tensor each step, so cuDNN has to copy them in any case.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


def rate_factor(step: int, progress: float) -> float:
    """A short warm-up, a plateau, and a straight line down to nearly nothing."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, (1 - progress) / _DECAY_SHARE + 0.01)


class Learner:
    def __init__(self, run: Run, dataset: Dataset, device: Device, team: Team) -> None:
        self._plan, self._position = run.job.plan, run.position
        self._device, self._team = device, team
        config = run.best.config
        self.network = TorchNetwork(config, run.best.weights, device.place)
        if self._plan.tied:
            self.network.tie()
        self.network.dropout = self._plan.dropout
        self.network.random = self._random = torch.Generator(device.place)
        self._optimizer = Optimizer(
            self.network,
            scales_loss=device.low_precision == torch.float16,
            head_rate=self._plan.head_rate,
        )
        self._batches = Batches(dataset, config.mode, device.place)
        self._state: State | None = None
        if run.tensors:
            self._restore(run.tensors)
        is_sampled = self._plan.sampled_softmax and device.place.type == "cpu"
        objective = Objective(self.network, frequencies(dataset.counts) if is_sampled else None)
        self._objective = team.synchronise(objective)
        self._windows = self._windows_from_here()
        self._loss, self._predicted = torch.zeros((), device=device.place), 0

    def step(self) -> None:
        plan, position, team = self._plan, self._position, self._team
        batch = self._batches.load(next(self._windows).share(team.rank, team.size))
        self._random.manual_seed(
            (plan.seed * 1_000_003 + position.step * team.size + team.rank) % 2**63
        )
        with self._device.autocast():
            loss, estimate, self._state = self._objective(batch, self._state)
        factor = rate_factor(position.step, position.progress) * SETBACK_FACTOR**position.setbacks
        # A fixed divisor gives a token the same weight in a small batch as in a large one.
        mean = loss * (team.size / plan.step_tokens)
        self._optimizer.step(mean, plan.lr * factor, plan.weight_decay * factor)
        self._loss += estimate
        self._predicted += len(batch.targets)
        position.step += 1

    def take_loss(self) -> float | None:
        """The team's mean loss for each token since the last call. This waits for the device."""
        losses, counts = zip(*self._team.gather((self._loss.item(), self._predicted)), strict=True)
        self._loss.zero_()
        self._predicted = 0
        return sum(losses) / sum(counts) if sum(counts) else None

    def go_back_to(self, weights: Weights) -> None:
        self.network.load(weights)
        self._optimizer.forget()
        self._state = None

    def tensors(self) -> Weights:
        """All that `_restore` needs. Every process must call this."""
        tensors = {f"network.{name}": array for name, array in self.network.export().items()}
        tensors |= {f"optimizer.{name}": to_array(t) for name, t in self._optimizer.state.items()}
        if self._state:
            states = self._team.gather(
                np.array([[*map(to_array, layer)] for layer in self._state.layers])
            )
            tensors["state"] = np.stack(states)  # (processes, layers, parts, rows, hidden)
        return tensors

    def _restore(self, tensors: Weights) -> None:
        self.network.load({name.removeprefix("network."): a for name, a in tensors.items()})
        for name, tensor in self._optimizer.state.items():
            tensor.copy_(torch.tensor(tensors[f"optimizer.{name}"]).view_as(tensor))
        if len(states := tensors.get("state", ())) == self._team.size:
            self._state = State(
                [*map(tuple, torch.tensor(states[self._team.rank], device=self._device.place))]
            )

    def _windows_from_here(self) -> Iterator[Window]:
        plan, position = self._plan, self._position
        while True:
            random = np.random.default_rng([plan.seed, position.epoch])
            windows = self._batches.epoch(plan.batch, plan.bptt, random)
            for window in itertools.islice(windows, position.batch, None):
                position.batch += 1
                yield window
            position.epoch += 1
            position.batch = 0
