"""Training in several processes under torchrun. In a single one, each function does the obvious."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from torch import distributed, nn

from textgen.errors import TextgenError


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if world_size() > 1 else 0


def is_main() -> bool:
    """The main process decides, shows and writes."""
    return rank() == 0


def all_gather[T](value: T) -> list[T]:
    """Every process's value. It travels between the CPUs, so no GPU is kept waiting."""
    if (size := world_size()) == 1:
        return [value]
    values: list[Any] = [None] * size
    distributed.all_gather_object(values, value)
    return values


def broadcast[T](value: T) -> T:
    """The main process's value."""
    return all_gather(value if is_main() else None)[0]  # type: ignore[return-value]


def data_parallel(module: nn.Module) -> nn.Module:
    """`module`, averaging its gradients over the processes."""
    if world_size() == 1:
        return module
    group = distributed.new_group(backend="nccl") if next(module.parameters()).is_cuda else None
    return nn.parallel.DistributedDataParallel(module, process_group=group)


@contextmanager
def process_group() -> Iterator[None]:
    if world_size() == 1:
        yield
        return
    # A group's threads can abort a process as it exits, so nothing may keep the group alive.
    # This module would, as a default argument, if it were first imported later on.
    import torch.distributed.nn  # noqa: F401

    distributed.init_process_group("gloo")
    try:
        yield
    except RuntimeError as error:
        if "connection" not in str(error).lower():
            raise
        raise TextgenError(
            "Another process of this run has stopped; go on with --resume."
        ) from error
    finally:
        gc.collect()  # and so would the network
        distributed.destroy_process_group()
