"""Screenplays in Fountain, where a speaker is a line in capitals with text right below it."""

import re

from textgen.corpus.content import Content, Input
from textgen.corpus.directions import drop_directions
from textgen.corpus.speakers import Speech
from textgen.corpus.unwrap import join_lines

TAKEN_FOR = "a Fountain screenplay; title page, notes and marks removed"

_TITLE_PAGE = re.compile(r"(?is)\A\s*(?:title|credit|authors?|source|draft date):.*?(?:\n\n|\Z)")
# Cut text, notes, sections, synopses and page breaks; and the marks of emphasis.
_UNPRINTED = re.compile(r"(?ms)/\*.*?(?:\*/|\Z)|\[\[[^\[\]]*\]\]|^[#=][^\n]*\n|(?<!\\)[*_]")
_SCENE = re.compile(r"(?i)(?:INT|EXT|EST|I/E)[./ ]|[.!>~]")
_SPEAKER = re.compile(r"(@?)([^()^]+?)\s*(?:\(.*\))?\s*\^?")


def matches(input: Input) -> bool:
    return input.file.suffix in (".fountain", ".spmd")


def read(input: Input) -> Content:
    text = _UNPRINTED.sub("", _TITLE_PAGE.sub("", input.text()))
    speeches = []
    # A line of exactly two spaces goes on with its speech.
    for paragraph in re.split(r"\n(?:(?!  \n)[ \t]*\n)+", text.strip()):
        first, *rest = (line.strip() for line in paragraph.split("\n"))
        match = _SPEAKER.fullmatch(first[:100])
        is_speaker = match and (match[1] or (match[2].isupper() and not _SCENE.match(first)))
        if match and is_speaker and (spoken := drop_directions(join_lines(rest), True)):
            speeches.append(Speech(match[2], spoken))
    return Content([text], speeches)
