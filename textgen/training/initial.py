"""The weights that a run starts from: random ones, or a base's."""

import numpy as np
from numpy.typing import NDArray

from textgen.corpus.speakers import name_key
from textgen.models.config import TIED_SCALE, NetworkConfig, Weights
from textgen.models.predictor import Floats
from textgen.models.saved import SavedModel
from textgen.tokenizer.codec import BYTES

# Small against its learning rate, so that a rare token's few updates outweigh the noise.
EMBEDDING_SCALE = 0.1
_TOKEN_MATRICES = "embedding.weight", "head.weight"
_SPELLING_SHARE = 0.25  # of a new row that has a vector too
_RIDGE = 0.3


def frequencies(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Each token's share of the corpus, with a little for those that never came."""
    return ((counts + 0.1) / (counts + 0.1).sum()).astype(np.float32)


def random_weights(
    config: NetworkConfig, counts: NDArray[np.int64], seed: int, *, tied: bool = False
) -> Weights:
    """A network that predicts each token's frequency, whatever it reads."""
    random, shapes = np.random.default_rng(seed), config.shapes()
    weights = {
        name: (2 * random.random(shape, np.float32) - 1) * config.hidden**-0.5
        for name, shape in shapes.items()
    }
    embedding = random.standard_normal(shapes["embedding.weight"], np.float32)
    weights["embedding.weight"] = EMBEDDING_SCALE * embedding
    weights["head.weight"][:] = weights["embedding.weight"] / TIED_SCALE if tied else 0
    weights["head.bias"] = np.log(frequencies(counts))
    if config.voices:
        weights["voices.weight"][:] = 0
    return weights


def transfer_weights(
    base: SavedModel,
    model: SavedModel,
    counts: NDArray[np.int64],
    vectors: dict[int, Floats],
    seed: int,
) -> Weights:
    """The base's weights, with a row of the embedding and the head for each of `model`'s tokens.

    A token that the base has keeps its rows. A new word or subword is read as the mean of the
    tokens that the base spells it with, and is expected where the first of them is. Its vector, if
    it has one, adds to that. A new character starts afresh: its bytes say nothing of its meaning.
    """
    fresh, pieces = random_weights(model.network_config(), counts, seed), model.tokenizer.pieces
    weights = base.weights | {name: fresh[name] for name in (*_TOKEN_MATRICES, "head.bias")}
    weights.pop("voices.weight", None)
    if "voices.weight" in fresh:
        # A voice that the base has goes on from there. A new one starts as anybody.
        named = [name_key(name) for name in base.history.speakers]
        order = [
            0,
            *(
                named.index(k) + 1 if k in named else 0
                for k in map(name_key, model.history.speakers)
            ),
        ]
        table = base.weights.get("voices.weight")
        weights["voices.weight"] = fresh["voices.weight"] if table is None else table[order]
    known = {piece: token for token, piece in enumerate(base.tokenizer.pieces)}
    for token, piece in enumerate(pieces):
        if piece in known:
            # A letter may have a subword as well as its byte, and only one of them is ever used.
            same = token if token < BYTES else known[piece]
            for name in (*_TOKEN_MATRICES, "head.bias"):
                weights[name][token] = base.weights[name][same]
        elif len(text := piece.decode()) > 1:
            spelling = base.tokenizer.encode(text)
            weights["embedding.weight"][token] = base.weights["embedding.weight"][spelling].mean(0)
            weights["head.weight"][token] = base.weights["head.weight"][spelling[0]]
    old = [token for token in vectors if token >= BYTES and pieces[token] in known]
    new = [token for token in vectors if pieces[token] not in known]
    if old and new:
        for name in _TOKEN_MATRICES:
            rows = weights[name]
            rows[new] = _SPELLING_SHARE * rows[new] + _regress(vectors, old, rows[old], new)
    return weights


def _regress(vectors: dict[int, Floats], old: list[int], rows: Floats, new: list[int]) -> Floats:
    """The new tokens' rows, by the linear map that best takes the old ones' vectors to theirs."""
    x = np.stack([vectors[token] for token in old + new])
    x -= x.mean(0)
    x = np.column_stack([x / (np.linalg.norm(x, axis=1).mean() + 1e-12), np.ones(len(x))])
    seen, unseen = x[: len(old)], x[len(old) :]
    return unseen @ np.linalg.solve(seen.T @ seen + _RIDGE * np.eye(x.shape[1]), seen.T @ rows)
