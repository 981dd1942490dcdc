"""`textgen speakers`."""

from dataclasses import asdict
from typing import Annotated, Unpack

from textgen.cli import console, flags
from textgen.options import TableOptions, select
from textgen.paths import source_list
lazy from textgen.corpus.reader import count_speakers


def speakers(
    sources: Annotated[list[str], flags.argument("SOURCE")],
    as_json: flags.Json = False,
    **options: Unpack[TableOptions],
) -> None:
    """List who speaks in a play or transcript.

    A SOURCE is what train takes.

    Example: textgen speakers earnest.txt
    """
    with console.Remarks() as remarks:
        cast = count_speakers(source_list(sources), select(TableOptions, options), remarks)
    if as_json:
        for speaker in cast:
            console.write_json(asdict(speaker))
        return
    table = console.table(left=("speaker",), right=("speeches", "characters"))
    for speaker in cast:
        table.add_row(
            console.one_line(speaker.name), f"{speaker.speeches:,}", f"{speaker.characters:,}"
        )
    console.show(table)
