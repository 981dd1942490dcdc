"""Seeing what would be learned."""

from collections.abc import Iterator
from typing import Unpack

from textgen.corpus.reader import read_documents
from textgen.observer import Observer
from textgen.options import ReadOptions, Sources, checked
from textgen.paths import source_list


def read(
    sources: Sources, *, observer: Observer | None = None, **options: Unpack[ReadOptions]
) -> Iterator[str]:
    """The clean text that `train` would learn with the same options, in pieces."""
    given = checked(ReadOptions, options)
    for document in read_documents(source_list(sources), given, observer or Observer()):
        yield from document.whole_lines()
