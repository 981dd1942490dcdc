"""SRT and ASS subtitles."""

import re
import warnings
from collections.abc import Iterable

lazy import pysubs2

from textgen.corpus.content import Content, Input
from textgen.corpus.directions import drop_directions
from textgen.corpus.speakers import Speech
from textgen.corpus.unwrap import join_lines

TAKEN_FOR = "subtitles; times, tags and sounds removed"

_MAX_CUE_CHARACTERS = 10_000  # pysubs2 takes the square of a cue's length
_ASS = re.compile(r"(?i)\[Script Info\]")
_SRT = re.compile(r"(?:\d+\s+)?\d+:\d\d:\d\d[,.]\d+ *--> *\d")
_NEW_SPEAKER = re.compile(r"(?m)^[ \t]*(?:[-–—](?!-)|>>)\s*")
_SOUND = re.compile(r"\([^()]*\)|[♪♫#\s]+")  # if that is all there is


def matches(input: Input) -> bool:
    return bool(_ASS.match(input.opening) or _SRT.match(input.opening))


def read(input: Input) -> Content:
    text, kind = input.text(), "ass" if _ASS.match(input.opening) else "srt"
    # Its warnings are about margins and styles, which are dropped in any case.
    with input.parsing("subtitles"), warnings.catch_warnings(action="ignore"):
        if kind == "srt" and max(map(len, text.rstrip().split("-->"))) > _MAX_CUE_CHARACTERS:
            raise ValueError(f"a cue has over {_MAX_CUE_CHARACTERS:,} characters")
        events = pysubs2.SSAFile.from_string(text, kind)
    return of_cues((event.name, event.plaintext) for event in events if event.is_text)


def of_cues(cues: Iterable[tuple[str, str]]) -> Content:
    """One line for each cue, or for each speaker within it. A cue may have its speaker's name."""
    lines = [
        Speech(name.strip(), spoken)
        for name, cue in cues
        for part in _NEW_SPEAKER.split(cue)
        if (spoken := drop_directions(join_lines(part.split("\n")), parentheses=False))
        and not _SOUND.fullmatch(spoken)
    ]
    named = [line for line in lines if line.speaker]
    return Content(["".join(line.text + "\n" for line in lines)], named or None)
