"""Which tokens a network has learned to treat alike."""

from dataclasses import dataclass

import numpy as np

from textgen.corpus.normalize import normalize_typed
from textgen.errors import UsageError
from textgen.generation.utf8 import is_writable
from textgen.models.saved import SavedModel
from textgen.observer import Observer


@dataclass(frozen=True)
class Neighbour:
    text: str
    similarity: float  # the cosine between the two embeddings


def nearest_tokens(
    model: SavedModel, word: str, observer: Observer, count: int = 10
) -> list[Neighbour]:
    model.network_config("--near")
    if not (word := normalize_typed(word)):
        raise UsageError("--near needs a word.")
    tokenizer = model.tokenizer
    # Within a sentence, a word's token has the space before it.
    tokens = min(tokenizer.encode(" " + word), tokenizer.encode(word), key=len)
    if len(tokens) > 1:
        parts = ", ".join(f"'{tokenizer.shown(token)}'" for token in tokens)
        observer.remark(
            f"'{word}' is not a single token but {parts}; these are near their average."
        )
    embedding = model.weights["embedding.weight"]
    embedding = embedding / (np.linalg.norm(embedding, axis=1, keepdims=True) + 1e-12)
    wanted = embedding[tokens].mean(0)
    similarities = embedding @ wanted / (np.linalg.norm(wanted) + 1e-12)
    neighbours = []
    for token in np.argsort(-similarities).tolist():
        text = tokenizer.decode([token])
        is_own = tokenizer.encode(text).tolist() == [token]  # not a byte that training never met
        if token not in tokens and is_own and is_writable(tokenizer.pieces[token]):
            neighbours.append(Neighbour(text, float(similarities[token])))
            if len(neighbours) == count:
                break
    return neighbours
