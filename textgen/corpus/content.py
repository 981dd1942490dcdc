"""What a format is given, and what it makes of it."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from textgen.corpus.decoding import NotTextError, decode, find_encoding, opening
from textgen.corpus.files import File
from textgen.corpus.rows import Row
from textgen.corpus.speakers import Speech
from textgen.errors import TextgenError
from textgen.observer import Observer
from textgen.options import ReadOptions

_OPENING_BYTES = 20_000


@dataclass
class Input:
    file: File
    options: ReadOptions
    observer: Observer
    wants_speeches: bool = False

    def __post_init__(self) -> None:
        self.magic = self.file.content.read(8)
        self._observers = iter([self.observer])  # a second reading repeats no remark

    @property
    def wants_table(self) -> bool:
        return any(map(self.options.get, ("column", "speaker_column", "pairs")))

    @cached_property
    def encoding(self) -> str:
        return find_encoding(self.file, self.options.get("encoding"), self.observer)

    @cached_property
    def opening(self) -> str:
        """The start of the text, which is enough to tell its format."""
        return opening(self.file, self.encoding, _OPENING_BYTES).lstrip()

    @cached_property
    def members(self) -> list[str]:
        """The names within the file, if it is a zip archive."""
        is_zip = self.magic.startswith(b"PK\x03\x04")
        return zipfile.ZipFile(self.file.content).namelist() if is_zip else []

    def blocks(self) -> Iterator[str]:
        """The whole text, from its start each time."""
        return decode(self.file, self.encoding, next(self._observers, Observer()))

    def text(self) -> str:
        return "".join(self.blocks())

    @contextmanager
    def parsing(self, kind: str) -> Iterator[None]:
        """Each library has errors of its own for a file that it cannot read."""
        self.file.content.seek(0)
        try:
            yield
        except TextgenError, MemoryError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0][:100]
            raise NotTextError(
                f"{self.file.name} cannot be read as {kind} ({cause}); save it again, or as text."
            ) from None


@dataclass(frozen=True)
class Content:
    """A file has text or tables. Where its format marks who speaks, it has `speeches` too."""

    text: Iterable[str] = ()  # in blocks; where speeches are wanted, each is searched by itself
    speeches: list[Speech] | None = None
    tables: Iterable[Iterator[Row]] | None = None

    @classmethod
    def of_speeches(cls, speeches: list[Speech]) -> Content:
        return cls((f"{who}: {text}\n" for who, text in speeches), speeches)
