"""From a source to the files in it: folders are walked and archives unpacked, within limits."""

import bz2
import gzip
import lzma
import os
import re
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from textgen.corpus.download import book_number, fetch_book
from textgen.errors import TextgenError
from textgen.observer import Observer
from textgen.options import Source
from textgen.paths import as_path, shown_name

MAX_UNPACKED_BYTES = 4_000_000_000
# Text packs to about a quarter of its size, and a decompression bomb to a thousandth.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 64_000_000
MAX_NESTING = 4

_CHUNK_BYTES = 1 << 20
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_PACKED_SUFFIXES = re.compile(r"(?i)(?<=.)(\.(gz|bz2|xz|zip|tar|tgz|tbz2|txz))+$")
# Word, OpenDocument and EPUB files are zip archives that hold one of these.
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype", "META-INF/container.xml"}
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    UnicodeDecodeError,
    NotImplementedError,
)


@dataclass(frozen=True)
class File:
    """A file that is open until the next one is asked for."""

    name: str  # without folders or the suffix of its compression
    content: IO[bytes]  # seekable
    named_by_user: bool  # as opposed to found in a folder or an archive

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


def source_name(source: Source) -> str:
    """The stem that names a model: "corpus" for corpus.txt.gz, "books" for books/."""
    if source == "-":
        return "stdin"
    if (number := book_number(source)) is not None:
        return f"gutenberg-{number}"
    name = shown_name(source)
    name = name if as_path(source).is_dir() else Path(_PACKED_SUFFIXES.sub("", name)).stem
    return name.lstrip(".") or "text"


def open_files(
    source: Source, passed_over: list[str], observer: Observer, is_streamed: bool = False
) -> Iterator[File]:
    """The files of a source in order of name. Hidden and special ones go into `passed_over`.

    A streamed file is unpacked as it is read, within `explain_damage`, and may be of any size.
    """
    if source == "-":
        yield from _open_stream("stdin", sys.stdin.buffer, passed_over, named_by_user=True)
        return
    number = book_number(source)
    path = as_path(source) if number is None else fetch_book(number, observer)
    try:
        is_folder = path.is_dir()
        for file_path in _walk(path, passed_over) if is_folder else [path]:
            with file_path.open("rb") as stream:
                name = shown_name(file_path)
                yield from _open_stream(name, stream, passed_over, not is_folder, is_streamed)
    except FileNotFoundError:
        raise TextgenError(f"{source} does not exist; check the name and the folder.") from None
    except OSError as error:
        raise TextgenError(
            f"Cannot read {error.filename or source}: {error.strerror}; "
            "check its name and permissions."
        ) from None


def _walk(folder: Path, passed_over: list[str], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    above = (*above, folder.resolve())  # a link back to one of these would be followed for ever
    for path in sorted(folder.iterdir()):
        if _is_hidden(path.name):
            passed_over.append(path.name)
        elif path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in above:
            yield from _walk(path, passed_over, above)
        else:
            passed_over.append(path.name)


def _is_hidden(path: str) -> bool:
    # Word keeps its owner's name in ~$draft.docx while draft.docx is open.
    parts = set(PurePosixPath(path).parts) - {".."}
    return any(part == "__MACOSX" or part.startswith((".", "~$")) for part in parts)


def _open_stream(
    name: str,
    stream: IO[bytes],
    passed_over: list[str],
    named_by_user: bool,
    is_streamed: bool = False,
) -> Iterator[File]:
    if not stream.seekable():
        with _Unpacker(name, MAX_UNPACKED_BYTES, passed_over).copy(stream) as copy:
            yield from _open_stream(name, copy, passed_over, named_by_user)
        return
    size = stream.seek(0, os.SEEK_END)
    limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, size * MAX_PACKING_RATIO))
    unpacker = _Unpacker(name, limit, passed_over, is_streamed)
    with explain_damage(name):
        yield from unpacker.unpack(File(name, stream, named_by_user))


@contextmanager
def explain_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise TextgenError(f"{name} is damaged or cut short ({cause}); get a new copy.") from None


@dataclass
class _Unpacker:
    """Unpacks one file, and the archives within it, into at most `limit` bytes in all."""

    name: str
    limit: int
    passed_over: list[str]
    is_streamed: bool = False
    unpacked: int = 0

    def unpack(self, file: File, depth: int = 0) -> Iterator[File]:
        if depth > MAX_NESTING:
            raise TextgenError(f"{self.name} has archives nested too deep; unpack it first.")
        file.content.seek(0)
        head = file.content.read(512)
        file.content.seek(0)
        for magic, decompress in _DECOMPRESSORS.items():
            if re.match(magic, head):
                with self.copy(decompress(file.content)) as content:
                    name = _PACKED_SUFFIXES.sub("", file.name)
                    yield from self.unpack(File(name, content, file.named_by_user), depth + 1)
                return
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._unpack_zip(file, depth)
        elif head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:257]:
            yield from self._unpack_tar(file, depth)
        else:
            yield file

    @contextmanager
    def copy(self, stream: IO[bytes]) -> Iterator[IO[bytes]]:
        """A seekable copy. It shows damage and excess before any of the text has been used."""
        if self.is_streamed:
            yield stream
            return
        with tempfile.SpooledTemporaryFile(max_size=16 * _CHUNK_BYTES) as copy:
            while chunk := stream.read(_CHUNK_BYTES):
                self._count(len(chunk))
                try:
                    copy.write(chunk)
                except OSError as error:
                    raise TextgenError(
                        f"Cannot unpack {self.name} into {tempfile.gettempdir()}: "
                        f"{error.strerror}; make room there or set TMPDIR."
                    ) from None
            yield copy

    def _count(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > self.limit:
            raise TextgenError(
                f"{self.name} unpacks to more than {self.limit // 10**6:,} MB, the limit "
                "for a source of its size; if it is real text, give it as a plain file."
            )

    def _unpack_zip(self, file: File, depth: int) -> Iterator[File]:
        with zipfile.ZipFile(file.content) as archive:
            if _OFFICE_MEMBERS.intersection(archive.namelist()):
                self._count(sum(member.file_size for member in archive.infolist()))
                file.content.seek(0)
                yield file
                return
            members = [(m.filename, m) for m in archive.infolist() if not m.is_dir()]
            for path, entry in self._visible(members):
                try:
                    member = archive.open(entry)
                except RuntimeError:
                    raise TextgenError(
                        f"{self.name} has a password or an unusual compression; unpack it first."
                    ) from None
                with member, self.copy(member) as content:
                    yield from self._unpack_member(path, content, depth)

    def _unpack_tar(self, file: File, depth: int) -> Iterator[File]:
        with tarfile.open(fileobj=file.content, mode="r:") as archive:
            members = [(member.name, member) for member in archive if not member.isdir()]
            for path, member in self._visible(members):
                # Links and sparse files would give more bytes than the archive holds.
                is_plain = member.isfile() and not member.issparse()
                if is_plain and (content := archive.extractfile(member)):
                    yield from self._unpack_member(path, content, depth)
                else:
                    self.passed_over.append(PurePosixPath(path).name)

    def _unpack_member(self, path: str, content: IO[bytes], depth: int) -> Iterator[File]:
        return self.unpack(File(PurePosixPath(path).name, content, False), depth + 1)

    def _visible(self, members: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        """In the order of `_walk`, so that a folder gives the same text packed or not."""
        self.passed_over.extend(PurePosixPath(path).name for path, _ in members if _is_hidden(path))
        visible = (member for member in members if not _is_hidden(member[0]))
        return sorted(visible, key=lambda member: PurePosixPath(member[0]))
