"""`textgen read`."""

from typing import Annotated, Unpack

import textgen
from textgen.cli import console, flags
from textgen.options import ReadOptions
lazy from textgen.corpus.blocks import split_lines


class _Remarks(console.Remarks):
    def source_read(self, source: str, taken_for: str) -> None:
        console.write("", flush=True)
        self.remark(f"{source}: {taken_for}.")


def read(
    sources: Annotated[list[str], flags.argument("SOURCE")],
    *,
    as_json: flags.Json = False,
    **options: Unpack[ReadOptions],
) -> None:
    """Print the text that train would learn.

    A SOURCE is what train takes. With --speaker, only that speaker's speeches are printed.

    Example: textgen read chat.json --speaker Wren
    """
    with _Remarks() as remarks:
        blocks = textgen.read(sources, observer=remarks, **options)
        for text in split_lines(blocks) if as_json else blocks:
            if as_json:
                console.write_json({"text": text})
            else:
                console.write(text)
