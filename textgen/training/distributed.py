"""The processes that train together under torchrun. Alone, every method does the obvious."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from textgen.errors import TextgenError

if TYPE_CHECKING:
    from torch import nn

T = TypeVar("T")


def process_rank() -> int:
    return int(os.environ.get("RANK", 0)) if _process_count() > 1 else 0


def _process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader evaluates, decides, shows and writes."""
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every process's value. It travels between the CPUs, so no GPU is kept waiting."""
        if self.size == 1:
            return [value]
        from torch import distributed

        values: list[Any] = [None] * self.size
        distributed.all_gather_object(values, value)
        return values

    def leaders(self, value: T) -> T:
        return self.gather(value if self.leads else None)[0]  # type: ignore[return-value]

    def synchronise(self, module: "nn.Module") -> "nn.Module":
        """`module`, averaging its gradients over the team."""
        if self.size == 1:
            return module
        from torch import distributed, nn

        is_cuda = next(module.parameters()).is_cuda
        group = distributed.new_group(backend="nccl") if is_cuda else None
        return nn.parallel.DistributedDataParallel(module, process_group=group)


@contextmanager
def join_team() -> Iterator[Team]:
    if _process_count() == 1:
        yield Team()
        return
    from torch import distributed

    distributed.init_process_group("gloo")
    try:
        yield Team(process_rank(), _process_count())
    except RuntimeError as error:
        if "connection" not in str(error).lower():
            raise
        raise TextgenError(
            "Another process of this run has stopped; go on with --resume."
        ) from error
    finally:
        distributed.destroy_process_group()
