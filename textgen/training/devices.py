"""Where a network runs, in what precision, and how fast that is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import torch

from textgen.errors import TextgenError, is_out_of_memory
from textgen.models.config import NetworkConfig
from textgen.options import DeviceName
from textgen.training.plan import REFERENCE_FLOPS, Machine, Plan


@dataclass(frozen=True)
class Device:
    place: torch.device
    low_precision: torch.dtype | None

    def __str__(self) -> str:
        precision = str(self.low_precision or "float32").removeprefix("torch.")
        return f"{self.place.type}, {precision}"

    def autocast(self) -> torch.autocast:
        kind = self.place.type if self.low_precision else "cpu"
        return torch.autocast(kind, self.low_precision, enabled=self.low_precision is not None)

    def machine(self, processes: int) -> Machine:
        """A rough figure will do, since a timed schedule follows the clock. A measured one would
        make the plan differ from run to run."""
        if self.place.type != "cpu":
            return Machine(
                flops=processes * (2e12 if self.place.type == "cuda" else 4e11), is_gpu=True
            )
        cores = (min(torch.get_num_threads(), 8) * processes / 2) ** 0.7
        return Machine(
            flops=REFERENCE_FLOPS * cores * (3 if self.low_precision else 1), is_gpu=False
        )


def choose_device(name: DeviceName) -> Device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        name = "cuda" if present["cuda"] else "mps" if present["mps"] else "cpu"
    if name == "cpu":
        # bf16 crashes nn.LSTM where oneDNN lacks it, and is slow where oneDNN only emulates it.
        has_bf16 = (
            torch.backends.mkldnn.is_available()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
            and torch.cpu._is_avx512_bf16_supported()
        )
        return Device(torch.device("cpu"), torch.bfloat16 if has_bf16 else None)
    if not present[name]:
        raise TextgenError(f"torch finds no {name} device here; use --device cpu.")
    if name == "mps":
        return Device(torch.device("mps"), None)
    if "LOCAL_RANK" in os.environ:  # under torchrun, each process has a card of its own
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    index = torch.cuda.current_device()
    # cuDNN's recurrent layers run in fp16 under autocast, whatever is asked for.
    return Device(torch.device("cuda", index), torch.float16)


def check_memory(config: NetworkConfig, plan: Plan, device: Device) -> None:
    """Refuse a run that cannot fit, before the system starts swapping or kills it."""
    # Weights, gradients, two moments, the best so far, a copy to evaluate, and a checkpoint.
    weights = 4 * 12 * config.parameters
    activations = 4 * plan.step_tokens * (24 * config.hidden * config.layers)
    outputs = 4 * 3 * plan.step_tokens * (0 if plan.negatives else config.vocab)
    if device.place.type == "cuda":
        room = torch.cuda.mem_get_info(device.place)[0]
    else:
        room = psutil.virtual_memory().available
    if (needed := weights + activations + outputs) > room:
        raise _too_large(f"needs about {needed / 1e9:,.1f} GB and {room / 1e9:,.1f} GB are free")


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise _too_large("ran out of memory") from error


def _too_large(problem: str) -> TextgenError:
    return TextgenError(f"Training {problem}; lower --batch, --bptt, --hidden or --layers.")
