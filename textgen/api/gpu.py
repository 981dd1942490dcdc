"""Whether a job is worth the seconds that importing torch and looking for a GPU take."""

import itertools
from collections.abc import Iterator

from textgen.models.config import NetworkConfig
from textgen.models.predictor import Predictor
from textgen.models.saved import SavedModel
from textgen.options import DeviceName

# Characters times parameters that NumPy gets through in about ten seconds.
_LONG_JOB = 1e12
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
    model: SavedModel, device: DeviceName, is_long: bool, use_cache: bool
) -> Predictor | None:
    """The model on a GPU, or None where NumPy finishes first."""
    if device == "cpu" or (device == "auto" and not is_long):
        return None
    config = model.network_config(f"--device {device}")
    from textgen.models.torch_network import GpuNetwork
    from textgen.training.devices import choose_device

    if (place := choose_device(device).place).type == "cpu":
        return None
    return GpuNetwork(config, model.weights, model.cache() if use_cache else None, place)
