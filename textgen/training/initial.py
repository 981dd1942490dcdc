"""The weights that a run starts from."""

import numpy as np
from numpy.typing import NDArray

from textgen.model.saved import Weights
from textgen.model.settings import TIED_SCALE, Settings

# Small against its learning rate, so that a rare token's few updates outweigh the noise.
EMBEDDING_SCALE = 0.1


def frequencies(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Each token's share of the corpus, with a little for those that never came."""
    return ((counts + 0.1) / (counts + 0.1).sum()).astype(np.float32)


def random_weights(
    settings: Settings, counts: NDArray[np.int64], seed: int, *, tied: bool = False
) -> Weights:
    """A network that predicts each token's frequency, whatever it reads."""
    random, shapes = np.random.default_rng(seed), settings.network_shapes()
    weights = {
        name: (2 * random.random(shape, np.float32) - 1) * settings.hidden**-0.5
        for name, shape in shapes.items()
    }
    embedding = random.standard_normal(shapes["embedding.weight"], np.float32)
    weights["embedding.weight"] = EMBEDDING_SCALE * embedding
    weights["head.weight"][:] = weights["embedding.weight"] / TIED_SCALE if tied else 0
    weights["head.bias"] = np.log(frequencies(counts))
    return weights


def grow_vocabulary(
    base: Weights, settings: Settings, counts: NDArray[np.int64], seed: int
) -> Weights:
    """The base's weights, with fresh rows for the tokens that `settings` has beyond its own."""
    known = len(base["head.bias"])
    fresh, weights = random_weights(settings, counts, seed), dict(base)
    for name in ("embedding.weight", "head.weight", "head.bias"):
        weights[name] = np.concatenate([weights[name], fresh[name][known:]])
    return weights
