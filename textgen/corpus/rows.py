"""The rows of a CSV, TSV or JSON Lines file, however it separates and quotes them."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from textgen.corpus.blocks import split_lines
from textgen.corpus.normalize import normalize
from textgen.errors import TextgenError

SAMPLE_ROWS = 200
_SEPARATORS = "\t;,|"  # on a tie, the one that is rarer in text wins
_MAX_CELL_CHARACTERS = 100_000_000


class Row(NamedTuple):
    line: int  # where it begins
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(name: str, blocks: Iterator[str]) -> Iterator[Row]:
    """The rows that are not empty. JSON objects begin with a row of their keys, on line 0."""
    first = next(blocks, "")
    lines = split_lines(chain([first], blocks))
    opening = "".join(first[:1000].split())
    if name.lower().endswith(("json", ".jsonl")) or opening.startswith(('{"', '[{"')):
        rows = _object_rows(_json_objects(name, lines, is_array=opening.startswith("[")))
    else:
        rows = _separated_rows(name, lines, [line + "\n" for line in first.split("\n")])
    return (row for row in rows if any(row.cells))


def _separated_rows(name: str, lines: Iterable[str], sample: list[str]) -> Iterator[Row]:
    separator = max(_SEPARATORS, key=lambda separator: _regularity(sample, separator))
    if not _regularity(sample, separator):
        separator = "\x1f"  # one column, whose commas are text
    # Spreadsheets quote cells in any file; scripts that write tabs leave quotes as text.
    is_quoted = separator in ",;" or _is_well_quoted(sample, separator)
    reader = _reader((line + "\n" for line in lines), separator, is_quoted, strict=True)
    line = 1
    try:
        for last_line, cells in reader:
            yield Row(line, [cell.strip() for cell in cells])
            line = last_line + 1
    except csv.Error:
        raise TextgenError(
            f"{name}, line {line}: a quoted cell is not closed properly; "
            'close it, and write a quote within it as "".'
        ) from None


def _reader(
    lines: Iterable[str], separator: str, is_quoted: bool, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """The line on which each row ends, and its cells."""
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict
    )
    while True:
        # The limit is the whole process's, so it is raised for one row at a time.
        before = csv.field_size_limit(_MAX_CELL_CHARACTERS)
        try:
            cells = next(reader, None)
        finally:
            csv.field_size_limit(before)
        if cells is None:
            return
        yield reader.line_num, cells


def _regularity(sample: list[str], separator: str) -> float:
    """The share of rows that this separator cuts into the same number of cells, if it cuts most.

    `csv.Sniffer` is misled by titles and by the commas and apostrophes of dialogue.
    """
    rows = _reader(sample, separator, is_quoted=separator != "\t", strict=False)
    widths = [len(row) for row in islice((row for _, row in rows if any(row)), SAMPLE_ROWS)]
    cut = Counter(width for width in widths if width > 1)
    if 3 * cut.total() <= len(widths) or (separator != "\t" and 2 * cut.total() < len(widths)):
        return 0
    return cut.total() / len(widths) if separator == "\t" else max(cut.values()) / len(widths)


def _is_well_quoted(sample: list[str], separator: str) -> bool:
    reader = _reader(sample, separator, is_quoted=True, strict=True)
    try:
        for _ in reader:
            pass
    except csv.Error:
        return False
    return True


def _json_objects(name: str, lines: Iterable[str], is_array: bool) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(["\n".join(lines)] if is_array else lines, start=1):
        if not line.strip():
            continue
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            where = number + getattr(error, "lineno", 1) - 1
            raise TextgenError(
                f"{name}, line {where}: not valid JSON; give one whole object a line."
            ) from None
        for position, record in enumerate(value if is_array else [value], start=number):
            if not isinstance(record, dict):
                raise TextgenError(f"{name}, line {position}: not an object; give one a line.")
            yield position, record


def _object_rows(records: Iterator[tuple[int, Any]]) -> Iterator[Row]:
    sample = list(islice(records, SAMPLE_ROWS))
    keys = list(dict.fromkeys(key for _, record in sample for key in record))
    yield Row(0, keys)
    for line, record in chain(sample, records):
        yield Row(line, [_cell_text(record.get(key)) for key in keys])


def _cell_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_cell_text, value))
    if value is None or isinstance(value, dict):
        return ""
    # Escapes can spell what decoding never saw: other line ends, or half of an emoji.
    return normalize(str(value).encode(errors="replace").decode()).strip()
