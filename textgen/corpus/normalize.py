"""One spelling for text that looks the same, whether it was typed or read from a file."""

import re
import unicodedata

from textgen.errors import UsageError

# A byte-order mark survives in the middle of joined files, DOS editors ended a file with Ctrl-Z,
# and fixed-width exports pad with NUL.
_FILE_MARKS = ("\ufeff", "\x1a", "\x00")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MANY_MARKS = re.compile(r"([^\w\x00-\u02ff]{30,100})")
_LINE_ENDS = ("\r\n", "\r", "\x85", "\u2028", "\u2029")
_CURLY_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}


def normalize(text: str) -> str:
    """Compose accents (NFC), end lines with a line feed, and drop the marks that programs add."""
    for mark in _FILE_MARKS:
        text = text.replace(mark, "")
    text = _TERMINAL_COLOUR.sub("", text)
    for line_end in _LINE_ENDS:
        text = text.replace(line_end, "\n")
    if unicodedata.is_normalized("NFC", text):
        return text
    # Sorting a run of accents takes the square of its length, so a long one is done in parts.
    return "".join(unicodedata.normalize("NFC", part) for part in _MANY_MARKS.split(text))


def straighten_quotes(text: str) -> str:
    for curly, straight in _CURLY_QUOTES.items():
        text = text.replace(curly, straight)
    return text


def normalize_typed(text: str) -> str:
    """`normalize` for an argument, which Python lets through even if it is in another encoding."""
    if text.isascii() and text.isprintable():  # as are most lines of a file to score
        return text
    if _SURROGATE.search(text):
        raise UsageError("The text is not valid Unicode; check that the terminal is set to UTF-8.")
    return normalize(text)
