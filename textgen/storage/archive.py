"""Arrays and a JSON description in one safetensors file, which is whole or not there at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from textgen.errors import TextgenError
from textgen.models.config import Weights

MAX_FILE_BYTES = 16 * 2**30


def write_atomically(path: Path, data: bytes) -> None:
    """A link is followed, and a file that is replaced keeps its permissions."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise TextgenError(
            f"Could not write {path}: {error.strerror}. Anything saved there before is intact."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_archive(path: Path, kind: str, description: dict[str, Any], arrays: Weights) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, {kind: json.dumps(description)}))


def may_replace(path: Path) -> bool:
    """Whether there is nothing to lose at `path` but one of these archives, whole or not."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return not (head := file.read(64)) or b'{"__metadata__":{"textgen ' in head


@contextmanager
def read_archive(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Weights]]:
    """The file's description and arrays. Whatever the caller then trips over counts as damage."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TextgenError(
                f"{path} is past the limit of {MAX_FILE_BYTES >> 30} GB for a model."
            )
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if kind not in metadata:
                raise TextgenError(f"{path} is not a {kind}; `textgen train` makes those.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        yield json.loads(metadata[kind]), arrays
    except OSError as error:
        raise TextgenError(f"Could not read {path}: {error.strerror or error}.") from error
    except (
        SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        ArithmeticError,
    ) as error:
        raise TextgenError(
            f"{path} is cut short, damaged or not a {kind}; copy it again or train anew."
        ) from error
