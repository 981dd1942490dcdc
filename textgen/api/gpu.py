"""Whether a job is worth the seconds that importing torch and looking for a GPU take."""

import itertools
import shutil
import sys
import time
from collections.abc import Iterator

import numpy as np

from textgen.models.config import NetworkConfig
from textgen.models.predictor import Predictor, score_in_parts
from textgen.models.saved import SavedModel
from textgen.observer import Observer
from textgen.options import DeviceName
from textgen.tokenizer.codec import BYTES
lazy from textgen.models.torch_network import GpuNetwork
lazy from textgen.training.devices import Device, fastest, gpu_to_try

# Characters times parameters that NumPy gets through in about ten seconds.
_LONG_JOB = 3e12
_MAX_LOOK_AHEAD = 2_000_000  # characters


def look_ahead(model: SavedModel, texts: Iterator[str]) -> tuple[bool, Iterator[str]]:
    """Whether scoring `texts` is a long job, and the same texts."""
    seen, room = [], min(_MAX_LOOK_AHEAD, _LONG_JOB / model.parameters)
    for text in texts:
        seen.append(text)
        if (room := room - len(text)) < 0:
            break
    return room < 0 and isinstance(model.config, NetworkConfig), itertools.chain(seen, texts)


def gpu_network(
    model: SavedModel, device: DeviceName, is_long: bool, use_cache: bool, observer: Observer
) -> Predictor | None:
    """The model on a GPU, or None where NumPy finishes first."""
    if device == "cpu" or (device == "auto" and not (is_long and _may_have_gpu())):
        return None
    config, cache = model.network_config(f"--device {device}"), model.cache() if use_cache else None

    def attempt(on: Device) -> tuple[float, Predictor | None]:
        gpu = None if on.place.type == "cpu" else GpuNetwork(config, model.weights, cache, on.place)
        if not gpu_to_try(device):
            return 0, gpu
        return _speed(gpu or model.predictor(use_cache=use_cache), model), gpu

    return fastest(device, attempt, observer)


def _may_have_gpu() -> bool:
    """Without asking torch: every Mac may, and a card's driver brings one of these programs."""
    return sys.platform == "darwin" or any(map(shutil.which, ("nvidia-smi", "rocm-smi")))


def _speed(predictor: Predictor, model: SavedModel) -> float:
    """Real batches differ in shape, which costs some GPUs dearly."""
    random, seconds = np.random.default_rng(0), []
    for rows in (32, 31, 30):
        began, tokens = time.monotonic(), random.integers(BYTES, size=(rows, 17), dtype=np.int32)
        inputs = [*tokens] * model.config.mode.has_encoder
        score_in_parts(predictor.start(rows, inputs), tokens)
        seconds.append(time.monotonic() - began)
    return (31 + 30) * 16 * model.parameters / max(1e-6, sum(seconds[1:]))
