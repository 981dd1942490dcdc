"""How well a network predicts held-out text."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from textgen.models.config import Mode
from textgen.models.predictor import Floats
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork
from textgen.observer import Observer
from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.training.batches import Batches
from textgen.training.dataset import Places, encode_dataset
from textgen.training.sampled_softmax import read_batch

_ROWS = 64
_BPTT = 32


@dataclass(frozen=True)
class Reading:
    """What the network made of each held-out token, in the order of the text."""

    targets: Tokens
    log_probs: Floats
    features: Floats  # (tokens, hidden), from which each target was predicted
    is_likeliest: NDArray[np.bool_]
    item_starts: Places  # where a fresh state began; just 0 for running text


class HeldOut:
    def __init__(
        self, texts: list[str], tokenizer: Tokenizer, mode: Mode, device: torch.device
    ) -> None:
        self.texts = texts
        self._dataset = encode_dataset(["".join(texts)], tokenizer, mode, Observer())
        self._batches = Batches(self._dataset, mode, device)
        self._is_text = mode == "text"
        self.characters = sum(len(t.split("\t")[1] if mode == "pairs" else t) for t in texts)
        self.tokens = len(self._dataset.tokens) - 1
        self.item_tokens = int((self._dataset.ends - self._dataset.starts).sum())

    def bits_per_char(self, log_probs: Floats) -> float:
        return -float(log_probs.sum(dtype=np.float64)) / math.log(2) / self.characters

    @torch.no_grad()
    def read(self, network: TorchNetwork) -> Reading:
        was_training = network.training
        network.eval()
        state: State | None = None
        places, columns = [], []
        for window in self._batches.in_order(_ROWS, _BPTT):
            batch = self._batches.load(window)
            features, state = read_batch(network, batch, state)
            log_probs = network.logits(features).log_softmax(-1)
            chosen = log_probs.gather(1, batch.targets[:, None])[:, 0]
            columns.append((batch.targets, chosen, features, chosen == log_probs.amax(-1)))
            offsets = np.arange(len(batch.tokens))[:, None]
            places.append((window.starts + offsets)[offsets < window.lengths])
        network.train(was_training)
        flat = np.concatenate(places)
        order = flat.argsort()
        targets, chosen_all, features_all, is_likeliest = (
            torch.cat(column).cpu().numpy()[order] for column in zip(*columns, strict=True)
        )
        starts = (
            np.zeros(1, np.int64)
            if self._is_text
            else flat[order].searchsorted(self._dataset.starts)
        )
        return Reading(targets, chosen_all, features_all, is_likeliest, starts)


def exact_match(reading: Reading) -> float:
    """The share of items that greedy decoding gets right: those whose every token is likeliest."""
    return float(np.logical_and.reduceat(reading.is_likeliest, reading.item_starts).mean())
