"""Finds a table's header, and the columns that hold its speakers and its text."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

from textgen.corpus.normalize import normalize
from textgen.corpus.rows import SAMPLE_ROWS, Row, read_rows
from textgen.errors import TextgenError

_MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"[-+]?[\d.,:/\s-]*|NA|N/A|NULL|NaN|None", re.IGNORECASE)


def column_key(title: str) -> str:
    """`PlayerLine`, `player_line` and `Player Line` all give `player line`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", normalize(title))
    return " ".join(spaced.casefold().split())


class Table:
    """Rows under a header. The header is the first row to have `needed` of the `titles`."""

    def __init__(
        self, name: str, blocks: Iterator[str], titles: Collection[str], needed: int = 1
    ) -> None:
        self.name = name
        rows = read_rows(name, blocks)
        sample = list(islice(rows, SAMPLE_ROWS))
        position = _find_header(sample, {column_key(title) for title in titles}, needed)
        self.header = [] if position is None else sample[position].cells
        self._sample = sample if position is None else sample[position + 1 :]
        self._rest = rows
        width = len(self.header) or max((len(row.cells) for row in sample), default=0)
        self.columns = [
            column for column in range(width) if any(row.cell(column) for row in self._sample)
        ]

    def rows(self) -> Iterator[Row]:
        """The rows below the header. They can be read once."""
        for row in chain(self._sample, self._rest):
            if self.header and any(row.cells[len(self.header) :]):
                raise TextgenError(
                    f"{self.name}, line {row.line}: more cells than the header has; "
                    "put quotes round a cell that holds the separator."
                )
            if row.cells != self.header:  # joined files repeat it
                yield row

    def named(self, title: str) -> int:
        """The column that the user asked for, by its title or by its number."""
        for same in (str.strip, column_key):
            matches = [n for n, cell in enumerate(self.header) if same(cell) == same(title)]
            if len(matches) == 1:
                return matches[0]
        if title.isdecimal() and int(title) - 1 in self.columns:
            return int(title) - 1
        raise self.unclear(f"has no single column '{title}'", "give one's name or number")

    def usual(self, titles: Collection[str], taken: int | None = None) -> list[int]:
        """The columns of words with one of these titles, or else with one as part of theirs."""
        keys = {n: column_key(self.header[n]) for n in self.wordy() if self.header and n != taken}
        exact = [column for column, key in keys.items() if key.replace(" ", "") in titles]
        return exact or [n for n, key in keys.items() if any(w in titles for w in key.split())]

    def wordy(self) -> list[int]:
        """The columns that are not numbers: `line` is as often a line's number as its text."""
        return [
            column
            for column in self.columns
            if not all(_NUMBER.fullmatch(row.cell(column)) for row in self._sample)
        ]

    def unclear(self, problem: str, way_out: str) -> TextgenError:
        """An error that lists the columns to choose from."""
        titles = self.header or max((row.cells for row in self._sample[:5]), key=len, default=[])
        listed = ", ".join(
            f"{number} '{' '.join(title.split())[:30]}'"
            for number, title in enumerate(titles[:30], start=1)
        )
        return TextgenError(f"{self.name} {problem}; {way_out}. Its columns: {listed}.")


def _find_header(sample: list[Row], keys: set[str], needed: int) -> int | None:
    if sample and sample[0].line == 0:
        return 0
    filled = [sum(map(bool, row.cells)) for row in sample]
    typical = sorted(filled)[len(filled) // 2] if filled else 0
    full_rows = 0
    for position, row in enumerate(sample[:_MAX_TITLE_ROWS]):
        if filled[position] < min(2, typical):
            continue  # a title
        titles = [column_key(cell) for cell in row.cells]
        exact = sum(title in keys or title.replace(" ", "") in keys for title in titles)
        partial = sum(
            len(words) <= 3 and any(len(word) > 3 and word in keys for word in words)
            for words in map(str.split, titles)
        )
        is_first = full_rows == 0 or filled[position] > max(filled[:position])
        if is_first and (exact >= needed or partial >= 2):
            return position
        # Further down, one cell that says "name" is more likely data than a header.
        if exact > needed:
            return position
        full_rows += 1
    return None
