"""Scores laid out for programs: JSON Lines, and tidy tables."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from textgen.cli import console
from textgen.cli.score_rows import Row, Voice
from textgen.options import Breakdown
from textgen.scoring.minimal_pairs import Accuracy
from textgen.scoring.result import Score, shares

_FIELDS = "text", "log_prob", "tokens", "characters", "perplexity", "bits_per_char"


def write_records(voices: list[Voice], rows: Iterable[Row], is_numbered: bool) -> None:
    for row in (row for row in rows if row.scores):
        for voice, score, share in zip(voices, row.scores, shares(row.scores), strict=True):
            record = {
                **_whose(voice),
                "row": row.number if is_numbered else None,
                **{field: getattr(score, field) for field in _FIELDS},
                "share": share if len(voices) > 1 else None,
                "words": [asdict(part) for part in score.words or []] or None,
                "pieces": [asdict(part) for part in score.pieces or []] or None,
            }
            console.write_json({key: value for key, value in record.items() if value is not None})


def write_table(
    voices: list[Voice],
    rows: Iterable[Row],
    titles: list[str],
    by: Breakdown | None,
    separator: str,
) -> None:
    """The input's columns come first. One whose title is taken gets "input_" before it."""
    whose = ["model", *["speaker"] * any(voice.speaker for voice in voices)]
    figures = ["position", by, "log_prob", "surprisal"] if by else [*_FIELDS]
    figures += ["share"] * (len(voices) > 1 and not by)
    taken, header = {"row", *whose, *figures}, []
    for title in titles:
        while title in taken:
            title = f"input_{title}"
        taken.add(title)
        header.append(title)
    write = console.row_writer(separator)
    header += ["row", *whose, *figures]
    for row in rows:
        if header:  # not before the first row, which may bring an error instead
            write(header)
            header = []
        cells = [row.cells.get(title, "") for title in titles]
        for index, voice in enumerate(voices):
            start = [*cells, row.number, *map(_whose(voice).get, whose)]
            for values in _values(row.scores, index, by) if row.scores else [[""] * len(figures)]:
                write(start + values[: len(figures)])


def write_accuracies(results: list[tuple[Voice, Accuracy]], as_csv: bool) -> None:
    records = [_whose(voice) | asdict(accuracy) for voice, accuracy in results]
    if not any(voice.speaker for voice, _ in results):
        records = [{k: v for k, v in record.items() if k != "speaker"} for record in records]
    if as_csv:
        write = console.row_writer(",")
        for cells in [[*records[0]], *([*record.values()] for record in records)]:
            write(cells)
    else:
        for record in records:
            console.write_json(record)


def _whose(voice: Voice) -> dict[str, Any]:
    return {"model": str(voice.model.path), "speaker": voice.speaker}


def _values(scores: tuple[Score, ...], index: int, by: Breakdown | None) -> Iterator[list[Any]]:
    score = scores[index]
    if by is None:
        yield [*(getattr(score, field) for field in _FIELDS), shares(scores)[index]]
    for position, part in enumerate(score.words or score.pieces or [], 1):
        yield [position, console.one_line(part.text), part.log_prob, part.surprisal]
