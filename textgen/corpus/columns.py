"""Finds a table's header, and the columns that hold its speakers and its text."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

from textgen.corpus.rows import SAMPLE_ROWS, Row
from textgen.corpus.titles import SPEAKER_TITLES, column_key
from textgen.errors import TextgenError

_MAX_TITLE_ROWS = 20
_SENTENCE_ENDS = tuple(".?!…。？！")
_NUMBER = re.compile(r"[-+]?[\d.,:/\s-]*|NA|N/A|NULL|NaN|None", re.IGNORECASE)


class Table:
    """Rows under a header. The header is the first row to have `needed` of the `titles`."""

    def __init__(
        self, name: str, rows: Iterator[Row], titles: Collection[str], needed: int = 1
    ) -> None:
        self.name = name
        sample = list(islice(rows, SAMPLE_ROWS))
        position = _find_header(sample, titles, needed)
        self.header = [] if position is None else sample[position].cells
        self._sample = sample if position is None else sample[position + 1 :]
        self._rest = rows
        self.first_line = 1 if position is None else sample[position].line + 1  # below the header
        width = len(self.header) or max((len(row.cells) for row in sample), default=0)
        is_json = position == 0 and sample[0].line == 0  # whose keys are all used somewhere
        self.columns = [
            n for n in range(width) if is_json or any(row.cell(n) for row in self._sample)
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

    def titled(self, titles: Collection[str], taken: int | None = None) -> list[int]:
        """The columns with exactly one of these titles, whatever they hold."""
        keys = (column_key(title).replace(" ", "") for title in self.header)
        return [n for n, key in enumerate(keys) if key in titles and n != taken]

    def has_scripts(self, titles: Collection[str]) -> bool:
        """Whether each row holds a whole episode, and no column says who speaks."""
        cells = [row.cell(n) for n in self.titled(titles) for row in self._sample]
        is_long = sum(cell.count("\n") for cell in cells) > 4 * len(cells)
        return is_long and not self.titled(SPEAKER_TITLES - {"name"})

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


def _find_header(sample: list[Row], wanted: Collection[str], needed: int) -> int | None:
    keys = {column_key(title) for title in wanted}
    if sample and sample[0].line == 0:
        return 0
    filled = [sum(map(bool, row.cells)) for row in sample]
    typical = sorted(filled)[len(filled) // 2] if filled else 0
    full_rows = 0
    for position, row in enumerate(sample[:_MAX_TITLE_ROWS]):
        if filled[position] < min(2, typical):
            continue  # a title
        # A sentence is no title, unless the user has asked for that very column.
        titles = [column_key(c) for c in row.cells if c in wanted or not c.endswith(_SENTENCE_ENDS)]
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
    return 0 if _has_titles_above_sentences(sample) else None


def _has_titles_above_sentences(sample: list[Row]) -> bool:
    """Lone words above a column of sentences are titles, whatever the words."""
    if len(sample) < 3:
        return False
    first, columns = sample[0].cells, range(len(sample[0].cells))
    below = [[row.cell(column) for row in sample[1:] if row.cell(column)] for column in columns]
    return all(
        len(title.split()) <= 1 and not title.endswith(_SENTENCE_ENDS) and title not in cells
        for title, cells in zip(first, below, strict=True)
    ) and any(
        title and len(cells) + len(first) > 3 and all(len(cell.split()) > 2 for cell in cells)
        for title, cells in zip(first, below, strict=True)
        if cells
    )
