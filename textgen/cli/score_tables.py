"""Scores laid out for people."""

from collections.abc import Iterable, Sequence

lazy from rich.table import Table
lazy from rich.text import Text

from textgen.cli import console
from textgen.cli.score_rows import Row, Voice
from textgen.figures import probability
from textgen.scoring.minimal_pairs import Accuracy
from textgen.scoring.result import Score, shares

_FIGURES = ("probability", "log prob", "perplexity", "bits/char")
_COLOURS = ((4, "green"), (9, "yellow"), (14, "dark_orange"))  # up to so many bits; then red
_LONGEST_BAR = 30
_MARK = "*"


def show_comparison(voices: Sequence[Voice], rows: Sequence[Sequence[Score]]) -> None:
    """Texts side by side under one model, or each text under several."""
    names = [voice.label for voice in voices]
    if len(names) == 1:
        scores = [row[0] for row in rows]
        console.show(_table("text", [_label(score) for score in scores], scores, with_shares=False))
    else:
        for index, row in enumerate(rows):
            console.show(
                "\n" * bool(index) + _label(row[0]), _table("model", names, row, with_shares=True)
            )
    for row in rows:
        for name, score in zip(names, row, strict=True):
            if score.words or score.pieces:
                console.show("", _label(score) + f" ({name})" * (len(row) > 1), _breakdown(score))
    if len(names) > 1:
        console.remark(f"{_MARK} likeliest. Between models compare bits/char, not perplexity.")
    elif len(rows) > 1:
        console.remark(f"{_MARK} likeliest. Between texts of different lengths compare bits/char.")


def show_lines(voices: Sequence[Voice], rows: Iterable[Row]) -> None:
    """A file's scores as they come, in columns parted by tabs."""
    is_compared, write = len(voices) > 1, console.row_writer("\t")
    heading = [*_FIGURES, *["share", "model"] * is_compared, "text"]
    for number, scores, cells in rows:
        if number == 1:
            write(heading)
        if scores:
            for voice, score, share in zip(voices, scores, shares(scores), strict=True):
                comparison = [f"{share:.1%}", voice.label] if is_compared else []
                write([*_figures(score), *comparison, _label(score)])
        elif cells:  # a table's empty cell keeps its row
            for _ in voices:
                write([""] * len(heading))


def show_accuracies(results: Sequence[tuple[Voice, Accuracy]]) -> None:
    table = console.table(left=("model", "group"), right=("pairs", "accuracy"))
    for voice, result in results:
        is_total = result.group is None
        group = "(all)" if is_total else console.one_line(result.group or "")
        figures = f"{result.pairs:,}", f"{result.accuracy:.1%}"
        table.add_row(voice.label, group, *figures, style="bold" if is_total else None)
    console.show(table)


def _label(score: Score) -> str:
    return "(whole file)" if score.text is None else console.one_line(score.text)


def _figures(score: Score) -> list[str]:
    return [
        probability(score.log_prob),
        f"{score.log_prob:.2f}",
        f"{score.perplexity:.1f}",
        f"{score.bits_per_char:.3f}",
    ]


def _table(
    heading: str, labels: Sequence[str], scores: Sequence[Score], *, with_shares: bool
) -> Table:
    is_compared = len(scores) > 1
    table = console.table(
        left=(heading,), right=(*_FIGURES, *["share"] * with_shares, *[""] * is_compared)
    )
    best = max(score.log_prob for score in scores)
    for label, score, share in zip(labels, scores, shares(scores), strict=True):
        is_best = is_compared and score.log_prob == best
        cells = [*_figures(score), *[f"{share:.1%}"] * with_shares, *[_MARK] * is_best]
        table.add_row(label, *cells, style="bold" if is_best else None)
    return table


def _breakdown(score: Score) -> Table:
    table = console.table(left=("word" if score.words else "token",), right=("surprisal (bits)",))
    table.add_column(no_wrap=True)
    for part in score.words or score.pieces or []:
        colour = next((name for bits, name in _COLOURS if part.surprisal < bits), "red")
        label = "(end)" if score.words and part.text == "\n" else console.one_line(part.text)
        bar = "■" * min(_LONGEST_BAR, round(part.surprisal))
        shown = label if score.words else f"'{label}'"
        table.add_row(Text(shown, colour), f"{part.surprisal:.2f}", Text(bar, colour))
    return table
