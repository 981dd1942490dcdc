"""From what `textgen score` is given to rows of scores."""

import json
from collections.abc import Iterable, Iterator
from itertools import tee
from typing import NamedTuple

from textgen.api.model import Model
from textgen.cli import console
from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.corpus.unwrap import join_lines
from textgen.errors import TextgenError, UsageError
from textgen.observer import Observer
from textgen.options import ReadOptions, ScoreOptions
from textgen.scoring.minimal_pairs import Accuracy
from textgen.scoring.result import NOTHING, Score
lazy from textgen.corpus.reader import read_documents, read_entries
lazy from textgen.corpus.spool import Spool


class Voice(NamedTuple):
    model: Model
    speaker: str | None
    label: str

    def options(self, keywords: ScoreOptions) -> ScoreOptions:
        return keywords | {"speaker": self.speaker}


class Row(NamedTuple):
    number: int  # from 1
    scores: tuple[Score, ...]  # under each voice; none if its text is empty
    cells: dict[str, str]  # of the input table


def of_texts(voices: list[Voice], texts: list[str], keywords: ScoreOptions) -> list[Row]:
    return [Row(n, scores, {}) for n, scores in enumerate(_scores(voices, texts, keywords), 1)]


def of_whole(
    voices: list[Voice], file: str, reading: ReadOptions, keywords: ScoreOptions, observer: Observer
) -> Row:
    # Parking the text gives the bar its total, and lets several models read standard input.
    spool, line_ends, block = Spool(), 0, ""
    for document in read_documents([file], reading, observer):
        for block in document.blocks:
            spool.append([block])
            line_ends += block.count("\n")
    # A file of one line is that line, whether or not its editor has ended it.
    unscored = "\n" * (line_ends == 1 and block.endswith("\n"))

    def score(voice: Voice) -> Score:
        blocks = (block.removesuffix(unscored) for block in spool.blocks("Scoring", observer))
        return voice.model.score_whole(blocks, **voice.options(keywords))

    return Row(1, tuple(map(score, voices)), {})


def of_file(
    voices: list[Voice], file: str, reading: ReadOptions, keywords: ScoreOptions, observer: Observer
) -> tuple[list[str], Iterator[Row]]:
    """The titles of the file's columns, if it has any, and its rows."""
    is_items = all(voice.model.saved.config.mode.is_items for voice in voices)
    spool, count = Spool(), 0
    titles: dict[str, None] = {}

    def parked() -> Iterator[str]:
        nonlocal count
        for texts, header, cells in read_entries(file, reading, observer):
            if is_items and header:
                texts = [join_lines(text.split("\n")) for text in texts]
            titles.update(dict.fromkeys(header := _distinct(header)))
            count += all(texts)
            text = "\t".join(texts) if all(texts) else ""
            yield json.dumps([text, dict(zip(header, cells, strict=False))], ensure_ascii=False)
            yield "\n"

    def rows() -> Iterator[Row]:
        lines = split_lines(spool.blocks("", Observer()))
        entries, ahead = tee(map(json.loads, lines))
        scored = _scores(voices, (text for text, _ in ahead if text), keywords)
        totals, done = [NOTHING] * len(voices), 0
        for number, (text, cells) in enumerate(entries, 1):
            if scores := next(scored) if text else ():
                totals = [total + score for total, score in zip(totals, scores, strict=True)]
                observer.progress("Scoring", done := done + 1, count)
            yield Row(number, scores, cells)
        console.write("", flush=True)  # the summary comes after the last row
        for voice, total in zip(voices, totals, strict=True):
            observer.remark(
                f"{voice.label}: {count:,} line{'s' * (count != 1)}, {total.tokens:,} tokens, "
                f"perplexity {total.perplexity:,.2f}, {total.bits_per_char:.3f} bits per character."
            )

    spool.append(cut_blocks(parked()))
    if not count:
        raise TextgenError(f"{file} has no text to score; give another file.")
    return list(titles), rows()


def of_pairs(
    voices: list[Voice],
    file: str,
    reading: ReadOptions,
    compare: str,
    group: str | None,
    keywords: ScoreOptions,
    observer: Observer,
) -> list[tuple[Voice, Accuracy]]:
    sides = [title.strip() for title in compare.split(",")]
    if len(sides) != 2 or not all(sides):
        raise UsageError("--compare names two columns: --compare GOOD,BAD.")
    entries = read_entries(file, reading, observer, sides + ([] if group is None else [group]))
    rows = [entry.texts for entry in entries]
    if not (whole := [row for row in rows if all(row[:2])]):
        raise TextgenError(f"{file} has no row with both of {compare}; give another file.")
    if lacking := len(rows) - len(whole):
        observer.remark(f"Passed over {lacking:,} row{'s' * (lacking > 1)} with a missing side.")
    # A blank group would look like the row for all pairs.
    good, bad, *groups = zip(*([cell or "(blank)" for cell in row] for row in whole), strict=True)
    return [
        (voice, accuracy)
        for voice in voices
        for accuracy in voice.model.compare(good, bad, *groups, **voice.options(keywords))
    ]


def _scores(
    voices: list[Voice], texts: Iterable[str], keywords: ScoreOptions
) -> Iterator[tuple[Score, ...]]:
    copies = zip(voices, tee(texts, len(voices)), strict=True)
    return zip(*(v.model.scores(copy, **v.options(keywords)) for v, copy in copies), strict=True)


def _distinct(titles: list[str]) -> list[str]:
    """A title that is missing or repeated gets its column's number."""
    return [
        title if title and title not in titles[:n] else f"{title or 'column'}_{n + 1}"
        for n, title in enumerate(titles)
    ]
