"""Plays and other texts in the XML of the Text Encoding Initiative, as DraCor publishes them."""

import re
from collections.abc import Iterator
from typing import Any

from textgen.corpus.content import Content, Input
from textgen.corpus.markup import parse_xml
from textgen.corpus.normalize import normalize
from textgen.corpus.speakers import Speech
from textgen.corpus.unwrap import join_lines

TAKEN_FOR = "TEI; tags, notes and stage directions removed"

_UNSPOKEN = "speaker", "stage", "note", "head", "fw", "del", "sic"
_LINES = "l", "p", "ab", "lb"


def matches(input: Input) -> bool:
    return input.opening.startswith("<") and bool(re.search(r"<TEI(?:\.2)?[\s>]", input.opening))


def read(input: Input) -> Content:
    # The text is decoded already, whatever its declaration says.
    xml = re.sub(r"\A\s*<\?xml[^>]*>", "", input.text())
    with input.parsing("TEI"):
        root = parse_xml(xml.encode())
    spoken = (Speech(_speaker(speech), _text(speech)) for speech in root.iter("{*}sp"))
    if speeches := [speech for speech in spoken if all(speech)]:
        return Content.of_speeches(speeches)
    parts = (part for body in root.iter("{*}body") for part in body.iter("{*}p", "{*}l"))
    return Content(["".join(f"{text}\n" for part in parts if (text := _text(part)))])


def _speaker(speech: Any) -> str:
    label = speech.find("{*}speaker")
    name = "" if label is None else _text(label)
    return name.strip(" .:,") or speech.get("who", "").replace("#", "")


def _text(element: Any) -> str:
    return normalize(join_lines("".join(_pieces(element)).split("\n")))


def _pieces(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        tag = child.tag.rpartition("}")[2] if isinstance(child.tag, str) else None  # or an entity
        if tag and tag not in _UNSPOKEN:
            yield from _pieces(child)
        yield "\n" * (tag in _LINES) + (child.tail or "")
