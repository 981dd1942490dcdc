"""CSV, TSV and JSON Lines."""

from textgen.corpus.content import Content, Input
from textgen.corpus.rows import read_rows

TAKEN_FOR = "a table; only its text is kept"


def matches(input: Input) -> bool:
    return input.wants_table or input.file.suffix in (".csv", ".tsv", ".jsonl", ".ndjson")


def read(input: Input) -> Content:
    return Content(tables=[read_rows(input.file.name, input.blocks)])
