"""From a file's bytes to blocks of normalised text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress

lazy import chardet

from textgen.corpus.blocks import BLOCK_CHARACTERS, cut_blocks
from textgen.corpus.files import File
from textgen.corpus.normalize import normalize
from textgen.errors import TextgenError
from textgen.observer import Observer

# All of any book, since its first accent may come late, but not all of a large corpus.
DETECTION_BYTES = 16_000_000
_MAX_UNDECODABLE_SHARE = 0.01
_DOCUMENT_KINDS = {
    ".pdf": "a PDF file",
    ".doc": "an old Word file",
    ".docx": "a Word file",
    ".rtf": "a Rich Text file",
    ".odt": "an OpenDocument file",
    ".epub": "an EPUB book",
    ".xls": "an Excel workbook",
    ".xlsx": "an Excel workbook",
    ".safetensors": "a model",
}
_DOCUMENT_MAGIC = {b"%PDF-": ".pdf", b"{\\rtf": ".rtf"}


class NotTextError(TextgenError):
    """The file holds no text. That stops the job only if the user named this very file."""


def find_encoding(file: File, given: str | None, observer: Observer) -> str:
    file.content.seek(0)
    head = file.content.read(DETECTION_BYTES)
    if kind := _DOCUMENT_KINDS.get(_DOCUMENT_MAGIC.get(head[:5], file.suffix)):
        raise NotTextError(f"{file.name} is {kind}, not plain text; give a .txt or .csv file.")
    # Even with --encoding, only detection can tell a folder's pictures from its texts.
    # Colour codes are dropped later, and would pass for binary data.
    detected = (
        given if given and file.named_by_user else _detect_encoding(head.replace(b"\x1b[", b"["))
    )
    if detected is None:
        raise NotTextError(
            f"{file.name} is not a text file; save it as plain text, or give its --encoding."
        )
    if given is None and not detected.startswith("utf"):
        observer.remark(f"Reading {file.name} as {detected}; if that is wrong, give --encoding.")
    return given or detected


def decode(file: File, encoding: str, observer: Observer) -> Iterator[str]:
    """The text of a file, from its start."""
    return map(normalize, cut_blocks(_read_text(file, encoding, observer)))


def opening(file: File, encoding: str, size: int) -> str:
    file.content.seek(0)
    with suppress(UnicodeError):
        return normalize(
            codecs.getincrementaldecoder(encoding)("replace").decode(file.content.read(size))
        )
    return ""


def _detect_encoding(data: bytes) -> str | None:
    encoding = chardet.detect(
        data,
        max_bytes=DETECTION_BYTES,
        prefer_superset=True,
        exclude_encodings=["hz", "utf-7"],  # plain ASCII can look like either
    )["encoding"]
    if encoding == "Windows-1252" and data.isascii():
        return "utf-8"  # the likelier superset for the rest of a very large file
    return encoding and codecs.lookup(encoding).name


def _read_text(file: File, encoding: str, observer: Observer) -> Iterator[str]:
    """A few bad bytes do not cost a whole corpus, but many mean that the encoding is wrong."""
    file.content.seek(0)
    replacing, skipping = map(codecs.getincrementaldecoder(encoding), ("replace", "ignore"))
    decoder = io.IncrementalNewlineDecoder(replacing, translate=True)
    wrong_encoding = TextgenError(f"{file.name} is not valid {encoding}; give its real --encoding.")
    length = undecodable = 0
    more = True
    while more:
        data = file.content.read(BLOCK_CHARACTERS)
        more, state = bool(data), replacing.getstate()
        try:
            text = decoder.decode(data, final=not more)
        except UnicodeError:  # UTF-16 without its byte-order mark
            raise wrong_encoding from None
        length += len(text)
        if "\ufffd" in text:  # which the text itself may have
            skipping.setstate(state)
            undecodable += text.count("\ufffd") - skipping.decode(data, not more).count("\ufffd")
        if undecodable > length * _MAX_UNDECODABLE_SHARE:
            raise wrong_encoding
        yield text
    if undecodable:
        observer.remark(
            f"{file.name} has {undecodable:,} characters that are not valid {encoding}; "
            "each is read as \ufffd."
        )
