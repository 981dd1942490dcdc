"""WebVTT subtitles, whose voice tags say who speaks."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

lazy import webvtt

from textgen.corpus.content import Content, Input
from textgen.corpus.formats import subtitles

TAKEN_FOR = subtitles.TAKEN_FOR

_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^<>]*)>")
_TAG = re.compile(r"<[^<>]*>")


def matches(input: Input) -> bool:
    return input.opening.startswith("WEBVTT")


def read(input: Input) -> Content:
    # Automatic captions have lines of a single space, which would pass for the end of a cue.
    text = re.sub(r"(?<=\n) +\n(?!\n|.*-->|.*\n.*-->)", "", input.text().lstrip())
    with input.parsing("WebVTT"):
        return subtitles.of_cues(_cues(webvtt.from_string(text).captions, is_rolling="<c>" in text))


def _cues(captions: Iterable[Any], is_rolling: bool) -> Iterator[tuple[str, str]]:
    """Rolling captions show each line again above the next."""
    shown: list[str] = []
    for caption in captions:
        lines = [line for line in caption.lines if _TAG.sub("", line).strip() not in shown]
        shown = [_TAG.sub("", line).strip() for line in caption.lines] if is_rolling else []
        parts = ["", *_VOICE.split("\n".join(lines))]
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            yield html.unescape(name), html.unescape(_TAG.sub("", text))
