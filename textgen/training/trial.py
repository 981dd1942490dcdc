"""Before a run: a few real steps, which show whether a device works and how fast it is."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textgen.corpus.split import Corpus
from textgen.errors import TextgenError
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

_MAX_STEPS = 5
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
            speed = rate * setup.config.parameters
            if is_timed:
                flops = rate * token_flops(setup.config, setup.plan.negatives)
                with suppress(TextgenError):  # if a larger plan does not fit, the first one stands
                    setup = planned(device, replace(guess, flops=flops))
            return speed, setup

        return fastest(self.name, attempt, self.observer)

    def _tokens_a_second(self, device: Device, config: NetworkConfig, plan: Plan) -> float:
        """In a few steps with random weights."""
        config, random = replace(config, voices=0), np.random.default_rng(0)
        texts = self.corpus.texts(_MAX_STEPS * plan.step_tokens * _BYTES_A_TOKEN)
        dataset = encode_dataset(texts, self.tokenizer, config.mode, Observer())
        weights = random_weights(config, dataset.counts, plan.seed)
        learner = Learner(config, weights, plan, frequencies(dataset.counts), device)
        batches = make_batches(dataset, config.mode, device.place)
        windows = (
            w for _ in itertools.count() for w in batches.epoch(plan.batch, plan.bptt, random)
        )
        tokens, seconds = 0, 0.0
        for step, window in enumerate(itertools.islice(windows, _MAX_STEPS)):
            share = window.share(distributed.rank(), distributed.world_size())
            if step == 0 or device.place.type != "cpu":  # a GPU is slow on each new shape
                learner.step(batches.load(share), 0).item()
            began = self.clock()
            # Reading the loss waits for the device.
            if not math.isfinite(learner.step(batches.load(share), 0).item()):
                raise TextgenError(f"The {device} arithmetic gives no numbers; try --device cpu.")
            tokens += int(window.lengths.sum())
            if (seconds := seconds + distributed.broadcast(self.clock() - began)) > _ENOUGH_SECONDS:
                break
        return tokens / max(1e-6, seconds)
