"""Writing to the terminal. Users' text goes through here, and stays text."""

import csv
import errno
import io
import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskID, TextColumn
lazy from rich.table import Table

from textgen.observer import Observer
from textgen.tokenizer.words import CONTROL

_QUIET_SECONDS = 0.7  # a job shorter than this needs no progress bar
LOG_SECONDS = 10.0
_FORMULA = re.compile(r"\s*(?:[=@]|[-+].)", re.DOTALL)
_NUMBER = re.compile(r"[-+](?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?%?")


def prepare_streams() -> None:
    # A stream is None if it was closed, as by <&-. Its number must not go to the next file opened.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    # PYTHONUNBUFFERED, usual in containers, would cost a system call for each line of a long file.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(write_through=False, line_buffering=sys.stdout.isatty())


def printable(text: str) -> str:
    """`text` with whatever a terminal might obey spelled out."""
    return CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def write(text: str, *, flush: bool = False) -> None:
    _emit(printable(text), flush)


def write_json(record: dict[str, Any], *, flush: bool = False) -> None:
    write(json.dumps(record) + "\n", flush=flush)


def row_writer(separator: str) -> Callable[[Iterable[object]], None]:
    """A function that writes a table's row. What a spreadsheet would calculate gets a ' first."""
    writer = csv.writer(SimpleNamespace(write=write), delimiter=separator, lineterminator="\n")

    def as_text(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        text = one_line(cell) if separator == "\t" else cell
        return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

    return lambda cells: writer.writerow(map(as_text, cells))


def is_terminal() -> bool:
    return sys.stdout.isatty()


def show(*things: Any) -> None:
    """Print rich objects to stdout."""
    terminal = rich_console()
    with terminal.capture() as captured:
        for thing in things:
            terminal.print(thing)
    _emit(captured.get(), flush=True)


def remark(message: str) -> None:
    with suppress(OSError):  # a terminal that has closed must not stop a run from saving
        print(one_line(message), file=sys.stderr, flush=True)


def quoted(*arguments: str) -> str:
    """The arguments as this platform's shell wants them. cmd.exe keeps single quotes."""
    if sys.platform != "win32":
        return shlex.join(arguments)
    return " ".join(
        text if re.fullmatch(r"[\w./\\:-]+", text) else '"' + text.replace('"', '""') + '"'
        for text in arguments
    )


def is_closed_pipe(error: OSError) -> bool:
    is_windows_kind = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or is_windows_kind


def rich_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def table(*, left: tuple[str, ...] = (), right: tuple[str, ...] = ()) -> Table:
    """A plain table: columns of text, then columns of figures."""
    result = Table(box=None, pad_edge=False, header_style="bold")
    for heading in left:
        result.add_column(heading, overflow="fold")
    for heading in right:
        result.add_column(heading, justify="right", no_wrap=True)
    return result


def _emit(text: str, flush: bool) -> None:
    try:
        sys.stdout.write(text)
        if flush:
            sys.stdout.flush()
    except OSError as error:
        if is_closed_pipe(error):  # which Typer would count as a failure
            raise typer.Exit from None
        raise


class Remarks(Observer):
    """Remarks on stderr, with a progress bar on a terminal and a line now and then in a log."""

    def __init__(self) -> None:
        self._bar: tuple[Progress, TaskID] | None = None
        self._task, self._due = "", 0.0
        self._is_terminal = sys.stderr.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_bar()

    def remark(self, message: str) -> None:
        remark(message)

    def progress(self, task: str, done: float, total: float | None) -> None:
        now, is_terminal = time.monotonic(), self._is_terminal
        if task != self._task or done == total:
            self._close_bar()
            self._task, self._due = task, now + (_QUIET_SECONDS if is_terminal else LOG_SECONDS)
        if now < self._due:
            return
        amount = f"{done / total:.0%}" if total else f"{done / 1e6:,.1f} MB"
        if not is_terminal:
            self._due = now + LOG_SECONDS
            remark(f"{task}: {amount}")
            return
        bar, row = self._bar = self._bar or _open_bar(task)
        bar.update(row, completed=done, total=total, amount=amount)

    def _close_bar(self) -> None:
        if self._bar:
            self._bar[0].stop()
        self._bar = None


def _open_bar(task: str) -> tuple[Progress, TaskID]:
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[amount]}"),
        console=rich_console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.start()
    return bar, bar.add_task(one_line(task), total=None, amount="")
