"""EPUB books, whose chapters are web pages in a zip archive."""

import posixpath
import zipfile
from urllib.parse import unquote

from textgen.corpus.content import Content, Input
from textgen.corpus.gutenberg import strip_boilerplate
from textgen.corpus.markup import html_text, parse_xml

TAKEN_FOR = "an EPUB book; tags and the table of contents removed"


def matches(input: Input) -> bool:
    return "META-INF/container.xml" in input.members or input.file.suffix == ".epub"


def read(input: Input) -> Content:
    with input.parsing("an EPUB book"), zipfile.ZipFile(input.file.content) as book:
        path = (
            parse_xml(book.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        )
        package = parse_xml(book.read(path))
        items = {item.get("id"): item for item in package.iter("{*}item")}
        # The spine gives the order of reading. A chapter that it names again is read once.
        spine = dict.fromkeys(items[ref.get("idref")] for ref in package.iter("{*}itemref"))
        names = dict.fromkeys(
            posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(item.get("href"))))
            for item in spine
            if "nav" not in item.get("properties", "").split()
        )
        chapters = [html_text(book.read(name).decode()) for name in names]
    return Content(text for text, _ in strip_boilerplate(iter(chapters)))
