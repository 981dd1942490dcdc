"""`textgen score`."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, NamedTuple, Unpack

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.observer import Observer
from textgen.options import (
    FileOptions,
    Raw,
    ReadOptions,
    ScoreOptions,
    TableOptions,
    listed,
    select,
)

if TYPE_CHECKING:
    from textgen.scoring.result import Score

Row = tuple["Score", ...]  # one text's score under each voice


class Voice(NamedTuple):
    model: "textgen.Model"
    speaker: str | None
    label: str


class _Options(TableOptions, ScoreOptions, total=False):
    raw: Raw


def score(
    texts: Annotated[list[str] | None, argument("TEXT")] = None,
    model: flags.Models = None,
    file: Annotated[str | None, flag("Score each line of this.", metavar="FILE")] = None,
    whole: Annotated[bool, flag("Score --file as one text.", "--whole")] = False,
    *,
    as_json: flags.Json = False,
    **options: Unpack[_Options],
) -> None:
    """Say how probable a text is.

    Each TEXT is scored on its own. Repeat --speaker to compare voices. With --file, it also picks
    that speaker's lines.

    Example: textgen score "I had washed my car" "I had my car washed"
    """
    from textgen.cli import score_tables

    if texts == ["-"] and file is None:
        texts, file = None, "-"
    if bool(texts) == (file is not None):
        raise UsageError('Give either some text to score, such as "A sentence.", or --file FILE.')
    speakers = listed(options.pop("speaker", None))
    reading, keywords = select(FileOptions, options), select(ScoreOptions, options)
    if file is None and (whole or reading):
        raise UsageError("--whole and the flags on how to read a file need --file FILE.")
    with console.Remarks() as remarks:
        models = flags.each_model(model)
        voices = [
            voice for opened in models for voice in _voices(opened, speakers, file is not None)
        ]
        if len({opened.saved.config.mode.is_items for opened in models}) > 1:
            keywords.setdefault("end", False)  # or only some of the models would pay for the end
        if file is None:
            typed = map(flags.typed_or_piped, texts or [])
            rows: Iterable[Row] = list(_rows(voices, typed, keywords))
        else:
            if not options.get("context"):
                reading["pairs"] = models[0].saved.config.mode.has_encoder
            rows = _file_rows(
                voices, file, reading | {"speaker": speakers}, whole, keywords, remarks
            )
        if as_json:
            _write_records(voices, rows)
        elif file is None or whole:
            score_tables.show_comparison([voice.label for voice in voices], list(rows))
        else:
            score_tables.show_lines([voice.label for voice in voices], rows)


def _voices(model: "textgen.Model", speakers: list[str], picks_lines: bool) -> list[Voice]:
    """Where `speakers` also pick a file's lines, a model that lacks them scores as it is."""
    from textgen.corpus.speakers import name_key
    from textgen.storage.names import short_name

    name, own = console.one_line(short_name(model.path)), set(map(name_key, model.speakers))
    wanted = [speaker for speaker in speakers if not picks_lines or name_key(speaker) in own]
    spelled = [model.speakers[model.voice_of(speaker) - 1] for speaker in wanted]
    labels = [f"{name} as {console.one_line(s)}" if len(own) > 1 else name for s in spelled]
    return [*map(Voice, [model] * len(spelled), spelled, labels)] or [Voice(model, None, name)]


def _rows(voices: list[Voice], texts: Iterable[str], keywords: ScoreOptions) -> Iterator[Row]:
    copies = zip(voices, itertools.tee(texts, len(voices)), strict=True)
    return zip(
        *(v.model.scores(copy, **keywords | {"speaker": v.speaker}) for v, copy in copies),
        strict=True,
    )


def _file_rows(
    voices: list[Voice],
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
        yield tuple(
            v.model.score_whole(
                spool.blocks("Scoring", observer), **keywords | {"speaker": v.speaker}
            )
            for v in voices
        )
        return
    totals, count, done = [NOTHING] * len(voices), 0, 0
    lines = filter(str.strip, split_lines(spool.blocks("", Observer())))
    for row in _rows(voices, lines, keywords):
        totals = [total + score for total, score in zip(totals, row, strict=True)]
        count, done = count + 1, done + row[0].characters
        observer.progress("Scoring", min(done, spool.characters - 1), spool.characters)
        yield row
    observer.progress("Scoring", spool.characters, spool.characters)
    console.write("", flush=True)  # the summary comes after the last row
    for voice, total in zip(voices, totals, strict=True):
        observer.remark(summary(voice.label, total, count))


def _write_records(voices: list[Voice], rows: Iterable[Row]) -> None:
    from textgen.scoring.result import shares

    for row in rows:
        for voice, score, share in zip(voices, row, shares(row), strict=True):
            record = {
                "model": str(voice.model.path),
                "speaker": voice.speaker,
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
