"""Where a network runs, in what precision, and whether a GPU is worth using."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
import torch

from textgen.errors import TextgenError, is_out_of_memory
from textgen.models.config import NetworkConfig
from textgen.observer import Observer
from textgen.options import DeviceName
from textgen.training import distributed
from textgen.training.plan import REFERENCE_FLOPS, Machine, Plan

_BEYOND_ANY_CPU = 3e11  # tokens a second, times parameters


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
        """A guess, for runs that must be repeatable. A timed run measures its speed instead."""
        if self.place.type != "cpu":
            return Machine(
                flops=processes * (2e12 if self.place.type == "cuda" else 4e11), is_gpu=True
            )
        cores = (min(torch.get_num_threads(), 8) * processes / 2) ** 0.7
        return Machine(
            flops=REFERENCE_FLOPS * cores * (3 if self.low_precision else 1), is_gpu=False
        )


def fastest[T](
    name: DeviceName, trial: Callable[[Device], tuple[float, T]], observer: Observer
) -> T:
    """What `trial` gives for the device to use. It does some real work, and gives its speed too.

    Devices may be given networks of different sizes, so speed is tokens a second times parameters.
    torch reports any GPU that it can count, even one that is too old, or virtual, or slow.
    """
    if (gpu := gpu_to_try(name)) is None:
        if name == "auto" and (advice := _missing_cuda()):
            observer.remark(f"Using the CPU. {advice}")
        return trial(open_device(name))[1]
    try:
        gpu_speed, on_gpu = trial(open_device(gpu))
    except Exception as error:  # a fault that is not the device's comes again on the CPU
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        observer.remark(f"Using the CPU, since the {gpu} device failed: {cause}.")
        return trial(open_device("cpu"))[1]
    if gpu_speed < _BEYOND_ANY_CPU:
        with suppress(TextgenError):  # the job may fit only on the GPU
            cpu_speed, on_cpu = trial(open_device("cpu"))
            if cpu_speed > gpu_speed:
                observer.remark(f"Using the CPU, which is faster at this than the {gpu} device.")
                return on_cpu
    return on_gpu


def gpu_to_try(name: DeviceName) -> DeviceName | None:
    """The GPU that must first prove itself. Several processes cannot fall back together."""
    return _present_gpu() if name == "auto" and distributed.world_size() == 1 else None


def open_device(name: DeviceName) -> Device:
    if name == "auto":
        name = _present_gpu() or "cpu"
    if name == "cpu":
        # bf16 crashes nn.LSTM where oneDNN lacks it, and is slow where oneDNN only emulates it.
        has_bf16 = (
            torch.backends.mkldnn.is_available()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
            and torch.cpu._is_avx512_bf16_supported()
        )
        return Device(torch.device("cpu"), torch.bfloat16 if has_bf16 else None)
    if name != _present_gpu():
        message = f"torch finds no {name} device here; use --device cpu. {_missing_cuda()}"
        raise TextgenError(message.rstrip())
    if distributed.world_size() > 1:
        _take_own_card(name)
    if name == "mps":
        return Device(torch.device("mps"), None)
    # cuDNN's recurrent layers run in fp16 under autocast, whatever is asked for.
    return Device(torch.device("cuda", torch.cuda.current_device()), torch.float16)


def _present_gpu() -> DeviceName | None:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def _missing_cuda() -> str:
    if torch.backends.cuda.is_built() or not shutil.which("nvidia-smi"):
        return ""
    return "There is an NVIDIA card, but this torch has no CUDA; pytorch.org has a build with it."


def _take_own_card(name: DeviceName) -> None:
    if name == "mps":
        raise TextgenError("Processes cannot share MPS; leave out torchrun, or add --device cpu.")
    processes, cards = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if processes > cards:
        raise TextgenError(
            f"Each of the {processes} processes needs a card of its own, and there are only "
            f"{cards}; give torchrun --nproc-per-node {cards}."
        )
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % cards)


def check_memory(device: Device, config: NetworkConfig, plan: Plan) -> None:
    """Refuse a run that cannot fit, before the system starts swapping or kills it."""
    # Weights, gradients, two moments, the best so far, a copy to evaluate, and a checkpoint.
    weights = 4 * 12 * config.parameters
    is_padded = device.place.type != "cpu" and config.mode.is_items
    # A script's batch is counted in tokens, which padding can double in both directions.
    padded = 4 * plan.step_tokens if config.voices else plan.batch * plan.bptt
    places = padded if is_padded else plan.step_tokens
    activations = 4 * places * (24 * config.hidden * config.layers)
    outputs = 4 * 3 * places * (0 if plan.negatives else config.vocab)
    if device.place.type == "cuda":
        torch.cuda.empty_cache()  # or what a trial has used would count as taken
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
