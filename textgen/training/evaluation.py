"""How well a network predicts held-out text."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from textgen.corpus.split import Corpus
from textgen.models.predictor import Floats
from textgen.models.saved import SavedModel
from textgen.models.torch_network import TorchNetwork
from textgen.observer import Observer
from textgen.tokenizer.codec import Tokens
from textgen.training.batches import NO_TARGET, make_batches
from textgen.training.dataset import Places, encode_dataset

_ROWS = 64
_BPTT = 32
# Small arrays settle beside a freed one and keep malloc from reusing it, so logits come in parts.
_LOGIT_ROWS = 128


@dataclass(frozen=True)
class Predictions:
    """What the network made of each held-out token, in the order of the text."""

    targets: Tokens
    log_probs: Floats
    features: Floats  # (tokens, hidden), from which each target was predicted
    item_starts: Places  # where a fresh state began; just 0 for running text
    exact_match: float | None  # the share of an encoder-decoder's outputs that greedy decoding gets


class HeldOut:
    def __init__(
        self, corpus: Corpus, characters: float, model: SavedModel, device: torch.device
    ) -> None:
        texts = corpus.held_out_sample(characters)
        self._mode = mode = model.config.mode
        self._dataset = encode_dataset(["".join(texts)], model.tokenizer, mode, Observer())
        if corpus.script:
            lengths = self._dataset.ends - self._dataset.starts
            voices = np.repeat([corpus.voices[text] for text in texts], lengths)
            self._dataset = replace(self._dataset, voices=voices)
        self._batches = make_batches(self._dataset, mode, device)
        self._characters = sum(len(mode.predicted(text)) for text in texts)
        self.tokens = len(self._dataset.tokens) - 1

    def bits_per_char(self, log_probs: Floats) -> float:
        return -float(log_probs.sum(dtype=np.float64)) / math.log(2) / self._characters

    @torch.no_grad()
    def predict(self, network: TorchNetwork) -> Predictions:
        network.eval()
        state, places, columns = None, [], []
        for window in self._batches.in_order(_ROWS, _BPTT):
            batch = self._batches.load(window)
            state = batch.carried(state) or batch.fresh_state(network)
            features, state = network(batch.tokens, state, batch.voices)
            features = batch.at_targets(features)
            parts = zip(features.split(_LOGIT_ROWS), batch.targets.split(_LOGIT_ROWS), strict=True)
            chosen, best = torch.cat([_log_probs(network, *part) for part in parts], 1)
            found = batch.targets, chosen, features, chosen == best
            columns.append([tensor.cpu().numpy() for tensor in found])
            offsets = np.arange(len(batch.tokens))[:, None]
            places.append((window.starts + offsets)[offsets < window.lengths])
        network.train()
        flat = np.concatenate(places)
        order = flat.argsort()
        joined = [np.concatenate(column) for column in zip(*columns, strict=True)]
        rows = np.flatnonzero(joined[0] != NO_TARGET)[order]
        targets, all_chosen, all_features, is_likeliest = (array[rows] for array in joined)
        starts = flat[order].searchsorted(self._dataset.starts if self._mode.is_items else [0])
        exact = float(np.logical_and.reduceat(is_likeliest, starts).mean())
        return Predictions(
            targets, all_chosen, all_features, starts, exact if self._mode.has_encoder else None
        )


def _log_probs(network: TorchNetwork, features: Tensor, targets: Tensor) -> Tensor:
    """(2, n): that of each target, and that of the likeliest token."""
    every = network.logits(features).log_softmax(-1)
    return torch.stack([every.gather(1, targets.clamp(min=0)[:, None])[:, 0], every.amax(-1)])
