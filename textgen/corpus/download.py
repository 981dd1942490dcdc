"""Books named `gutenberg:NUMBER`, fetched once from a mirror into the user's cache."""

import os
import re
from pathlib import Path

lazy import platformdirs
lazy import requests

from textgen.errors import TextgenError, UsageError
from textgen.observer import Observer

MIRROR_VARIABLE = "TEXTGEN_GUTENBERG_MIRROR"
CACHE_VARIABLE = "TEXTGEN_CACHE"
# Project Gutenberg's main site blocks programs and asks them to use a mirror.
DEFAULT_MIRROR = "https://gutenberg.pglaf.org"
_TIMEOUT_SECONDS = 30


def book_number(source: object) -> int | None:
    """The number in `gutenberg:1342`, or None for any other kind of source."""
    if not (isinstance(source, str) and source.lower().startswith("gutenberg:")):
        return None
    if not (match := re.fullmatch(r"\s*0*([1-9][0-9]{0,8})", source.partition(":")[2])):
        raise UsageError(f"'{source}' names no book; give its number, as in gutenberg:1342.")
    return int(match[1])


def fetch_book(number: int, observer: Observer) -> Path:
    """Where the book lies in the cache, after downloading it if it is not there yet."""
    cache = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("textgen")
    path = Path(cache, "gutenberg", f"pg{number}.txt")
    if not path.is_file():
        _download(number, path, observer)
    return path


def _download(number: int, path: Path, observer: Observer) -> None:
    mirror = (os.environ.get(MIRROR_VARIABLE) or DEFAULT_MIRROR).rstrip("/")
    book = f"gutenberg:{number}"
    way_out = f"or set {MIRROR_VARIABLE} to another mirror."

    observer.remark(f"Downloading {book}.")
    try:
        response = requests.get(
            f"{mirror}/cache/epub/{number}/{path.name}", timeout=_TIMEOUT_SECONDS
        )
    except requests.exceptions.ChunkedEncodingError:
        raise TextgenError(f"The download of {book} was cut off; try again, {way_out}") from None
    except requests.RequestException:
        raise TextgenError(
            f"Cannot reach {mirror} to download {book}; check the network, {way_out}"
        ) from None
    if not response.ok:
        status = response.status_code
        advice = "check the number" if status == 404 else "try again later"
        raise TextgenError(f"{mirror} answered {status} for {book}; {advice}, {way_out}")
    # A hotel's login page comes with status 200, and would stay in the cache for good.
    if "html" in response.headers.get("Content-Type", ""):
        raise TextgenError(
            f"{mirror} sent a web page in place of {book}; check the network, {way_out}"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        partial.write_bytes(response.content)
        partial.replace(path)
    except OSError as error:
        raise TextgenError(
            f"Cannot save {book} in {path.parent}: {error.strerror or 'not writable'}; "
            f"set {CACHE_VARIABLE} to another folder."
        ) from None
