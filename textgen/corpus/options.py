"""What the user can say about how sources are read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from textgen.errors import UsageError

Source = str | os.PathLike[str]  # a file, a folder, "-" or "gutenberg:1342"


def check_sources(sources: Sequence[Source]) -> Sequence[Source]:
    if not sources or "" in sources:
        raise UsageError("No source was given; name a file, a folder, - or gutenberg:NUMBER.")
    return sources


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line flag of the same name."""

    lines: bool = False
    pairs: bool = False
    speaker: str | None = None
    column: str | None = None  # with pairs: "INPUT,OUTPUT"
    speaker_column: str | None = None
    encoding: str | None = None
    raw: bool = False
    straight_quotes: bool = False

    def __post_init__(self) -> None:
        for flag, value in (
            ("--speaker", self.speaker),
            ("--column", self.column),
            ("--speaker-column", self.speaker_column),
        ):
            if value is not None and not value.strip():
                raise UsageError(f"{flag} is empty; give it a name.")
        if self.pairs and (self.lines or self.speaker or self.speaker_column):
            raise UsageError(
                "--pairs does not go with --lines, --speaker or --speaker-column; leave one out."
            )
        if self.pairs and self.column and [*map(bool, self.pair_columns)] != [True, True]:
            raise UsageError("With --pairs, --column names two columns: --column INPUT,OUTPUT.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise UsageError(
                    f"'{self.encoding}' is not a text encoding; "
                    "try utf-8, utf-16, cp1252, cp1251 or gb18030."
                ) from None

    @property
    def items(self) -> bool:
        """Whether the text is independent items, one a line, and not running text."""
        return self.lines or self.pairs or self.speaker is not None

    @property
    def pair_columns(self) -> list[str]:
        """The input and output columns that were asked for, if any."""
        return [name.strip() for name in self.column.split(",")] if self.column else []
