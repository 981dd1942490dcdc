"""The text of HTML and XML, for the formats that are made of them."""

import re
from collections.abc import Iterator
from typing import Any

lazy import lxml.html
lazy from lxml import etree

from textgen.corpus.normalize import normalize
from textgen.corpus.unwrap import join_lines

# ruff: noqa: SIM905
_UNSEEN = frozenset("head script style template noscript nav footer svg select button rt".split())
_BLOCKS = frozenset(
    "p div h1 h2 h3 h4 h5 h6 li dt dd tr blockquote section article header aside main hr pre "
    "table ul ol dl figure figcaption center body".split()
)
_PARAGRAPH, _LINE = "\ue000", "\ue001"  # private characters, which mark breaks among the pieces


def parse_xml(data: bytes) -> Any:
    """No entity is fetched or expanded."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    return etree.fromstring(data, parser)


def html_text(html: str) -> str:
    """What a browser would show, as one paragraph a line with a blank line after each."""
    # The text is decoded already, whatever the page says. Old pages leave thousands of tags open.
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    shown = "".join(_pieces(lxml.html.document_fromstring(html.encode() or b"<p>", parser)))
    paragraphs = (part.strip("\n") for part in shown.replace(_LINE, "\n").split(_PARAGRAPH))
    text = "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph.strip())
    return re.sub(r"\n{3,}", "\n\n", normalize(text))


def _pieces(root: Any) -> Iterator[str]:
    walk, preformatted = etree.iterwalk(root, events=("start", "end")), 0
    line: list[str] = []
    for event, element in walk:
        tag, is_start = element.tag, event == "start"
        if tag in _BLOCKS or (tag == "br" and is_start):
            # Within <pre>, as screenplays are published, spaces and line ends count.
            yield "".join(line) if preformatted else join_lines("".join(line).split("\n"))
            yield _LINE if tag == "br" else _PARAGRAPH
            line = []
        preformatted += (tag == "pre") * (1 if is_start else -1)
        if is_start and tag in _UNSEEN:
            walk.skip_subtree()
        else:
            line += [
                " " * (tag in ("td", "th")),
                (element.text if is_start else element.tail) or "",
            ]
