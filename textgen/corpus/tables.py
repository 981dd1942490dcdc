"""What a table gives: its text, its speeches, or its pairs."""

# Lists of words are easier to read as text.
# ruff: noqa: SIM905

import re
import unicodedata
from collections.abc import Iterator

from textgen.corpus.columns import Table, column_key
from textgen.corpus.directions import drop_directions, parentheses_are_directions
from textgen.corpus.speakers import ChatLog, Speech, name_key
from textgen.corpus.unwrap import join_lines
from textgen.observer import Observer
from textgen.options import ReadOptions

_SPEAKER_TITLES = frozenset(
    "character speaker name char person player role who author user username sender".split()
)
_TEXT_TITLES = frozenset(
    "line lines dialogue dialog text speech utterance quote sentence message content body words "
    "transcript tweet playerline".split()
)
_INPUT_TITLES = frozenset("input source src prompt question".split())
_OUTPUT_TITLES = frozenset("output target tgt trg response completion answer".split())
# These show that a row is a header, but not which way the user wants to convert.
_PAIR_TITLES = _INPUT_TITLES.union(
    _OUTPUT_TITLES,
    "in out from to x y word spelling pronunciation phonemes phones ipa lemma form singular plural "
    "text label original translation transliteration date iso before after english french german "
    "spanish italian russian persian chinese latin en fr de es ru fa zh".split(),
)
_SCENE_TITLES = frozenset("play act scene season episode chapter conversation".split())
_LOG_TITLES = frozenset(
    "author user username sender from message date time datetime timestamp ts created sent".split()
)
_NOBODY = re.compile(r"[\[(].*[\])]|(?:stage|scene) ?directions?|directions?|n/?a|null|nan|none")
# Longer runs mean a table that is sorted by speaker, or one person's posts.
_MAX_ROWS_A_SPEECH = 20
_LINE_NUMBERS_SHOWN = 10


def table_texts(name: str, blocks: Iterator[str], options: ReadOptions) -> Iterator[str]:
    """The cells of the text column."""
    table = _open(name, blocks, options)
    if table.columns:
        speaker_column = _named(table, options.get("speaker_column"))
        column = _text_column(table, options, speaker_column)
        yield from filter(None, (row.cell(column) for row in table.rows()))


def table_speeches(name: str, blocks: Iterator[str], options: ReadOptions) -> list[Speech]:
    """The speeches, each joined from the rows that one speaker has in a row within a scene."""
    table = _open(name, blocks, options)
    if not table.columns:
        return []
    speaker_column = _speaker_column(table, options)
    text_column = _text_column(table, options, speaker_column)
    scene = dict.fromkeys(_scene_columns(table), "")
    runs: list[tuple[str, list[str]]] = []
    speaker, last_turn = "", None
    for row in table.rows():
        named = join_lines([row.cell(speaker_column)]).rstrip(": ")
        if _NOBODY.fullmatch(name_key(named)):
            continue
        # An empty cell means the same as the one above: spreadsheets save merged cells so.
        scene = {n: unicodedata.normalize("NFKC", row.cell(n)) or old for n, old in scene.items()}
        if named:
            speaker = drop_directions(named, parentheses=True)
            turn = (name_key(speaker), scene)
            if turn != last_turn:
                runs.append((speaker, []))
            last_turn = turn
        if runs:
            runs[-1][1].append(join_lines(row.cell(text_column).split("\n")))
    is_dialogue = len(runs) > 1 and sum(len(r) for _, r in runs) <= _MAX_ROWS_A_SPEECH * len(runs)
    if not is_dialogue:
        runs = [(speaker, [text]) for speaker, texts in runs for text in texts]
    parentheses = parentheses_are_directions(join_lines(texts) for _, texts in runs)
    speeches = (Speech(who, drop_directions(join_lines(texts), parentheses)) for who, texts in runs)
    is_log = any(_LOG_TITLES.intersection(column_key(title).split()) for title in table.header)
    return (ChatLog if is_log else list)(s for s in speeches if s.speaker and s.text)


def table_pairs(
    name: str, blocks: Iterator[str], options: ReadOptions, observer: Observer
) -> Iterator[str]:
    """Each row as its input, a tab and its output."""
    asked = pair_titles(options)
    titles = [title for title in asked if not title.isdecimal()]
    table = Table(name, blocks, titles or _PAIR_TITLES, needed=1 if titles else 2)
    if not table.columns:
        return
    columns = _pair_columns(table, asked)
    incomplete = []
    for row in table.rows():
        if not asked and any(row.cells[table.columns[-1] + 1 :]):
            raise table.unclear(
                f"has an extra cell on line {row.line}", "mend it, or give --column INPUT,OUTPUT"
            )
        sides = [join_lines(row.cell(column).split("\n")) for column in columns]
        if all(sides):
            yield "\t".join(sides)
        else:
            incomplete.append(row.line)
    if incomplete:
        shown = ", ".join(map(str, incomplete[:_LINE_NUMBERS_SHOWN]))
        more = len(incomplete) - _LINE_NUMBERS_SHOWN
        observer.remark(
            f"{name}: passed over rows with a missing side, on line {shown}"
            + (f" and {more:,} more." if more > 0 else ".")
        )


def pair_titles(options: ReadOptions) -> list[str]:
    """The input and output columns that were asked for, if any."""
    column = options.get("column")
    return [title.strip() for title in column.split(",")] if column else []


def _named(table: Table, title: str | None) -> int | None:
    return table.named(title) if title else None


def _open(name: str, blocks: Iterator[str], options: ReadOptions) -> Table:
    asked = [
        t for t in (options.get("column"), options.get("speaker_column")) if t and not t.isdecimal()
    ]
    return Table(name, blocks, {*asked, *_SPEAKER_TITLES, *_TEXT_TITLES})


def _speaker_column(table: Table, options: ReadOptions) -> int:
    if title := options.get("speaker_column"):
        return table.named(title)
    taken = _named(table, options.get("column"))
    return _only(table, table.usual(_SPEAKER_TITLES, taken), "speaker", "--speaker-column")


def _text_column(table: Table, options: ReadOptions, speaker_column: int | None) -> int:
    if title := options.get("column"):
        return table.named(title)
    taken = [speaker_column, *_scene_columns(table)]
    others = [column for column in table.wordy() or table.columns if column not in taken]
    return _only(table, table.usual(_TEXT_TITLES, speaker_column) or others, "text", "--column")


def _scene_columns(table: Table) -> list[int]:
    keys = (re.sub(r" (id|no|number|num)$", "", column_key(title)) for title in table.header)
    return [column for column, key in enumerate(keys) if key in _SCENE_TITLES]


def _pair_columns(table: Table, asked: list[str]) -> list[int]:
    if asked:
        return [table.named(title) for title in asked]
    inputs, outputs = table.usual(_INPUT_TITLES), table.usual(_OUTPUT_TITLES)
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
