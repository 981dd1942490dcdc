"""`textgen train` and `textgen finetune`."""

import shlex
from typing import Annotated, Any

import typer

import textgen
from textgen.choices import Arch, Unit
from textgen.cli import console, flags
from textgen.cli.flags import advanced, argument, flag
from textgen.errors import UsageError

Sources = Annotated[list[str] | None, argument(flags.SOURCES_HELP, "SOURCE")]
Time = Annotated[str | None, flag("How long to take: 90s, 5m, 2h.", metavar="DURATION")]
Lines = Annotated[bool, flag("Each line is an item of its own: names, titles, posts.", "--lines")]
Out = Annotated[str | None, flag("Where to save the model.", "--out", "-o", metavar="PATH")]
Force = Annotated[bool, advanced("Let --out replace an existing file.", "--force")]
Resume = Annotated[str | None, flag("Go on with an interrupted run.", metavar="MODEL")]
Valid = Annotated[
    str | None, advanced("Held-out text, in place of a part of the sources.", metavar="FILE")
]
Epochs = Annotated[float | None, advanced("Passes over the text, in place of --time.", metavar="N")]
Steps = Annotated[int | None, advanced("Training steps, in place of --time.", metavar="N")]
Rate = Annotated[float | None, advanced("The peak learning rate.", metavar="RATE")]
Batch = Annotated[int | None, advanced("Sequences in each step.", metavar="N")]
Bptt = Annotated[int | None, advanced("Tokens that a gradient flows back through.", metavar="N")]
Vectors = Annotated[
    str | None,
    advanced("word2vec, fastText or GloVe text vectors to start new tokens from.", metavar="FILE"),
]
Dropout = Annotated[
    float | None, advanced("The share to drop, against overfitting.", metavar="SHARE")
]


def train(
    sources: Sources = None,
    time: Time = None,
    lines: Lines = False,
    pairs: Annotated[bool, flag("Each row is an input and its output.", "--pairs")] = False,
    speaker: flags.Speaker = None,
    out: Out = None,
    resume: Resume = None,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
    arch: Annotated[Arch | None, advanced("The kind of model. By default, lstm.")] = None,
    unit: Annotated[
        Unit | None, advanced("What a token is. By default subword, or char for short items.")
    ] = None,
    hidden: Annotated[int | None, advanced("Units in each layer.", metavar="N")] = None,
    layers: Annotated[int | None, advanced("Recurrent layers.", metavar="N")] = None,
    vocab: Annotated[
        int | None, advanced("Tokens at most, with the 256 bytes.", metavar="N")
    ] = None,
    order: Annotated[int | None, advanced("The N of --arch ngram.", metavar="N")] = None,
    vectors: Vectors = None,
    epochs: Epochs = None,
    steps: Steps = None,
    valid: Valid = None,
    lr: Rate = None,
    batch: Batch = None,
    bptt: Bptt = None,
    dropout: Dropout = None,
    column: flags.Column = None,
    speaker_column: flags.SpeakerColumn = None,
    encoding: flags.Encoding = None,
    raw: flags.Raw = False,
    straight_quotes: Annotated[
        bool, advanced("Read curly quotes as straight, now and in use.", "--straight-quotes")
    ] = False,
    force: Force = False,
    device: flags.Device = "auto",
) -> None:
    """Train a model on your text.

    Whatever you leave out is chosen from the text and the time.

    Example: textgen train books/ --time 5m
    """
    _run("train", **locals())


def finetune(
    sources: Sources = None,
    speaker: flags.Speaker = None,
    model: Annotated[
        str | None,
        flag(
            "The base. By default the newest that train made, else english.",
            "--model",
            "-m",
            metavar="MODEL",
        ),
    ] = None,
    time: Time = None,
    lines: Lines = False,
    out: Out = None,
    resume: Resume = None,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
    epochs: Epochs = None,
    steps: Steps = None,
    valid: Valid = None,
    vocab: Annotated[
        int | None, advanced("Learn a new vocabulary of at most this size.", "--vocab", metavar="N")
    ] = None,
    vectors: Vectors = None,
    lr: Rate = None,
    batch: Batch = None,
    bptt: Bptt = None,
    dropout: Dropout = None,
    column: flags.Column = None,
    speaker_column: flags.SpeakerColumn = None,
    encoding: flags.Encoding = None,
    raw: flags.Raw = False,
    force: Force = False,
    device: flags.Device = "auto",
) -> None:
    """Teach a copy of a model a new voice.

    The base is never changed.

    Example: textgen finetune earnest.txt --speaker "Lady Bracknell"
    """
    _run("finetune", **locals())


def _run(
    command: str, sources: list[str] | None, resume: str | None, as_json: bool, **keywords: Any
) -> None:
    from textgen.cli.training_display import TrainingDisplay
    from textgen.training.distributed import process_rank
    from textgen.training.events import Interrupted

    given = [name for name, value in keywords.items() if value is not None and value is not False]
    if resume is not None and (sources or given != ["device"]):
        raise UsageError("--resume remembers the run's sources and settings; give it alone.")
    leads = process_rank() == 0
    try:
        with TrainingDisplay(is_silent=not leads) as display:
            if resume is not None:
                model = textgen.resume(resume, device=keywords["device"], observer=display)
            else:
                model = getattr(textgen, command)(sources or [], observer=display, **keywords)
    except Interrupted as stop:
        if leads:
            path, kept = shlex.quote(str(stop.path)), f" {stop.path} has the best weights so far."
            again = ", with the same text on standard input" if stop.reads_stdin else ""
            console.remark(f"Stopped.{kept * stop.has_model} To go on{again}:")
            console.remark(f"  textgen {command} --resume {path}")
        raise typer.Exit(128 + stop.signal) from None
    if leads:
        from textgen.cli.training_result import show_result

        show_result(model, display.base, as_json)
