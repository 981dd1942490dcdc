"""Replaying a step on an NVIDIA card.

A step is hundreds of small kernels, which Python launches more slowly than the card runs them. A
CUDA graph records the launches once, with the addresses of their tensors, and repeats them all.
"""

import gc
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only


class CudaGraphs:
    """One graph for each shape of the arguments."""

    def __init__(self, random: torch.Generator) -> None:
        gc.collect()  # an earlier run's graphs must not be freed in the middle of a recording
        self._random, self._stream = random, torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()  # one runs at a time, so they share memory
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, Any, Any]] = {}

    def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`. Only tensors may change what it does, and it may read none."""
        leaves = tree_leaves(arguments)
        shapes = tuple(leaf.shape if isinstance(leaf, Tensor) else None for leaf in leaves)
        if shapes not in self._graphs:
            return self._run_and_record(function, _copied(arguments), shapes)
        graph, inputs, outputs = self._graphs[shapes]
        for recorded, leaf in zip(tree_leaves(inputs), leaves, strict=True):
            if isinstance(leaf, Tensor):
                recorded.copy_(leaf)
        graph.replay()
        return _copied(outputs)

    def _run_and_record[T](self, function: Callable[..., T], inputs: Any, shapes: Any) -> T:
        # Recording runs nothing, and needs a real run first to set up cuDNN and the optimizer.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = function(*inputs)
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._random)
        with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
            self._graphs[shapes] = graph, inputs, function(*inputs)
        return _copied(result)


def _copied[T](tree: T) -> T:
    return tree_map_only(Tensor, lambda tensor: tensor.detach().clone(), tree)
