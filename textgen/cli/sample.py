"""`textgen sample` and `textgen suggest`."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Unpack

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.observer import Observer
from textgen.options import PredictOptions, SampleOptions

if TYPE_CHECKING:
    from textgen.generation.batching import Chunk

_FLUSH_SECONDS = 0.03
_SEPARATOR = "\n---\n\n"  # between samples of running text


def sample(
    prompt: Annotated[str, argument("PROMPT")] = "",
    model: flags.ModelFlag = None,
    count: Annotated[int, flag("How many samples.", "-n", metavar="N")] = 1,
    *,
    as_json: flags.Json = False,
    file: Annotated[
        str | None,
        flag("Take each line of this as a prompt or an input.", metavar="FILE", advanced=True),
    ] = None,
    **options: Unpack[SampleOptions],
) -> None:
    """Write in a model's voice.

    PROMPT is text to go on from, or the input of a pairs model.

    Example: textgen sample "It is a truth" --sentences 3
    """
    from textgen.generation.batching import whole_samples

    if prompt and file is not None:
        raise UsageError("--file holds the prompts; leave out the other one.")
    with console.Remarks() as remarks:
        voice = textgen.load(model, observer=remarks)
        if file is None:
            chunks = voice.write([flags.typed_or_piped(prompt)], count, options, remarks)
        else:
            chunks = _write_for_lines(voice, file, count, options, remarks)
        if as_json:
            for whole in whole_samples(chunks):
                console.write_json({"prompt": whole.prompt, "text": whole.text}, flush=True)
        else:
            _stream(voice, chunks)


def _write_for_lines(
    model: "textgen.Model", file: str, count: int, options: SampleOptions, observer: Observer
) -> "Iterator[Chunk]":
    """A blank line gets a blank answer, so that the output can be laid beside the file."""
    from textgen.corpus.blocks import split_lines
    from textgen.corpus.reader import read_documents
    from textgen.generation.batching import Chunk, whole_samples

    documents = read_documents([file], {"raw": True}, observer)
    lines = [line for document in documents for line in split_lines(document.blocks)]
    while not lines[-1].strip():
        lines.pop()
    lines = [model.prompt_in(line, f"Line {n} of {file}") for n, line in enumerate(lines, 1)]
    if blank := [number for number, line in enumerate(lines, 1) if not line.strip()]:
        observer.remark(f"Empty lines get empty answers: {len(blank):,}, from line {blank[0]:,}.")
    samples = whole_samples(model.write(filter(str.strip, lines), count, options, observer))
    for line in lines:
        yield from islice(samples, count) if line.strip() else [Chunk("", "", True)] * count


def _stream(model: "textgen.Model", chunks: "Iterable[Chunk]") -> None:
    between = "" if model.saved.config.mode.is_items else _SEPARATOR
    gap: str | None = ""  # what comes before the next sample; None within one
    flush_due = 0.0
    for chunk in chunks:
        start = "" if gap is None else gap + model.lead(chunk.prompt)
        gap = between if chunk.is_last else None
        is_due = (now := time.monotonic()) >= flush_due
        console.write(start + chunk.text + "\n" * chunk.is_last, flush=is_due)
        if is_due:
            flush_due = now + _FLUSH_SECONDS


def suggest(
    text: Annotated[str, argument("TEXT")],
    model: flags.ModelFlag = None,
    count: Annotated[int, flag("How many words.", "-n", metavar="N")] = 5,
    *,
    as_json: flags.Json = False,
    **options: Unpack[PredictOptions],
) -> None:
    """List the likeliest next words after TEXT.

    A word that has been begun is completed; end with a space to ask for the next.

    Example: textgen suggest "I have never "
    """
    voice = textgen.load(model, observer=console.Remarks())
    suggestions = voice.suggest(flags.typed_or_piped(text), count, **options)
    if as_json:
        for suggestion in suggestions:
            console.write_json(asdict(suggestion))
        return
    table = console.table(left=("word",), right=("probability",))
    for suggestion in suggestions:
        table.add_row(console.one_line(suggestion.text), f"{suggestion.probability:.2%}")
    console.show(table)
