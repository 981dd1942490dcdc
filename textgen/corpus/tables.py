"""What a table gives: its text, its speeches, or its pairs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textgen.corpus.columns import Table
from textgen.corpus.directions import drop_directions, without_directions
from textgen.corpus.plays import play_speeches
from textgen.corpus.rows import Row
from textgen.corpus.speakers import ChatLog, Speech, name_key
from textgen.corpus.titles import (
    INPUT_TITLES,
    LOG_TITLES,
    OUTPUT_TITLES,
    PAIR_TITLES,
    SCENE_TITLES,
    SENDER_TITLES,
    SPEAKER_TITLES,
    TEXT_TITLES,
    column_key,
)
from textgen.corpus.unwrap import join_lines
from textgen.observer import Observer
from textgen.options import ReadOptions

_NOBODY = re.compile(
    r"[\[(].*[\])]|(?i:(?:stage|scene)[ _]?(?:direction|description)s?|directions?|n/a|null|none)"
    r"|NA|NaN|nan"
)
_LISTED_NAME = re.compile(r"""\[(['"])(.+)\1\]""")  # as Python prints a list
# Longer runs mean a table that is sorted by speaker, or one person's posts.
_MAX_ROWS_A_SPEECH = 20
_LINE_NUMBERS_SHOWN = 10


class Entry(NamedTuple):
    """A table's row or a file's line."""

    texts: list[str]  # of the columns that were asked for; some may be empty
    titles: list[str]
    cells: list[str]


def table_texts(
    name: str, rows: Iterator[Row], options: ReadOptions, observer: Observer
) -> Iterator[str]:
    """The cells of the text column."""
    (table, columns), empty = _with_text_column(name, rows, options), []
    for row in table.rows() if columns else ():
        if text := row.cell(columns[0]):
            yield text
        else:
            empty.append(row.line)
    _remark_on(empty, name, "no text", observer)


def table_entries(
    name: str, rows: Iterator[Row], options: ReadOptions, wanted: Sequence[str]
) -> Iterator[Entry]:
    """Every row with all of its cells. Its texts are the `wanted` columns, or else the usual."""
    if wanted:
        table = Table(name, rows, [title for title in wanted if not title.isdecimal()])
        columns = [table.named(title) for title in wanted] if table.columns else []
    else:
        table, columns = (_with_pair_columns if options.get("pairs") else _with_text_column)(
            name, rows, options
        )
    next_line = table.first_line
    for row in table.rows() if columns else ():
        titles = table.header or [f"column_{n + 1}" for n in range(len(row.cells))]
        if len(titles) == 1:  # where an empty cell is saved as an empty line
            yield from [Entry([""], titles, [""])] * (row.line - next_line)
        yield Entry([row.cell(column) for column in columns], titles, row.cells)
        next_line = row.line + 1 + row.cell(0).count("\n")


def _with_text_column(
    name: str, rows: Iterator[Row], options: ReadOptions
) -> tuple[Table, list[int]]:
    if not (table := _open(name, rows, options)).columns:
        return table, []
    return table, [_text_column(table, options, _named(table, options.get("speaker_column")))]


def _with_pair_columns(
    name: str, rows: Iterator[Row], options: ReadOptions
) -> tuple[Table, list[int]]:
    asked = pair_titles(options)
    titles = [title for title in asked if not title.isdecimal()]
    table = Table(name, rows, titles or PAIR_TITLES, needed=1 if titles else 2)
    return table, _pair_columns(table, asked) if table.columns else []


def table_speeches(
    name: str, rows: Iterator[Row], options: ReadOptions, observer: Observer
) -> list[Speech]:
    """The speeches, each joined from the rows that one speaker has in a row within a scene."""
    table = _open(name, rows, options)
    if not table.columns:
        return []
    if table.has_scripts(TEXT_TITLES) and not options.get("speaker_column"):
        column = _text_column(table, options, None)
        return [s for row in table.rows() for s in play_speeches(row.cell(column).split("\n"))]
    speaker_column = _speaker_column(table, options)
    runs = _runs(table, speaker_column, _text_column(table, options, speaker_column), observer)
    title_words = {word for title in table.header for word in column_key(title).split()}
    is_typed = bool(SENDER_TITLES & title_words)  # so each row is a message, and has no directions
    is_dialogue = len(runs) > 1 and sum(len(r) for _, r in runs) <= _MAX_ROWS_A_SPEECH * len(runs)
    if is_typed or not is_dialogue:
        runs = [(speaker, [text]) for speaker, texts in runs for text in texts]
    speeches = [Speech(speaker, join_lines(texts)) for speaker, texts in runs]
    spoken = speeches if is_typed else without_directions(speeches)
    return (ChatLog if LOG_TITLES & title_words else list)(filter(all, spoken))


def _runs(
    table: Table, speaker_column: int, text_column: int, observer: Observer
) -> list[tuple[str, list[str]]]:
    scene = dict.fromkeys(_scene_columns(table), "")
    runs: list[tuple[str, list[str]]] = []
    last_turn, unspoken = None, []
    for row in table.rows():
        named = _LISTED_NAME.sub(r"\2", join_lines([row.cell(speaker_column)])).rstrip(": ")
        text = join_lines(row.cell(text_column).split("\n"))
        if _NOBODY.fullmatch(named) or not (named or runs):
            unspoken.append(row.line)
            continue
        # An empty cell means the same as the one above: spreadsheets save merged cells so.
        scene = {n: unicodedata.normalize("NFKC", row.cell(n)) or old for n, old in scene.items()}
        if named:
            speaker = drop_directions(named, parentheses=True).replace("', '", " and ")
            if (turn := (name_key(speaker), scene)) != last_turn:
                runs.append((speaker, []))
            last_turn = turn
        runs[-1][1].append(text)
        unspoken += [row.line] * (not text)
    _remark_on(unspoken, table.name, "no speaker or no text", observer)
    return runs


def table_pairs(
    name: str, rows: Iterator[Row], options: ReadOptions, observer: Observer
) -> Iterator[str]:
    """Each row as its input, a tab and its output."""
    (table, columns), asked = _with_pair_columns(name, rows, options), pair_titles(options)
    incomplete = []
    for row in table.rows() if columns else ():
        if not asked and any(row.cells[table.columns[-1] + 1 :]):
            raise table.unclear(
                f"has an extra cell on line {row.line}", "mend it, or give --column INPUT,OUTPUT"
            )
        sides = [join_lines(row.cell(column).split("\n")) for column in columns]
        if all(sides):
            yield "\t".join(sides)
        else:
            incomplete.append(row.line)
    _remark_on(incomplete, name, "a missing side", observer)


def _remark_on(lines: list[int], name: str, lack: str, observer: Observer) -> None:
    if lines:
        shown = ", ".join(map(str, lines[:_LINE_NUMBERS_SHOWN]))
        more = ", ..." * (len(lines) > _LINE_NUMBERS_SHOWN)
        rows = f"{len(lines):,} row{'s' * (len(lines) > 1)}"
        observer.remark(f"{name}: passed over {rows} with {lack}, on line {shown}{more}.")


def pair_titles(options: ReadOptions) -> list[str]:
    """The input and output columns that were asked for, if any."""
    column = options.get("column")
    return [title.strip() for title in column.split(",")] if column else []


def _named(table: Table, title: str | None) -> int | None:
    return table.named(title) if title else None


def _open(name: str, rows: Iterator[Row], options: ReadOptions) -> Table:
    asked = [
        t for t in (options.get("column"), options.get("speaker_column")) if t and not t.isdecimal()
    ]
    return Table(name, rows, {*asked, *SPEAKER_TITLES, *TEXT_TITLES})


def _speaker_column(table: Table, options: ReadOptions) -> int:
    if title := options.get("speaker_column"):
        return table.named(title)
    taken = _named(table, options.get("column"))
    return _only(
        table,
        table.usual(SPEAKER_TITLES, taken) or table.titled(SPEAKER_TITLES, taken),
        "speaker",
        "--speaker-column",
    )


def _text_column(table: Table, options: ReadOptions, speaker_column: int | None) -> int:
    if title := options.get("column"):
        return table.named(title)
    taken = [speaker_column, *_scene_columns(table)]
    others = [column for column in table.wordy() or table.columns if column not in taken]
    # `line` is as often a line's number as its text, but `text` is the text whatever it holds.
    titled = table.usual(TEXT_TITLES, speaker_column) or table.titled(
        TEXT_TITLES - {"line", "lines", "words"}, speaker_column
    )
    return _only(table, titled or others, "text", "--column")


def _scene_columns(table: Table) -> list[int]:
    keys = (re.sub(r" (id|no|number|num)$", "", column_key(title)) for title in table.header)
    return [column for column, key in enumerate(keys) if key in SCENE_TITLES]


def _pair_columns(table: Table, asked: list[str]) -> list[int]:
    if asked:
        return [table.named(title) for title in asked]
    inputs, outputs = table.titled(INPUT_TITLES), table.titled(OUTPUT_TITLES)
    if len(inputs) == len(outputs) == 1 and inputs != outputs:
        return inputs + outputs
    if len(table.columns) != 2:
        raise table.unclear(
            "does not have exactly two columns",
            "separate the sides with a tab, or choose them with --column INPUT,OUTPUT",
        )
    return table.columns


def _only(table: Table, columns: list[int], role: str, flag: str) -> int:
    if len(columns) != 1:
        raise table.unclear(f"has no clear {role} column", f"choose one with {flag}")
    return columns[0]
