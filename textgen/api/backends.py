"""Whether a job is worth the seconds that importing torch and looking for a GPU take."""

import itertools
from collections.abc import Iterator

from textgen.choices import DeviceName, check_choice
from textgen.errors import UsageError
from textgen.models.predictor import Predictor
from textgen.models.saved import SavedModel
from textgen.training.torch_import import import_torch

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
    return room < 0, itertools.chain(seen, texts)


def choose_network(
    model: SavedModel, device: DeviceName, is_long: bool, use_cache: bool
) -> Predictor | None:
    """The torch network on a GPU, or None where NumPy finishes first."""
    check_choice("device", device, DeviceName)
    needs_torch = device in ("cuda", "mps")
    if model.config.arch == "ngram":
        if needs_torch:
            raise UsageError(f"An n-gram model runs on the CPU; leave out --device {device}.")
        return None
    if not needs_torch and (device == "cpu" or not is_long):
        return None
    import_torch()
    from textgen.models import torch_network as network
    from textgen.training import devices

    where = devices.choose_device(device).place
    if where.type == "cpu":
        return None
    return network.GpuNetwork(
        model.config, model.weights, model.cache() if use_cache else None, where
    )
