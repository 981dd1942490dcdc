"""A nameless temporary file, which the system removes however the process ends."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from textgen.errors import TextgenError


class ScratchFile:
    def __init__(self) -> None:
        with _explained():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def __del__(self) -> None:
        with suppress(OSError, AttributeError):
            self._file.close()

    def append(self, data: bytes) -> None:
        with _explained():
            self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)

    def as_array(self, dtype: DTypeLike) -> NDArray[Any]:
        """The contents, mapped into memory."""
        return np.asarray(np.memmap(self._file, dtype, mode="r+"))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TextgenError(
            f"Could not write a temporary copy of the corpus: {error.strerror}. "
            "Free some space, or set TMPDIR to a folder that has it."
        ) from error
