"""Paths as users type them, where no shell has expanded them: in quotes, in Python, on Windows."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from textgen.options import Source, Sources
from textgen.type_hints import require


def as_path(name: Source) -> Path:
    """`~` is the home folder. A name such as `~$draft.txt` is left as it is."""
    require(name, str | os.PathLike, "A file is named by a string or a path")
    return Path(os.path.expanduser(name))  # noqa: PTH111


def shown_name(path: Source) -> str:
    """Its last part, as valid text: a file's name may hold any bytes."""
    return os.fsencode(Path(os.path.normpath(as_path(path).absolute())).name).decode(
        errors="replace"
    )


def source_list(sources: Sources) -> list[str]:
    """Each source by itself, with the files that `*` and `?` stand for."""
    is_one = isinstance(sources, str | bytes) or not isinstance(sources, Iterable)
    several: Any = [sources] if is_one else sources
    names = []
    for source in several:
        path = as_path(source)
        is_pattern = {"*", "?"} & set(str(path)) and not os.path.lexists(path)
        found = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        names += sorted(found) or [os.fspath(source)]
    return names
