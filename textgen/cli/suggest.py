"""`textgen suggest`."""

from dataclasses import asdict
from typing import Annotated, Any, Unpack

from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.options import SuggestOptions
lazy from textgen.api.model import MAX_SUGGESTIONS

_EIGHTHS = " ▏▎▍▌▋▊▉"
_BARS_WIDTH = 36  # columns, for all of the temperatures together


def suggest(
    text: Annotated[str, argument("TEXT")],
    model: flags.ModelFlag = None,
    count: Annotated[int, flag("How many words.", "-n", metavar="N")] = 5,
    *,
    as_json: flags.Json = False,
    **options: Unpack[SuggestOptions],
) -> None:
    """List the likeliest next words after TEXT.

    A word that has been begun is completed; end with a space to ask for the next.

    Example: textgen suggest "I have never " --temp 0.5 --temp 1 --temp 2
    """
    temps: Any = options.pop("temp", [None])
    voice, text, keywords = (
        flags.one_model(model),
        flags.typed_or_piped(text),
        flags.one_of_each(options),
    )
    if as_json:
        for temp in temps:
            for suggestion in voice.suggest(text, count, temp=temp, **keywords):
                console.write_json(asdict(suggestion) | ({} if temp is None else {"temp": temp}))
        return
    # The order of words may change with the temperature, so each column seeks more than is shown.
    sought = (
        min(3 * count, MAX_SUGGESTIONS) if len(temps) > 1 and count < MAX_SUGGESTIONS else count
    )
    columns = [
        {s.text: s.probability for s in voice.suggest(text, sought, temp=temp, **keywords)}
        for temp in temps
    ]
    totals = {word: sum(c.get(word, 0) for c in columns) for column in columns for word in column}
    largest = max((p for column in columns for p in column.values()), default=1) or 1
    table = console.table(left=("word",))
    for temp in temps:
        table.add_column("probability" if temp is None else f"temp {temp:g}", justify="right")
        table.add_column(no_wrap=True, style="cyan")
    for word in sorted(totals, key=totals.__getitem__, reverse=True)[:count]:
        cells = [console.one_line(word)]
        for column in columns:
            bar = _bar(column.get(word, 0) / largest * _BARS_WIDTH / len(temps))
            cells += [f"{column[word]:.2%}" if word in column else "", bar]
        table.add_row(*cells)
    console.show(table)


def _bar(width: float) -> str:
    whole, eighths = divmod(round(8 * width), 8)
    return "█" * whole + _EIGHTHS[eighths].strip()
