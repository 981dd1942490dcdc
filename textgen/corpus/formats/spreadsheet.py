"""Excel and OpenDocument workbooks. Each sheet is a table."""

from collections.abc import Iterator
from typing import Any

lazy from python_calamine import CalamineWorkbook

from textgen.corpus.content import Content, Input
from textgen.corpus.rows import Row, cell_text

TAKEN_FOR = "a spreadsheet; only its text is kept"


def matches(input: Input) -> bool:
    return "xl/workbook.xml" in input.members or input.file.suffix in (".xlsx", ".xls", ".ods")


def read(input: Input) -> Content:
    with input.parsing("a spreadsheet"):
        book = CalamineWorkbook.from_filelike(input.file.content)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        ]
    return Content(tables=map(_rows, sheets))


def _rows(sheet: list[list[Any]]) -> Iterator[Row]:
    for line, values in enumerate(sheet, 1):
        # Every number comes as a float.
        cells = [
            cell_text(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values
        ]
        if any(cells):
            yield Row(line, cells)
