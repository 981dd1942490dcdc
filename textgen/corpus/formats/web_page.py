"""HTML pages."""

import re

from textgen.corpus.content import Content, Input
from textgen.corpus.gutenberg import strip_boilerplate
from textgen.corpus.markup import html_text

TAKEN_FOR = "a web page; tags, scripts and menus removed"

_OPENING = re.compile(r"(?is)(?:<\?xml[^>]*>\s*)?(?:<!--.{0,500}?-->\s*)?<(?:!doctype html|html)\b")


def matches(input: Input) -> bool:
    return input.file.suffix in (".html", ".htm", ".xhtml") or bool(_OPENING.match(input.opening))


def read(input: Input) -> Content:
    html = input.text()
    with input.parsing("a web page"):
        return Content(text for text, _ in strip_boilerplate(iter([html_text(html)])))
