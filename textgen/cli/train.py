"""`textgen train` and `textgen finetune`."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Unpack

import typer

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.options import FinetuneOptions, LineOptions, TrainOptions, flag_name, listed, select
lazy from textgen.cli.training_display import TrainingDisplay
lazy from textgen.cli.training_result import show_result
lazy from textgen.training.distributed import is_main
lazy from textgen.training.events import Interrupted

Sources = Annotated[list[str] | None, argument("SOURCE")]
Resume = Annotated[str | None, flag("Go on with an interrupted run.", metavar="MODEL")]
_BASE_HELP = (
    "The base. By default, the newest that train made, unless another suits the text better."
)


def train(
    sources: Sources = None,
    *,
    resume: Resume = None,
    as_json: flags.Json = False,
    **options: Unpack[TrainOptions],
) -> None:
    """Train a model on your text.

    A SOURCE is a file, a folder, an archive, - for standard input, or gutenberg:NUMBER.

    Whatever you leave out is chosen from the text and the time.

    Example: textgen train books/ --time 5m
    """
    _run(textgen.train, sources, resume, as_json, {**options})


def finetune(
    sources: Sources = None,
    model: Annotated[list[str] | None, flags.model_flag(_BASE_HELP)] = None,
    *,
    resume: Resume = None,
    as_json: flags.Json = False,
    **options: Unpack[FinetuneOptions],
) -> None:
    """Teach a copy of a model a new voice.

    A SOURCE is what train takes. The base is never changed.

    Example: textgen finetune earnest.txt --speaker "Lady Bracknell"
    """
    base = {} if model is None else {"model": flags.only("--model", model)}
    _run(textgen.finetune, sources, resume, as_json, {**options, **base})


def _run(
    start: Callable[..., textgen.Model],
    sources: list[str] | None,
    resume: str | None,
    as_json: bool,
    keywords: dict[str, Any],
) -> None:
    if resume is not None and (sources or keywords.keys() - {"device"}):
        raise UsageError("--resume remembers the run's sources and settings; give it alone.")
    try:
        with TrainingDisplay(is_silent=not is_main()) as display:
            if resume is not None:
                model = textgen.resume(resume, observer=display, **keywords)
            else:
                model = start(sources or [], observer=display, **keywords)
    except Interrupted as stop:
        if is_main():
            path, kept = (
                console.quoted(str(stop.path)),
                f" {stop.path} has the best weights so far.",
            )
            again = ", with the same text on standard input" if stop.reads_stdin else ""
            console.remark(f"Stopped.{kept * stop.has_model} To go on{again}:")
            console.remark(f"  textgen {start.__name__} --resume {path}")
        raise typer.Exit(128 + stop.signal) from None
    if is_main():
        show_result(
            model,
            display.base,
            as_json,
            [*(sources or model.saved.history.sources), *_reading_flags(keywords)],
        )


def _reading_flags(keywords: dict[str, Any]) -> Iterator[str]:
    for name, value in select(LineOptions, keywords).items():
        if value is True:
            yield flag_name(name)
        else:
            yield from (part for text in listed(value) for part in (flag_name(name), text))
