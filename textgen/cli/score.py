"""`textgen score`."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Unpack

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.observer import Observer
from textgen.options import FileOptions, ReadOptions, ScoreOptions, select

if TYPE_CHECKING:
    from textgen.scoring.result import Score

Row = tuple["Score", ...]  # one text's score under each model


class _Options(FileOptions, ScoreOptions, total=False):
    pass


def score(
    texts: Annotated[list[str] | None, argument("TEXT")] = None,
    model: Annotated[
        list[str] | None,
        flag(f"{flags.MODEL_HELP} Repeat it to compare.", "--model", "-m", metavar="MODEL"),
    ] = None,
    file: Annotated[str | None, flag("Score each line of this.", metavar="FILE")] = None,
    whole: Annotated[bool, flag("Score --file as one text.", "--whole")] = False,
    *,
    as_json: flags.Json = False,
    **options: Unpack[_Options],
) -> None:
    """Say how probable a text is.

    Each TEXT is scored on its own.

    Example: textgen score "I had washed my car" "I had my car washed"
    """
    from textgen.cli import score_tables

    if texts == ["-"] and file is None:
        texts, file = None, "-"
    if bool(texts) == (file is not None):
        raise UsageError('Give either some text to score, such as "A sentence.", or --file FILE.')
    reading, keywords = select(FileOptions, options), select(ScoreOptions, options)
    if file is None and (whole or reading):
        raise UsageError("--whole, --speaker and the flags on how to read a file need --file FILE.")
    with console.Remarks() as remarks:
        models = [textgen.load(name, observer=remarks) for name in model or []]
        models = models or [textgen.load(observer=remarks)]
        if len({opened.saved.config.mode.is_items for opened in models}) > 1:
            keywords.setdefault("end", False)  # or only some of the models would pay for the end
        if file is None:
            typed = map(flags.typed_or_piped, texts or [])
            rows: Iterable[Row] = list(_rows(models, typed, keywords))
        else:
            if not options.get("context"):
                reading["pairs"] = models[0].saved.config.mode.has_encoder
            rows = _file_rows(models, file, reading, whole, keywords, remarks)
        if as_json:
            _write_records(models, rows)
        elif file is None or whole:
            score_tables.show_comparison(models, list(rows))
        else:
            score_tables.show_lines(models, rows)


def _rows(
    models: list["textgen.Model"], texts: Iterable[str], keywords: ScoreOptions
) -> Iterator[Row]:
    copies = zip(models, itertools.tee(texts, len(models)), strict=True)
    return zip(*(model.scores(copy, **keywords) for model, copy in copies), strict=True)


def _file_rows(
    models: list["textgen.Model"],
    file: str,
    reading: ReadOptions,
    whole: bool,
    keywords: ScoreOptions,
    observer: Observer,
) -> Iterator[Row]:
    from textgen.cli.score_tables import summary
    from textgen.corpus.blocks import split_lines
    from textgen.corpus.reader import read_documents
    from textgen.corpus.spool import Spool
    from textgen.scoring.result import NOTHING

    # Parking the text gives the bar its total, and lets several models read standard input.
    spool = Spool()
    for document in read_documents([file], reading, observer):
        spool.append(itertools.chain(document.blocks, ["\n"] * (not whole)))
    if whole:
        yield tuple(m.score_whole(spool.blocks("Scoring", observer), **keywords) for m in models)
        return
    totals, count, done = [NOTHING] * len(models), 0, 0
    lines = filter(str.strip, split_lines(spool.blocks("", Observer())))
    for row in _rows(models, lines, keywords):
        totals = [total + score for total, score in zip(totals, row, strict=True)]
        count, done = count + 1, done + row[0].characters
        observer.progress("Scoring", min(done, spool.characters - 1), spool.characters)
        yield row
    observer.progress("Scoring", spool.characters, spool.characters)
    console.write("", flush=True)  # the summary comes after the last row
    for model, total in zip(models, totals, strict=True):
        observer.remark(summary(model, total, count))


def _write_records(models: list["textgen.Model"], rows: Iterable[Row]) -> None:
    from textgen.scoring.result import shares

    paths = [str(model.path) for model in models]
    for row in rows:
        for path, score, share in zip(paths, row, shares(row), strict=True):
            record = {
                "model": path,
                "text": score.text,
                "log_prob": score.log_prob,
                "tokens": score.tokens,
                "characters": score.characters,
                "perplexity": score.perplexity,
                "bits_per_char": score.bits_per_char,
                "share": share if len(row) > 1 else None,
                "words": [asdict(part) for part in score.words or []] or None,
                "pieces": [asdict(part) for part in score.pieces or []] or None,
            }
            console.write_json({key: value for key, value in record.items() if value is not None})
