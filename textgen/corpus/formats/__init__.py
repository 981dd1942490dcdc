"""The kinds of file that can be read. Each is a module here, and a line in the table below.

A module has `TAKEN_FOR`, which says what it leaves out, `matches(input)` and `read(input)`. It
imports its library only within `read`.
"""

from importlib import import_module
from types import ModuleType

from textgen.corpus.content import Input

# The first that matches wins. Those that are not text come first, so that nothing decodes them.
FORMATS = (
    "pdf",
    "epub",
    "word",
    "spreadsheet",
    "json_export",
    "table",
    "webvtt",
    "subtitles",
    "tei",
    "web_page",
    "fountain",
    "chat_log",
    "book",
    "plain",
)


def format_of(input: Input) -> ModuleType:
    names: tuple[str, ...] = FORMATS
    if input.options.get("raw"):
        names = ("table", "plain") if input.wants_table else ("plain",)
    modules = (import_module(f"{__name__}.{name}") for name in names)
    return next(module for module in modules if module.matches(input))
