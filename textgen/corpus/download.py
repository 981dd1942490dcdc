"""Books named `gutenberg:NUMBER`, fetched once from a mirror into the user's cache."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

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
    import platformdirs

    cache = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("textgen")
    path = Path(cache, "gutenberg", f"pg{number}.txt")
    if not path.is_file():
        _download(number, path, observer)
    return path


def _download(number: int, path: Path, observer: Observer) -> None:
    import pooch
    import requests

    mirror = (os.environ.get(MIRROR_VARIABLE) or DEFAULT_MIRROR).rstrip("/")
    book = f"gutenberg:{number}"
    way_out = f"or set {MIRROR_VARIABLE} to another mirror."

    def check_answer(response: requests.Response, **_: object) -> None:
        status = response.status_code
        if not response.ok:
            advice = "check the number" if status == 404 else "try again later"
            raise TextgenError(f"{mirror} answered {status} for {book}; {advice}, {way_out}")
        # A hotel's login page comes with status 200, and would stay in the cache for good.
        if status == 200 and "html" in response.headers.get("Content-Type", ""):
            raise TextgenError(
                f"{mirror} sent a web page in place of {book}; check the network, {way_out}"
            )

    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressBar(f"Downloading {book}", observer),
        timeout=_TIMEOUT_SECONDS,
        chunk_size=1 << 16,
        hooks={"response": check_answer},
    )
    pooch.get_logger().setLevel("WARNING")  # it would print each download
    try:
        # pooch moves the file into place only when all of it has come.
        pooch.retrieve(
            f"{mirror}/cache/epub/{number}/{path.name}",
            known_hash=None,
            fname=path.name,
            path=path.parent,
            downloader=downloader,
        )
    except requests.exceptions.ChunkedEncodingError:
        raise TextgenError(f"The download of {book} was cut off; try again, {way_out}") from None
    except requests.RequestException:
        raise TextgenError(
            f"Cannot reach {mirror} to download {book}; check the network, {way_out}"
        ) from None
    except OSError as error:
        raise TextgenError(
            f"Cannot save {book} in {path.parent}: {error.strerror or 'not writable'}; "
            f"set {CACHE_VARIABLE} to another folder."
        ) from None


@dataclass
class _ProgressBar:
    """Passes pooch's progress to an observer. The methods are those of tqdm that pooch calls."""

    task: str
    observer: Observer
    total: int = 0  # 0 when the server does not say
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        # pooch counts whole chunks and so overshoots: only `close` knows that the end has come.
        if self.done < self.total or (count and not self.total):
            self.observer.progress(self.task, self.done, self.total or None)

    def reset(self) -> None:
        """pooch calls this before its last update, which then passes the total unreported."""

    def close(self) -> None:
        size = self.total or self.done
        self.observer.progress(self.task, size, size)
