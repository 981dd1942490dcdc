import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from textgen.corpus.download import CACHE_VARIABLE, MIRROR_VARIABLE
from textgen.errors import TextgenError, UsageError

STORY = "A short line.\n" * 10_000
BOOK = f"*** START OF THE PROJECT GUTENBERG EBOOK 1 ***\n\n{STORY}".encode()


class Mirror(BaseHTTPRequestHandler):
    """Book 1 is whole, 2 is cut off, 3 is a login page, 4 has no stated size; others are absent."""

    def do_GET(self):
        self.server.paths.append(self.path)
        number = int(self.path.split("/")[3])
        self.send_response(200 if number <= 4 else 404)
        self.send_header("Content-Type", "text/html" if number == 3 else "text/plain")
        if number in (1, 2):
            self.send_header("Content-Length", str(len(BOOK)))
        self.end_headers()
        self.wfile.write(BOOK if number in (1, 4) else BOOK[:100])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize("number", [1, 4])
def test_a_book_is_downloaded_once_with_a_remark_and_no_printing(reading, mirror, capfd, number):
    for _ in range(2):
        assert reading.documents(f"gutenberg:{number}") == [(f"pg{number}.txt", STORY + "\n")]
    assert mirror.paths == [f"/cache/epub/{number}/pg{number}.txt"]
    assert reading.remarks == [f"Downloading gutenberg:{number}."]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("number", "cause"), [(2, "was cut off"), (3, "sent a web page"), (9, "404.*check the number")]
)
def test_a_failed_download_says_why_and_leaves_nothing(reading, number, cause):
    with pytest.raises(TextgenError, match=cause):
        reading.documents(f"gutenberg:{number}")
    assert not [path for path in reading.folder.rglob("*") if path.is_file()]


def test_an_unreachable_mirror_is_named(reading, monkeypatch):
    with socket.socket() as silent:  # it holds a port and does not listen
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(TextgenError, match=r"Cannot reach http://127\.0\.0\.1"):
            reading.documents("gutenberg:1")


@pytest.mark.parametrize("source", ["gutenberg:", "gutenberg:emma", "gutenberg:0"])
def test_a_book_needs_a_number(reading, source):
    with pytest.raises(UsageError, match="give its number"):
        reading.documents(source)
