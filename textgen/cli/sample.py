"""`textgen sample` and `textgen suggest`."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import advanced, argument, flag
from textgen.errors import UsageError
from textgen.generation.options import LENGTH, TEMPERATURE, SampleOptions
from textgen.observer import Observer

if TYPE_CHECKING:
    from textgen.generation.generate import Chunk

_FLUSH_SECONDS = 0.03
_SEPARATOR = "\n---\n\n"  # between samples of running text


def sample(
    prompt: Annotated[
        str, argument("Text to go on from, or a pairs model's input.", "PROMPT")
    ] = "",
    model: flags.ModelFlag = None,
    temp: Annotated[
        float | None,
        flag(
            f"0 is greedy, above 1 is wild. By default {TEMPERATURE}, or 0 for pairs.", metavar="T"
        ),
    ] = None,
    length: Annotated[
        int | None, flag(f"New characters, at most. By default {LENGTH}.", metavar="N")
    ] = None,
    count: Annotated[int, flag("How many samples.", "-n", metavar="N")] = 1,
    sentences: Annotated[int | None, flag("End after this many sentences.", metavar="N")] = None,
    avoid: Annotated[
        str | None, flag("Copy no item and no long run of words from this.", metavar="FILE")
    ] = None,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
    stop: Annotated[
        list[str] | None, advanced("End before this text. May be repeated.", metavar="TEXT")
    ] = None,
    top_k: Annotated[int | None, advanced("Draw from the K likeliest tokens.", metavar="K")] = None,
    top_p: Annotated[
        float | None, advanced("Draw from the likeliest tokens that add up to P.", metavar="P")
    ] = None,
    min_p: Annotated[
        float | None, advanced("Skip tokens less than P times as likely as the best.", metavar="P")
    ] = None,
    repetition_penalty: Annotated[
        float, advanced("Above 1, make recent tokens less likely.", metavar="X")
    ] = 1.0,
    beam: Annotated[
        int | None, advanced("Search for the likeliest text, N candidates wide.", metavar="N")
    ] = None,
    file: Annotated[
        str | None, advanced("Take each line of this as a prompt or an input.", metavar="FILE")
    ] = None,
    no_attention: flags.NoAttention = False,
    device: flags.Device = "auto",
) -> None:
    """Write in a model's voice.

    Example: textgen sample "It is a truth" --sentences 3
    """
    from textgen.generation.generate import whole_samples

    options = SampleOptions(
        temp=temp,
        top_k=top_k,
        top_p=top_p,
        min_p=min_p,
        repetition_penalty=repetition_penalty,
        length=length,
        stop=stop or (),
        sentences=sentences,
        avoid=avoid,
        beam=beam,
        attention=not no_attention,
        seed=seed,
        device=device,
    )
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
    from textgen.corpus.reader import ReadOptions, read_documents
    from textgen.generation.generate import Chunk, whole_samples
    from textgen.models.seq2seq import check_input

    documents = read_documents([file], ReadOptions(raw=True), observer)
    lines = [line for document in documents for line in split_lines(document.blocks)]
    while not lines[-1].strip():
        lines.pop()
    if model.saved.config.mode == "pairs":
        lines = [line.partition("\t")[0] for line in lines]
        for number, line in enumerate(lines, 1):
            if line.strip():
                check_input(line, f"Line {number} of {file}")
    if blank := [number for number, line in enumerate(lines, 1) if not line.strip()]:
        observer.remark(f"Empty lines get empty answers: {len(blank):,}, from line {blank[0]:,}.")
    samples = whole_samples(model.write(filter(str.strip, lines), count, options, observer))
    for line in lines:
        yield from islice(samples, count) if line.strip() else [Chunk("", "", True)] * count


def _stream(model: "textgen.Model", chunks: "Iterable[Chunk]") -> None:
    between = _SEPARATOR if model.saved.config.mode == "text" else ""
    lead: str | None = ""  # what comes before the next sample; None within one
    flush_due = 0.0
    for chunk in chunks:
        start = "" if lead is None else lead + model.lead(chunk.prompt)
        lead = between if chunk.is_last else None
        is_due = (now := time.monotonic()) >= flush_due
        console.write(start + chunk.text + "\n" * chunk.is_last, flush=is_due)
        if is_due:
            flush_due = now + _FLUSH_SECONDS


def suggest(
    text: Annotated[str, argument("What has been typed so far.", "TEXT")],
    model: flags.ModelFlag = None,
    count: Annotated[int, flag("How many words.", "-n", metavar="N")] = 5,
    as_json: flags.Json = False,
    no_attention: flags.NoAttention = False,
    device: flags.Device = "auto",
) -> None:
    """List the likeliest next words.

    A word that has been begun is completed; end with a space to ask for the next.

    Example: textgen suggest "I have never "
    """
    voice = textgen.load(model, observer=console.Remarks())
    suggestions = voice.suggest(
        flags.typed_or_piped(text), count, attention=not no_attention, device=device
    )
    if as_json:
        for suggestion in suggestions:
            console.write_json(asdict(suggestion))
        return
    table = console.table(left=("word",), right=("probability",))
    for suggestion in suggestions:
        table.add_row(console.one_line(suggestion.text), f"{suggestion.probability:.2%}")
    console.show(table)
