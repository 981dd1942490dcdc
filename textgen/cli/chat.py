"""`textgen chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Unpack

from textgen.cli import console, flags
from textgen.options import ChatOptions


def chat(
    model: flags.ModelFlag = None, *, as_json: flags.Json = False, **options: Unpack[ChatOptions]
) -> None:
    """Talk with a voice.

    From a pipe, it reads one message a line and prints one answer a line.

    Example: textgen chat -m Bosun
    """
    opened, settled = flags.one_model(model), flags.one_of_each(options)
    conversation = opened.chat(**settled)
    name = opened.speakers[opened.voice_of(settled.get("speaker")) - 1] if opened.speakers else ""
    name, is_typed = name or opened.path.stem, sys.stdin.isatty()
    if is_typed:
        console.remark(f"Talking with {name}. Ctrl-C ends the chat.")
    for message in _typed() if is_typed else _piped():
        if as_json:
            record = {"speaker": name, "reply_to": message, "text": conversation.reply(message)}
            console.write_json(record, flush=True)
            continue
        console.write(f"{name}: " * is_typed)
        for text in conversation.stream(message):
            console.write(text, flush=True)
        console.write("\n", flush=True)


def _typed() -> Iterator[str]:
    with suppress(ImportError):  # Windows' console edits lines by itself
        import readline  # noqa: F401
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield input("You: ")
    console.write("\n")


def _piped() -> Iterator[str]:
    """A line at a time, since the program at the other end may be waiting for each answer."""
    for line in sys.stdin.buffer:
        yield line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
