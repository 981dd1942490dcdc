"""The model file. docs/file-format.md describes it."""

import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from textgen.errors import TextgenError
from textgen.models.cells import CELLS
from textgen.models.config import TIED_SCALE, Config, NetworkConfig, Weights
from textgen.models.modes import MODES
from textgen.models.ngram import NgramConfig
from textgen.models.saved import History, SavedModel
from textgen.storage.archive import read_archive, write_archive
from textgen.tokenizer.codec import Tokenizer
from textgen.type_hints import has_type

FORMAT_VERSION = 2
_KIND = "textgen model"
_CONFIGS: dict[str, type[Config]] = {**dict.fromkeys(CELLS, NetworkConfig), "ngram": NgramConfig}


def save_model(model: SavedModel, path: Path) -> None:
    description, arrays = pack(model)
    # Half precision halves the file and moves the loss by less than 0.01%.
    halved = {k: a.astype(np.float16) for k, a in model.weights.items() if a.ndim == 2}
    arrays |= halved
    if model.is_tied:
        del arrays["embedding.weight"]
    write_archive(path, _KIND, description | {"checksum": _checksum(arrays)}, arrays)


def load_model(path: Path) -> SavedModel:
    with read_archive(path, _KIND) as (description, arrays):
        checksum, model = _checksum(arrays), unpack(description, arrays, path)
        if description["format"] > 1 and description["checksum"] != checksum:
            raise ValueError("the arrays do not match their checksum")
        if "head.weight" in model.weights and "embedding.weight" not in model.weights:
            model.weights["embedding.weight"] = TIED_SCALE * model.weights["head.weight"]
        _check_claims(model)
        return model


def pack(model: SavedModel) -> tuple[dict[str, Any], Weights]:
    tokenizer = asdict(model.tokenizer)
    subwords = np.frombuffer(tokenizer.pop("subwords"), np.uint8)
    description = {
        "format": FORMAT_VERSION,
        "settings": vars(model.config) | {"mode": model.config.mode.name},
        "tokenizer": tokenizer,
        "history": asdict(model.history),
    }
    lexicon = {} if model.lexicon is None else {"lexicon": model.lexicon}
    return description, {**model.weights, "tokenizer.subwords": subwords, **lexicon}


def unpack(description: dict[str, Any], arrays: Weights, path: Path) -> SavedModel:
    if description["format"] > FORMAT_VERSION:
        raise TextgenError(
            f"{path} is in format {description['format']}, from a newer textgen; "
            f"this one reads up to format {FORMAT_VERSION}. Upgrade textgen."
        )
    if description["format"] == 1:
        _migrate_format_1(description)
    tokenizer, lexicon = description["tokenizer"], arrays.pop("lexicon", None)
    subwords = arrays.pop("tokenizer.subwords").tobytes()
    return SavedModel(
        config=_config(description["settings"]),
        tokenizer=Tokenizer(
            **tokenizer | {"subwords": subwords, "words": tuple(tokenizer["words"])}
        ),
        weights={
            name: array.astype(np.float32) if array.dtype == np.float16 else array
            for name, array in arrays.items()
        },
        history=History(**description["history"]),
        lexicon=lexicon,
    )


def _migrate_format_1(description: dict[str, Any]) -> None:
    speaker = description["history"].pop("speaker")
    description["history"]["speakers"] = [speaker] if speaker else []
    description["settings"]["voices"] = 0


def _checksum(arrays: Weights) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _config(settings: dict[str, Any]) -> Config:
    kind = _CONFIGS[settings["arch"]]
    values: dict[str, Any] = settings | {"mode": MODES[settings["mode"]]}
    return kind(**{field.name: values[field.name] for field in fields(kind)})


def _check_claims(model: SavedModel) -> None:
    """Hold the file's claims about itself against what is in it."""
    config, tokenizer, history = model.config, model.tokenizer, model.history
    shapes = {name: array.shape for name, array in model.weights.items()}
    if not (
        has_type(history, History)
        and has_type(tokenizer, Tokenizer)
        and shapes == config.file_shapes(model.weights)
        and len(tokenizer) == config.vocab
        and all(tokenizer.pieces)
        and getattr(config, "voices", 0) in (0, len(history.speakers))
        and (history.curve or isinstance(config, NgramConfig))
        and config.accepts(model.weights)
        and (model.lexicon is None or (model.lexicon.ndim, model.lexicon.dtype.kind) == (1, "u"))
    ):
        raise ValueError("the file contradicts itself")
