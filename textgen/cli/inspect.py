"""`textgen inspect`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import textgen
from textgen.cli import console, flags
from textgen.cli.flags import argument, flag
from textgen.errors import UsageError
from textgen.figures import sparkline
from textgen.paths import as_path
lazy from textgen.report.facts import described, facts
lazy from textgen.report.neighbours import nearest_tokens
lazy from textgen.report.page import check_destination
lazy from textgen.storage.names import is_same_file


def inspect(
    text: Annotated[str | None, argument("TEXT")] = None,
    model: flags.ModelFlag = None,
    html: Annotated[
        str | None, flag("Write a report that needs no network.", metavar="FILE")
    ] = None,
    near: Annotated[str | None, flag("List the tokens nearest to this.", metavar="WORD")] = None,
    as_json: flags.Json = False,
    force: Annotated[
        bool, flag("Let --html replace a file that is no report.", "--force", advanced=True)
    ] = False,
) -> None:
    """Show what a model is, and look inside it.

    The report that --html writes shows the network reading TEXT.

    Example: textgen inspect "To be, or not to be" --html report.html
    """
    if text is not None and html is None:
        raise UsageError(
            "TEXT is shown in a report; add --html FILE, or name a model with --model."
        )
    opened = flags.one_model(model)
    if html is not None:
        _write_report(opened, text and flags.typed_or_piped(text), as_path(html), force, as_json)
    if near is not None:
        _show_neighbours(opened, near, as_json)
    elif html is None:
        _show_facts(opened, as_json)


def _write_report(
    model: textgen.Model, text: str | None, path: Path, force: bool, as_json: bool
) -> None:
    if is_same_file(path, model.path):
        raise UsageError("--html names the model itself; give a new name, such as report.html.")
    check_destination(path, force)  # before the work
    model.report(text).save(path, force=force)
    if as_json:
        console.write_json({"model": str(model.path), "report": str(path)})
    else:
        console.write(f"Wrote {path}\n")


def _show_neighbours(model: textgen.Model, word: str, as_json: bool) -> None:
    neighbours = nearest_tokens(model.saved, word, console.Remarks())
    if as_json:
        for neighbour in neighbours:
            console.write_json(asdict(neighbour))
        return
    table = console.table(left=("token",), right=("similarity",))
    for neighbour in neighbours:
        table.add_row(f"'{console.one_line(neighbour.text)}'", f"{neighbour.similarity:.2f}")
    console.show(table)


def _show_facts(model: textgen.Model, as_json: bool) -> None:
    if as_json:
        console.write_json(facts(model.path, model.saved))
        return
    table = console.table(left=("", ""))
    table.show_header = False
    table.columns[0].style, table.columns[0].no_wrap = "bold", True
    *rows, verdict = described(model.path, model.saved).items()
    if curve := model.saved.history.curve:
        rows.append(("held-out curve", sparkline([point.valid for point in curve], 40)))
    for name, value in [*rows, verdict]:
        table.add_row(name, console.one_line(value))
    console.show(table)
