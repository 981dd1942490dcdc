"""Cutting a dataset into batches. Which batch comes when depends on the seed alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from textgen.models.modes import Lines, Mode, Pairs, Text
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork
from textgen.training.dataset import Dataset, Places
from textgen.training.plan import SPEECH_TOKENS

# Items are sorted by length within this many batches: less padding, yet still shuffled.
_POOL_BATCHES = 8
_POOL_ITEMS = 400
_WINDOWS_BETWEEN_RESTARTS = 48  # for one row
_GOLDEN_RATIO = (5**0.5 + 1) / 2
NO_TARGET = -100  # which cross_entropy ignores


class Window(NamedTuple):
    """Where a batch lies in the dataset. One entry for each row."""

    starts: Places
    lengths: Places  # tokens to predict; the rest of the row is padding
    is_fresh: bool  # the rows do not go on from the last batch
    input_starts: Places | None = None  # of a pair's input, which ends at `starts`
    goes_on: NDArray[np.bool_] | None = None  # false for a row that starts afresh by itself
    is_cut: bool = False  # the next window goes on from its last step

    def share(self, rank: int, size: int) -> Window:
        """One process's rows. Every process gets as many."""
        return self.take(np.arange(rank, -(-len(self.starts) // size) * size, size))

    def take(self, rows: Places) -> Window:
        """Those past the last row are mere padding."""
        real = rows.clip(max=len(self.starts) - 1)
        inputs = None if self.input_starts is None else self.input_starts[real]
        goes_on = None if self.goes_on is None else self.goes_on[real]
        lengths = self.lengths[real] * (rows == real)
        return Window(self.starts[real], lengths, self.is_fresh, inputs, goes_on, self.is_cut)


class Batch(NamedTuple):
    tokens: Tensor  # (time, rows)
    targets: Tensor  # (predicted,)
    predicted: Tensor | None  # which of the time * rows places have a target; None for all
    learned: int  # how many of the targets are not NO_TARGET
    is_fresh: bool
    inputs: tuple[Tensor, Tensor] | None  # a pair's (places, rows) tokens and (rows,) lengths
    goes_on: Tensor | None = None  # (rows, 1)
    voices: Tensor | None = None  # (time, rows)

    def carried(self, last: State | None) -> State | None:
        """Where the last batch left off, unless this one starts afresh."""
        rows = self.tokens.shape[1]  # which may differ in a run that is resumed on another device
        if self.is_fresh or last is None or len(last.layers[0][0]) != rows:
            return None
        return last if self.goes_on is None else last.map(self.goes_on.mul)

    def fresh_state(self, network: TorchNetwork) -> State:
        return network.initial_state(self.tokens.shape[1], self.inputs)

    def at_targets(self, features: Tensor) -> Tensor:
        """(time, rows, hidden) -> (predicted, hidden)"""
        features = features.flatten(0, 1)
        return features if self.predicted is None else features[self.predicted]


class Batches(ABC):
    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self._dataset, self._device = dataset, device
        self._tokens = torch.from_numpy(dataset.tokens).to(device)
        # A GPU prepares its kernels anew for each shape, so there items are padded to few shapes.
        self.is_padded = device.type != "cpu" and len(dataset.starts) > 0

    @abstractmethod
    def epoch(self, rows: int, bptt: int, random: np.random.Generator) -> Iterator[Window]:
        """One pass, for training."""

    @abstractmethod
    def in_order(self, rows: int, bptt: int) -> Iterator[Window]:
        """Every token once."""

    def load(self, window: Window) -> Batch:
        window = window.take(np.arange(self._size(len(window.starts))))
        time = max(1, int(window.lengths.max()))
        time = time if window.is_cut else self._size(time)
        tokens = self._gather(window.starts, time + 1)
        targets, predicted, inputs, voices = tokens[1:].flatten(), None, None, None
        has_target = np.arange(time)[:, None] < window.lengths
        if self._dataset.voices is not None:
            speaking = self._dataset.voices.take(
                window.starts + np.arange(time)[:, None], mode="clip"
            )
            has_target &= (speaking > 0) | self._dataset.predicts_others
            voices = self._send(speaking)
        if self.is_padded:
            targets = targets.where(self._send(has_target.ravel()), NO_TARGET)
        elif not has_target.all():
            predicted = self._send(np.flatnonzero(has_target))
            targets = targets[predicted]
        if window.input_starts is not None:
            lengths = window.starts + 1 - window.input_starts
            places = self._size(int(lengths.max()))
            inputs = self._gather(window.input_starts, places), self._send(lengths)
        goes_on = None if window.goes_on is None else self._send(window.goes_on[:, None])
        count, is_fresh = int(has_target.sum()), window.is_fresh
        return Batch(tokens[:-1], targets, predicted, count, is_fresh, inputs, goes_on, voices)

    def _size(self, needed: int) -> int:
        return max(8, 1 << (needed - 1).bit_length()) if self.is_padded else needed

    def _gather(self, starts: Places, time: int) -> Tensor:
        places = (starts + np.arange(time)[:, None]) % len(self._tokens)
        return self._tokens[self._send(places)].long()

    def _send(self, array: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(array)
        if self._device.type == "cuda":  # from pinned memory the copy does not wait for the GPU
            return tensor.pin_memory().to(self._device, non_blocking=True)
        return tensor.to(self._device)


class TextBatches(Batches):
    """Each row reads on through its own stretch of the text."""

    def epoch(self, rows: int, bptt: int, random: np.random.Generator) -> Iterator[Window]:
        size = len(self._tokens)
        # Only the cuts differ from pass to pass. Text that came again soon would be memorised.
        starts = random.integers(bptt) + np.arange(rows) * size // rows
        for step in range(max(1, round(size / rows / bptt))):
            places = starts + step * bptt
            is_due = random.random() < rows / _WINDOWS_BETWEEN_RESTARTS
            goes_on = self._restart_one(places, random) if is_due else None
            yield Window(places, np.full(rows, bptt), step == 0, goes_on=goes_on)

    def in_order(self, rows: int, bptt: int) -> Iterator[Window]:
        size = len(self._tokens) - 1
        # A row starts with no context, so a short text is not cut into many.
        bounds = np.linspace(0, size, min(rows, size // 400 + 1) + 1).astype(np.int64)
        return _windows(bounds[:-1], np.diff(bounds), bptt)

    def _restart_one(self, places: Places, random: np.random.Generator) -> NDArray[np.bool_]:
        """Pick a row to start afresh, if possible one that is at the start of a line.

        Every prompt and scored sentence begins so, and a network that has only ever read on
        would make nothing of its first words.
        """
        tokens = self._dataset.tokens
        is_line_end = tokens.take([places, places + 1], mode="wrap") == tokens[0]
        row = (random.random(len(places)) + (is_line_end[0] & ~is_line_end[1])).argmax()
        return np.arange(len(places)) != row


class LineBatches(Batches):
    """Each row is one item."""

    def epoch(self, rows: int, bptt: int, random: np.random.Generator) -> Iterator[Window]:
        order = random.permutation(len(self._dataset.starts))
        lengths = (self._dataset.ends - self._dataset.starts)[order]
        order = order[np.lexsort((lengths, np.arange(len(order)) // (rows * _POOL_BATCHES)))]
        for first in random.permutation(np.arange(0, len(order), rows)):
            yield from self._item_windows(order[first : first + rows], bptt)

    def in_order(self, rows: int, bptt: int) -> Iterator[Window]:
        order = np.argsort(self._dataset.ends - self._dataset.starts)
        for first in range(0, len(order), rows):
            yield from self._item_windows(order[first : first + rows], bptt)

    def _item_windows(self, items: Places, bptt: int) -> Iterator[Window]:
        starts, ends = self._dataset.starts[items], self._dataset.ends[items]
        return _windows(starts, ends - starts, bptt)


class ScriptBatches(LineBatches):
    """Speeches differ so much in length that a batch has a number of tokens, and not of rows."""

    def epoch(self, rows: int, bptt: int, random: np.random.Generator) -> Iterator[Window]:
        lengths = self._dataset.ends - self._dataset.starts
        order = random.permutation(len(lengths))
        order = order[np.lexsort((lengths[order], np.arange(len(order)) // _POOL_ITEMS))]
        batches: list[list[int]] = [[]]
        for item in order.tolist():
            is_shorter = batches[-1] and lengths[item] < lengths[batches[-1][-1]]  # a new pool
            if is_shorter or len(batches[-1]) * lengths[item] >= rows * SPEECH_TOKENS:
                batches.append([])
            batches[-1].append(item)
        # A run that chanced to end on a few batches of short speeches would leave the voice curt.
        batches.sort(key=lambda batch: lengths[batch].mean())
        for index in _evenly_shuffled(len(batches), random):
            yield from self._item_windows(np.array(batches[index]), bptt)


class PairBatches(LineBatches):
    """An output is never cut into windows, since its gradient has to reach the encoder."""

    def _item_windows(self, items: Places, bptt: int) -> Iterator[Window]:
        starts, ends = self._dataset.starts[items], self._dataset.ends[items]
        input_starts = np.where(items > 0, self._dataset.ends[items - 1], 0) + 1
        yield Window(starts, ends - starts, True, input_starts)


def make_batches(dataset: Dataset, mode: Mode, device: torch.device) -> Batches:
    kinds: dict[type, Callable[..., Batches]] = {
        Text: TextBatches,
        Lines: LineBatches,
        Pairs: PairBatches,
    }
    return (kinds[type(mode)] if dataset.voices is None else ScriptBatches)(dataset, device)


def _evenly_shuffled(count: int, random: np.random.Generator) -> Places:
    """The numbers below `count`, so ordered that any few in a row are spread over all of them."""
    return ((random.random() + _GOLDEN_RATIO * np.arange(count)) % 1).argsort().argsort()


def _windows(starts: Places, lengths: Places, bptt: int) -> Iterator[Window]:
    for offset in range(0, int(lengths.max()), bptt):
        rest = lengths - offset
        yield Window(
            starts + offset, rest.clip(0, bptt), offset == 0, is_cut=int(rest.max()) > bptt
        )
