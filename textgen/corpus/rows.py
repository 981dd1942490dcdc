"""The rows of a CSV, TSV or JSON Lines file, however it separates and quotes them."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from textgen.corpus.blocks import split_lines
from textgen.corpus.normalize import normalize
from textgen.corpus.titles import SPEAKER_TITLES, TEXT_TITLES, column_key
from textgen.errors import TextgenError

type Record = dict[str, Any]

SAMPLE_ROWS = 200
_SEPARATORS = "\t;,|"  # on a tie, the one that is rarer in text wins
_QUOTED_BREAK = re.compile(r'\t"[^"\t]*\n')  # a cell that goes on in the next line
_MAX_KEYS = 200
_MAX_CELL_CHARACTERS = 100_000_000


class Row(NamedTuple):
    line: int  # where it begins
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(name: str, blocks: Callable[[], Iterator[str]]) -> Iterator[Row]:
    """The rows that are not empty. `blocks` gives the file's text from its start."""
    first = next(blocks(), "")
    opening = "".join(first[:1000].split())
    if name.lower().endswith(("json", ".jsonl")) or opening.startswith(('{"', '[{"')):
        is_array = opening.startswith("[")
        return object_rows(lambda: _json_objects(name, split_lines(blocks()), is_array))
    rows = _separated_rows(name, blocks, [line + "\n" for line in first.split("\n")])
    return (row for row in rows if any(row.cells))


def _separated_rows(
    name: str, blocks: Callable[[], Iterator[str]], sample: list[str]
) -> Iterator[Row]:
    separator = max(_SEPARATORS, key=lambda separator: _regularity(sample, separator))
    if not _regularity(sample, separator):
        separator = "\x1f"  # one column, whose commas are text
    # Spreadsheets quote cells in any file; scripts that write tabs leave quotes as text.
    is_quoted = separator in ",;" or _is_well_quoted(split_lines(blocks()), separator)
    lines = split_lines(blocks())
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
    is_quoted = separator != "\t" or any(
        _QUOTED_BREAK.search(line) for line in sample[:SAMPLE_ROWS]
    )
    rows = _reader(sample, separator, is_quoted, strict=False)
    widths = [len(row) for row in islice((row for _, row in rows if any(row)), SAMPLE_ROWS)]
    cut = Counter(width for width in widths if width > 1)
    if 3 * cut.total() <= len(widths) or (separator != "\t" and 2 * cut.total() < len(widths)):
        return 0
    return cut.total() / len(widths) if separator == "\t" else max(cut.values()) / len(widths)


def _is_well_quoted(lines: Iterable[str], separator: str) -> bool:
    """Judged on the whole file, so that its length makes no difference."""
    widths: set[int] = set()

    def measured() -> Iterator[str]:
        for line in lines:
            widths.update([line.count(separator)] * bool(line.strip()))
            yield line + "\n"

    try:
        breaks = sum(
            "\n" in cell for _, row in _reader(measured(), separator, True, True) for cell in row
        )
    except csv.Error:
        return False
    # If every line is a whole row by itself, two stray quotation marks only seem to join some.
    return not (breaks and len(widths) == 1 and widths != {0})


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


def object_rows(records: Callable[[], Iterable[tuple[int, Record]]]) -> Iterator[Row]:
    """A row of all the keys, on line 0, and then the records. They are read twice."""
    shapes = dict.fromkeys(tuple(record) for _, record in records())
    columns = {key: key for shape in shapes for key in shape}
    # Where a file calls its text "text" at first and "body" later, that is one column.
    for titles in (TEXT_TITLES, SPEAKER_TITLES):
        alike = [key for key in columns if column_key(key).replace(" ", "") in titles]
        if alike and all(sum(key in alike for key in shape) < 2 for shape in shapes):
            columns |= dict.fromkeys(alike, alike[0])
    keys = list(dict.fromkeys(columns.values()))
    if len(keys) > _MAX_KEYS:  # which are then data, such as dates or ids
        titles = TEXT_TITLES | SPEAKER_TITLES
        keys[_MAX_KEYS:] = [key for key in keys[_MAX_KEYS:] if column_key(key) in titles]
    yield Row(0, keys)
    for line, record in records():
        cells = {columns[key]: cell_text(value) for key, value in record.items()}
        if any(cells.values()):
            yield Row(line, [cells.get(key, "") for key in keys])


def cell_text(value: object) -> str:
    """A list's items go on lines of their own, however deep they lie."""
    lines, stack = [], [value]
    while stack:
        if isinstance(value := stack.pop(), list):
            stack += reversed(value)
        elif isinstance(value, dict):  # such as a message's author
            stack.append(value.get("name") or value.get("username"))
        elif value is not None:
            # Escapes can spell what decoding never saw: other line ends, or half of an emoji.
            lines.append(normalize(str(value).encode(errors="replace").decode()).strip())
    return "\n".join(lines)
