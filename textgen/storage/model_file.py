"""The model file. docs/file-format.md describes it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from textgen.choices import Unit
from textgen.errors import TextgenError
from textgen.models.config import TIED_SCALE, Config, Weights
from textgen.models.saved import History, SavedModel
from textgen.storage.archive import read_archive, write_archive
from textgen.tokenizer.codec import Tokenizer

FORMAT_VERSION = 1
_KIND = "textgen model"


def save_model(model: SavedModel, path: Path) -> None:
    description, arrays = pack(model)
    # Half precision halves the file and moves the loss by less than 0.01%.
    halved = {k: a.astype(np.float16) for k, a in model.weights.items() if a.ndim == 2}
    arrays |= halved
    if model.is_tied:
        del arrays["embedding.weight"]
    write_archive(path, _KIND, description, arrays)


def load_model(path: Path) -> SavedModel:
    with read_archive(path, _KIND) as (description, arrays):
        model = unpack(description, arrays, path)
        if "head.weight" in model.weights and "embedding.weight" not in model.weights:
            model.weights["embedding.weight"] = TIED_SCALE * model.weights["head.weight"]
        _check_weights(model)
        return model


def pack(model: SavedModel) -> tuple[dict[str, Any], Weights]:
    tokenizer = asdict(model.tokenizer)
    subwords = np.frombuffer(tokenizer.pop("subwords"), np.uint8)
    description = {
        "format": FORMAT_VERSION,
        "settings": asdict(model.config),
        "tokenizer": tokenizer,
        "history": asdict(model.history),
    }
    return description, {**model.weights, "tokenizer.subwords": subwords}


def unpack(description: dict[str, Any], arrays: Weights, path: Path) -> SavedModel:
    if description["format"] > FORMAT_VERSION:
        raise TextgenError(
            f"{path} is in format {description['format']}, from a newer textgen; "
            f"this one reads up to format {FORMAT_VERSION}. Upgrade textgen."
        )
    fields = description["tokenizer"]
    subwords = arrays.pop("tokenizer.subwords").tobytes()
    return SavedModel(
        config=Config(**description["settings"]),
        tokenizer=Tokenizer(**fields | {"subwords": subwords, "words": tuple(fields["words"])}),
        weights={
            name: array.astype(np.float32) if array.dtype == np.float16 else array
            for name, array in arrays.items()
        },
        history=History(**description["history"]),
    )


def _check_weights(model: SavedModel) -> None:
    """Hold the file's claims about itself against what is in it."""
    config, tokenizer = model.config, model.tokenizer
    if config.arch == "ngram":
        expected = {
            f"ngrams.{n}.{part}": (len(model.weights[f"ngrams.{n}.keys"]),)
            for n in range(config.order)
            for part in ("keys", "probability", "backoff")
        }
    else:
        expected = config.network_shapes()  # type: ignore[assignment]
    pointer = config.cache_shapes() if config.has_cache else {}
    if (
        {name: array.shape for name, array in model.weights.items()} != expected | pointer
        or tokenizer.unit not in get_args(Unit)
        or len(tokenizer) != config.vocab
        or not all(tokenizer.pieces)
        or not (model.history.curve or config.arch == "ngram")
        or not all(np.isfinite(array).all() for array in model.weights.values())
    ):
        raise ValueError("the weights do not match the settings")
