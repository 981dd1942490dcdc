"""`textgen sample`."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Annotated, Any, Unpack

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.observer import Observer
from textgen.options import SampleOptions, check_count, listed
lazy from textgen.corpus.blocks import split_lines
lazy from textgen.corpus.reader import read_documents
lazy from textgen.generation.batching import Chunk, whole_samples

_FLUSH_SECONDS = 0.03
_SEPARATOR = "\n---\n\n"  # between samples of running text


def sample(
    prompt: Annotated[str, argument("PROMPT")] = "",
    model: flags.Models = None,
    count: Annotated[int, flag("How many samples.", "-n", metavar="N")] = 1,
    turns: Annotated[
        int | None, flag("Write a scene of N speeches among the voices.", metavar="N")
    ] = None,
    *,
    as_json: flags.Json = False,
    file: Annotated[
        str | None,
        flag("Take each line of this as a prompt or an input.", metavar="FILE", advanced=True),
    ] = None,
    **options: Unpack[SampleOptions],
) -> None:
    """Write in a model's voice.

    PROMPT is text to go on from, or the input of a pairs model. To get an answer, use --reply-to.
    Repeat --model, --speaker or --temp to get labelled samples of each.

    Example: textgen sample "It is a truth" --sentences 3
    """
    if file is not None and (prompt or turns is not None):
        raise UsageError("--file holds the prompts; leave out the other one, and --turns.")
    with console.Remarks() as remarks:
        models = flags.each_model(model)
        lines = None if file is None else _read_lines(file, remarks)
        prompt = flags.typed_or_piped(prompt)
        cast = listed(options.pop("speaker", None)) if turns is not None else []
        runs = list(product(models, flags.each_combination(options)))
        for opened, chosen in runs:
            opened.voice_of(chosen.get("speaker"))  # a mistake is reported before any sample
        for index, (opened, chosen) in enumerate(runs):
            labels = _labels(opened, chosen) if len(runs) > 1 else {}
            if labels and not as_json:
                title = ", ".join(f"{key} {value}" for key, value in labels.items())
                console.write("\n" * bool(index) + f"== {console.one_line(title)} ==\n")
            if turns is not None:
                _scenes(opened, prompt, count, turns, cast, chosen, labels if as_json else None)
                continue
            if lines is None:
                chunks = opened.write([prompt], count, chosen, remarks)
            else:
                chunks = _write_for_lines(opened, lines, str(file), count, chosen, remarks)
            is_speech = opened.saved.config.mode.is_items or "reply_to" in chosen
            if as_json:
                _write_records(chunks, labels)
            elif not _stream(opened, chunks, is_speech) and prompt and opened.speakers:
                remarks.remark(
                    "That speech is complete as it is. To have it answered, use --reply-to."
                )


def _labels(model: textgen.Model, options: SampleOptions) -> dict[str, Any]:
    temp, speaker = options.get("temp"), options.get("speaker")
    usual = model.saved.config.mode.temperature
    labels = {"model": str(model.path), "temp": usual if temp is None else temp}
    return labels | ({"speaker": model.speakers[model.voice_of(speaker) - 1]} if speaker else {})


def _scenes(
    model: textgen.Model,
    prompt: str,
    count: int,
    turns: int,
    cast: list[str],
    options: SampleOptions,
    json_labels: dict[str, Any] | None,
) -> None:
    check_count("-n", count)
    for number in range(count):
        seed = None if (first := options.get("seed")) is None else first + number
        if number and json_labels is None:
            console.write(_SEPARATOR)
        for speaker, text in model.scene(turns, prompt, cast, **options | {"seed": seed}):
            if json_labels is None:
                console.write(f"{speaker}: {text}\n", flush=True)
            else:
                console.write_json(
                    json_labels | {"scene": number + 1, "speaker": speaker, "text": text}
                )


def _read_lines(file: str, observer: Observer) -> list[str]:
    documents = read_documents([file], {"raw": True}, observer)
    lines = [line for document in documents for line in split_lines(document.blocks)]
    while not lines[-1].strip():
        lines.pop()
    return lines


def _write_for_lines(
    model: textgen.Model,
    lines: list[str],
    file: str,
    count: int,
    options: SampleOptions,
    observer: Observer,
) -> Iterator[Chunk]:
    """A blank line gets a blank answer, so that the output can be laid beside the file."""
    lines = [model.prompt_in(line, f"Line {n} of {file}") for n, line in enumerate(lines, 1)]
    if blank := [number for number, line in enumerate(lines, 1) if not line.strip()]:
        observer.remark(f"Empty lines get empty answers: {len(blank):,}, from line {blank[0]:,}.")
    samples = whole_samples(model.write(filter(str.strip, lines), count, options, observer))
    for line in lines:
        if line.strip() and options.get("beam"):  # which may find fewer than were asked for
            found = list(model.write([line], count, options, observer))
        else:
            found = list(islice(samples, count if line.strip() else 0))
        yield from found + [Chunk("", "", True)] * (count - len(found))


def _write_records(chunks: Iterable[Chunk], labels: dict[str, Any]) -> None:
    for whole in whole_samples(chunks):
        console.write_json({"prompt": whole.prompt, "text": whole.text, **labels}, flush=True)


def _stream(model: textgen.Model, chunks: Iterable[Chunk], one_a_line: bool) -> bool:
    """Print the samples as they come. Returns whether any of them added to its prompt."""
    gap: str | None = ""  # what comes before the next sample; None within one
    flush_due, has_added = 0.0, False
    for chunk in chunks:
        start = "" if gap is None else gap + model.lead(chunk.prompt)
        gap = ("" if one_a_line else _SEPARATOR) if chunk.is_last else None
        is_due, has_added = (now := time.monotonic()) >= flush_due, has_added or bool(chunk.text)
        console.write(start + chunk.text + "\n" * chunk.is_last, flush=is_due)
        if is_due:
            flush_due = now + _FLUSH_SECONDS
    console.write("", flush=True)
    return has_added
