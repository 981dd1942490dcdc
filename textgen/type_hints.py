"""Holding values from outside, such as keywords and a file's header, against their type hints."""

from collections.abc import Sequence
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from textgen.errors import UsageError


def has_type(value: Any, hint: Any) -> bool:
    """A number must be far from overflow. The fields of a class are checked too."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(has_type(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind in (list, tuple, Sequence):
        return isinstance(value, list | tuple) and all(has_type(item, parts[0]) for item in value)
    if kind in (float, int, bool):
        return isinstance(value, int | float if kind is float else int) and abs(value) < 1e100
    if kind in (str, bytes):
        return isinstance(value, kind)
    fields = get_type_hints(kind).items()
    return isinstance(value, kind) and all(has_type(getattr(value, n), h) for n, h in fields)


def require(value: Any, kind: Any, what: str) -> None:
    """`what` is a sentence's start, such as "A text must be a string"."""
    if not isinstance(value, kind):
        raise UsageError(f"{what}, not {value!r:.60}.")
