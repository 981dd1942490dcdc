"""`textgen score`."""

from collections.abc import Iterable
from typing import Annotated, Unpack

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.options import FileOptions, Raw, ScoreOptions, TableOptions, listed, select
lazy from textgen.cli import score_data, score_rows, score_tables
lazy from textgen.cli.score_rows import Row, Voice
lazy from textgen.corpus.speakers import name_key
lazy from textgen.storage.names import short_name


class _Options(TableOptions, ScoreOptions, total=False):
    raw: Raw


def score(
    texts: Annotated[list[str] | None, argument("TEXT")] = None,
    model: flags.Models = None,
    file: Annotated[str | None, flag("Score each line or row of this.", metavar="FILE")] = None,
    whole: Annotated[bool, flag("Score --file as one text.", "--whole")] = False,
    compare: Annotated[
        str | None,
        flag("Say how often one column of --file is likelier than another.", metavar="GOOD,BAD"),
    ] = None,
    group: Annotated[
        str | None, flag("Give --compare for each value of this column too.", metavar="COLUMN")
    ] = None,
    *,
    as_csv: Annotated[bool, flag("Print one CSV table and nothing else.", "--csv")] = False,
    as_json: flags.Json = False,
    **options: Unpack[_Options],
) -> None:
    """Say how probable a text is.

    Each TEXT is scored on its own. Repeat --speaker to compare voices. With --file, it also picks
    that speaker's lines.

    Example: textgen score "I had washed my car" "I had my car washed"
    """
    if texts == ["-"] and file is None:
        texts, file = None, "-"
    if bool(texts) == (file is not None):
        raise UsageError('Give either some text to score, such as "A sentence.", or --file FILE.')
    speakers = listed(options.pop("speaker", None))
    reading, keywords = select(FileOptions, options), select(ScoreOptions, options)
    if file is None and (whole or reading or compare):
        raise UsageError("--whole, --compare and the flags on how to read a file need --file FILE.")
    if as_csv and as_json:
        raise UsageError("Give either --csv or --json.")
    if compare is not None and (whole or "by" in options or "column" in options):
        raise UsageError("--compare names its own columns; leave out --whole, --by and --column.")
    if group is not None and compare is None:
        raise UsageError("--group needs --compare GOOD,BAD.")
    with console.Remarks() as remarks:
        models, picks_lines = flags.each_model(model), file is not None and compare is None
        voices = [voice for opened in models for voice in _voices(opened, speakers, picks_lines)]
        if len({opened.saved.config.mode.is_items for opened in models}) > 1:
            keywords.setdefault("end", False)  # or only some of the models would pay for the end
        if file is not None and compare is not None:
            results = score_rows.of_pairs(voices, file, reading, compare, group, keywords, remarks)
            if as_json or as_csv:
                score_data.write_accuracies(results, as_csv)
            else:
                score_tables.show_accuracies(results)
            return
        titles: list[str] = []
        reading["speaker"] = speakers
        reading["pairs"] = models[0].saved.config.mode.has_encoder and not options.get("context")
        if file is None:
            typed = [flags.typed_or_piped(text) for text in texts or []]
            rows: Iterable[Row] = score_rows.of_texts(voices, typed, keywords)
        elif whole:
            rows = [score_rows.of_whole(voices, file, reading, keywords, remarks)]
        else:
            titles, rows = score_rows.of_file(voices, file, reading, keywords, remarks)
        if as_json:
            score_data.write_records(voices, rows, is_numbered=file is not None and not whole)
        elif as_csv:
            score_data.write_table(voices, rows, titles, options.get("by"), ",")
        elif file is None or whole or ("by" in options and console.is_terminal()):
            score_tables.show_comparison(voices, [row.scores for row in rows if row.scores])
        elif "by" in options:
            score_data.write_table(voices, rows, titles, options["by"], "\t")
        else:
            score_tables.show_lines(voices, rows)


def _voices(model: textgen.Model, speakers: list[str], picks_lines: bool) -> list[Voice]:
    """Where `speakers` also pick a file's lines, a model that lacks them scores as it is."""
    name, own = console.one_line(short_name(model.path)), set(map(name_key, model.speakers))
    wanted = [speaker for speaker in speakers if not picks_lines or name_key(speaker) in own]
    spelled = [model.speakers[model.voice_of(speaker) - 1] for speaker in wanted]
    return [
        Voice(model, speaker, f"{name} as {console.one_line(speaker)}" if len(own) > 1 else name)
        for speaker in spelled
    ] or [Voice(model, None, name)]
