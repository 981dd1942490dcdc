"""Flags that several commands share."""

from typing import Annotated, Any

import typer

from textgen.choices import DeviceName
from textgen.observer import Observer


def flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def advanced(help: str, *names: str, metavar: str | None = None) -> Any:
    option = flag(help, *names, metavar=metavar)
    option.rich_help_panel = "Advanced"
    return option


def argument(help: str, metavar: str) -> Any:
    return typer.Argument(help=help, metavar=metavar, show_default=False)


SOURCES_HELP = "Files, folders, archives, - for standard input, or gutenberg:NUMBER."
MODEL_HELP = "A path, a name in models/, or english. By default the newest, else english."

ModelFlag = Annotated[str | None, flag(MODEL_HELP, "--model", "-m", metavar="MODEL")]
Json = Annotated[bool, flag("Print JSON Lines and nothing else.", "--json")]
Seed = Annotated[int | None, flag("Make the result repeatable.", metavar="N")]
Device = Annotated[DeviceName, advanced("Where to compute. By default, wherever is fastest.")]
NoAttention = Annotated[bool, advanced("Use the recurrent network alone.", "--no-attention")]

Column = Annotated[
    str | None,
    advanced("A table's column of text; for pairs, INPUT,OUTPUT.", metavar="NAME"),
]
SpeakerColumn = Annotated[str | None, advanced("A table's column of speakers.", metavar="NAME")]
Speaker = Annotated[
    str | None, flag("Only this speaker's lines of a play or transcript.", metavar="NAME")
]
Encoding = Annotated[str | None, advanced("The encoding, if it is misjudged.", metavar="NAME")]
Raw = Annotated[
    bool, advanced("Keep Gutenberg headers, line wrapping and a table's layout.", "--raw")
]


def typed_or_piped(text: str) -> str:
    """The argument itself, or for "-" what comes on standard input."""
    if text != "-":
        return text
    from textgen.corpus.reader import ReadOptions, read_documents

    documents = read_documents(["-"], ReadOptions(raw=True), Observer())
    return "".join(block for document in documents for block in document.blocks).removesuffix("\n")
