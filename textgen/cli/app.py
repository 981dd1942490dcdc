"""The `textgen` command: its subcommands, and how every failure ends."""

import ctypes
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

import textgen
from textgen.cli import (
    chat,
    console,
    inspect,
    models,
    read,
    sample,
    score,
    speakers,
    suggest,
    train,
)
from textgen.cli.flags import flag, with_options
from textgen.errors import TextgenError, UsageError, is_out_of_memory

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h

app = typer.Typer(
    name="textgen",
    help=textgen.__doc__,
    pretty_exceptions_enable=False,
)
for command in (
    train.train,
    train.finetune,
    sample.sample,
    chat.chat,
    score.score,
    suggest.suggest,
    read.read,
    speakers.speakers,
    models.models,
    inspect.inspect,
):
    app.command()(with_options(command))


@app.callback(invoke_without_command=True)
@with_options
def _start(
    context: typer.Context,
    version: Annotated[bool, flag("Show the version and exit.", "--version")] = False,
) -> None:
    if version:
        console.write(f"textgen {textgen.__version__}\n")
        raise typer.Exit
    if context.invoked_subcommand is None:
        console.write(context.get_help())


def run(arguments: list[str]) -> int:
    """Run one command; its exit status."""
    command = typer.main.get_command(app)
    for switch in command.params:  # Typer lists those of shell completion as taking a <bool>
        switch.metavar = ""
    try:
        status = command(arguments, prog_name="textgen", standalone_mode=False)
        sys.stdout.flush()
    except TextgenError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See --help.", error.exit_code)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        return _fail("Out of memory; use less text, a smaller model or --device cpu.", 1)
    except KeyboardInterrupt, typer.Abort:
        return 130
    except OSError as error:
        if console.is_closed_pipe(error):
            return 0
        return _fail(f"{error.filename or 'Could not write the output'}: {error.strerror}.", 1)
    return status or 0


def _fail(message: str, status: int) -> int:
    console.remark(f"Error: {message}")
    return status


def tune_process() -> None:
    """Settings of the whole process, which only the command line may change."""
    console.prepare_streams()
    # A command makes little garbage, and looking for it among torch's objects is slow.
    gc.set_threshold(100_000)
    # Left to spin for long, torch's threads all but stop when another program wants a core.
    # Much below this, they fall asleep between the many small steps of a GRU or an RNN.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    # Have glibc keep freed arrays for reuse. Otherwise each step gets them from the system anew.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for megabytes in (32, 256):  # an older glibc refuses the second
            mallopt(_M_MMAP_THRESHOLD, megabytes << 20)
        mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def _interrupt(*_: object) -> None:
    """The first Ctrl-C ends a command tidily. A second one ends it at once."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt


def main() -> None:
    tune_process()
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    status = run(sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # a closed pipe
            stream.flush()
    # Every file is closed by now. Taking torch's objects apart would only keep the user waiting.
    os._exit(status)
