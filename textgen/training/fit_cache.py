"""Fitting the neural cache on held-out text.

On its own training text a network is overconfident and would learn to ignore the neural cache.
"""

from dataclasses import replace

import numpy as np

from textgen.models.cache import (
    MAX_QUERIES,
    MAX_SHARE,
    REACH,
    SMALLEST,
    NeuralCache,
    attend,
    mix,
    strength,
    tally,
)
from textgen.models.predictor import Floats
from textgen.models.repeats import NO_PHRASE, Labels, RepeatBlocker, words_to_match
from textgen.models.row_math import sigmoid
from textgen.tokenizer.codec import Tokenizer
from textgen.training.dataset import Places
from textgen.training.evaluation import Predictions

# Longer keys gain only where the state is wide, and would slow a small network's sampling.
_SHORT_KEY, _LONG_KEY, _WIDE_STATE = 64, 128, 256
_WHITENING = 0.4  # 0.5 would give every direction the same variance
_PCA_TOKENS = 8000
_AMPLE_TOKENS = 30_000
_SHORT_TEXT = 64
# What the gate is pulled towards, as far as the held-out text leaves it free.
_PRIOR_STRENGTH, _PRIOR_BIAS = 0.7, -7.5
_PULL = 2.0
_ITERATIONS = 12


def fit_cache(
    predictions: Predictions, tokenizer: Tokenizer, base: NeuralCache | None
) -> tuple[NeuralCache, Floats]:
    """The cache, and the log-probability of each target with it.

    With little held-out text, fine-tuning keeps its base's keys and starts from its gate.
    """
    cache = base
    if cache is None or len(predictions.targets) > _AMPLE_TOKENS:
        words = words_to_match(tokenizer.decode(predictions.targets))
        cache = _unfitted(predictions.features, RepeatBlocker(tokenizer, words))
    keys, network = cache.keys(predictions.features), np.exp(predictions.log_probs)
    labels, repeats = cache.blocker.follow([NO_PHRASE], predictions.targets[None])
    targets, marks, phrases = labels.transpose(2, 0, 1).copy()
    stored = keys.copy()
    stored[[time for _, time in repeats]] = 0
    text = stored, targets, np.roll(phrases, 1), marks  # a key comes before its target
    vote, total = _tally_all(keys, predictions.item_starts, *text)
    examples = [(keys, network, vote, total)]
    if len(predictions.item_starts) == 1:
        # The gate must also suit a single sentence, where there is little to look back at.
        part = slice(len(keys) // 4)
        short = _tally_all(keys[part], np.arange(0, len(keys), _SHORT_TEXT), *text)
        examples.append((keys[part], network[part], *short))
    gate = _fit_gate(cache.gate, *map(np.concatenate, zip(*examples, strict=True)))
    cache = replace(cache, gate=gate)
    share = np.ravel(cache.share(keys, total[:, None]))
    return cache, np.log(mix(network, share, vote) + SMALLEST)


def _unfitted(features: Floats, blocker: RepeatBlocker) -> NeuralCache:
    """Keys are the directions in which hidden states vary most, nearly whitened."""
    sample = features[:: len(features) // _PCA_TOKENS + 1]
    mean = sample.mean(0)
    variances, directions = np.linalg.eigh((sample - mean).T @ (sample - mean) / len(sample))
    size = _LONG_KEY if len(mean) >= _WIDE_STATE else _SHORT_KEY
    variances = variances[-size:] + 1e-2 * variances.mean() + 1e-6
    projection = directions[:, -size:] * variances**-_WHITENING
    gate = np.zeros(len(variances) + 2, np.float32)
    gate[-2:] = _PRIOR_STRENGTH, _PRIOR_BIAS
    return NeuralCache(mean, projection.astype(np.float32), gate, blocker)


def _tally_all(
    keys: Floats, starts: Places, stored: Floats, targets: Labels, phrases: Labels, marks: Labels
) -> tuple[Floats, Floats]:
    """`tally` for every token, with none looking back past the last of `starts`."""
    vote, total = np.zeros((2, len(keys)), np.float32)
    floors = starts[starts.searchsorted(np.arange(len(keys)), "right") - 1]
    for start in range(0, len(keys), MAX_QUERIES):
        now = slice(start, min(len(keys), start + MAX_QUERIES))
        seen = slice(max(start - REACH, floors[start]), now.stop)
        weights = attend(keys[None, now], stored[None, seen], phrases[:, now], marks[:, seen])
        if floors[now.stop - 1] > seen.start:
            weights *= np.arange(seen.start, seen.stop) >= floors[now, None]
        vote[now], total[now] = tally(weights, targets[:, seen], targets[:, now])
    return vote, total


def _fit_gate(prior: Floats, keys: Floats, network: Floats, vote: Floats, total: Floats) -> Floats:
    """Expectation-maximisation, with a Newton step of logistic regression each round."""
    usable = total > 0
    inputs = np.column_stack([keys, strength(total), np.ones_like(total)])[usable]
    network, vote = network[usable], vote[usable]
    gate, pull = prior.astype(np.float32), _PULL * np.eye(len(prior), dtype=np.float32)
    for _ in range(_ITERATIONS):
        opening = sigmoid(inputs @ gate)
        share = MAX_SHARE * opening
        # The vote's part in the probability of each target.
        credit = share * vote / (mix(network.copy(), share, vote) + SMALLEST)
        slope = inputs.T @ (credit - opening) - pull @ (gate - prior)
        curvature = (inputs.T * (opening * (1 - opening) + 1e-3)) @ inputs + pull
        gate = gate + np.linalg.solve(curvature, slope)
    return gate
