"""Before a run: a few real steps, which show whether a device works and how fast it is."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textgen.corpus.split import Corpus
from textgen.models.config import NetworkConfig
from textgen.observer import Observer
from textgen.options import DeviceName
from textgen.tokenizer.codec import Tokenizer
from textgen.training import distributed
from textgen.training.batches import make_batches
from textgen.training.budget import Clock
from textgen.training.dataset import encode_dataset
from textgen.training.devices import Device, check_memory, fastest, gpu_to_try
from textgen.training.initial import frequencies, random_weights
from textgen.training.plan import Machine, Plan, token_flops
from textgen.training.step import Learner

_MAX_STEPS = 6
_ENOUGH_SECONDS = 0.25
_BYTES_A_TOKEN = 5


class Setup(NamedTuple):
    device: Device
    config: NetworkConfig
    plan: Plan


@dataclass(frozen=True)
class Trial:
    name: DeviceName
    corpus: Corpus
    tokenizer: Tokenizer
    observer: Observer
    clock: Clock

    def set_up(
        self, plan_for: Callable[[Machine], tuple[NetworkConfig, Plan]], *, is_timed: bool
    ) -> Setup:
        """The device to train on, and the plan for it. A timed run is planned for its speed."""

        def planned(device: Device, machine: Machine) -> Setup:
            setup = Setup(device, *distributed.broadcast(plan_for(machine)))
            check_memory(*setup)
            return setup

        def attempt(device: Device) -> tuple[float, Setup]:
            setup = planned(device, guess := device.machine(distributed.world_size()))
            rate = self._tokens_a_second(*setup) if is_timed or gpu_to_try(self.name) else 0.0
            measured = replace(guess, flops=rate * token_flops(setup.config, setup.plan.negatives))
            return rate * setup.config.parameters, planned(device, measured) if is_timed else setup

        return fastest(self.name, attempt, self.observer)

    def _tokens_a_second(self, device: Device, config: NetworkConfig, plan: Plan) -> float:
        """In a few steps with random weights. The first is slow, and does not count."""
        config, random = replace(config, voices=0), np.random.default_rng(0)
        texts = self.corpus.texts(_MAX_STEPS * plan.step_tokens * _BYTES_A_TOKEN)
        dataset = encode_dataset(texts, self.tokenizer, config.mode, Observer())
        weights = random_weights(config, dataset.counts, plan.seed)
        learner = Learner(config, weights, plan, frequencies(dataset.counts), device)
        batches = make_batches(dataset, config.mode, device.place)
        epochs = (batches.epoch(plan.batch, plan.bptt, random) for _ in itertools.count())
        tokens, seconds = [], []
        for window in itertools.islice(itertools.chain.from_iterable(epochs), _MAX_STEPS):
            began, share = self.clock(), window.share(distributed.rank(), distributed.world_size())
            learner.step(batches.load(share), 1e-3).item()  # which waits for the device
            tokens.append(int(window.lengths.sum()))
            seconds.append(distributed.broadcast(self.clock() - began))
            if sum(seconds[1:]) > _ENOUGH_SECONDS:
                break
        return sum(tokens[1:]) / max(1e-6, sum(seconds[1:]))
