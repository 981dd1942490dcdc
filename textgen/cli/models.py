"""`textgen models`."""

from dataclasses import asdict

import textgen
from textgen.cli import console, flags


def models(as_json: flags.Json = False) -> None:
    """List the models in models/, newest first, and english.

    Example: textgen models
    """
    listed = textgen.list_models(observer=console.Remarks())
    if as_json:
        for model in listed:
            paths = {"path": str(model.path), "modified": model.modified.isoformat()}
            console.write_json(asdict(model) | paths)
        return
    table = console.table(left=("name", "kind", "learned from"), right=("bits/char", "MB", "made"))
    for model in listed:
        source = ", ".join(model.sources[:3]) + ", ..." * (len(model.sources) > 3)
        source = f"{', '.join(model.speakers)} in {source}" if model.speakers else source
        table.add_row(
            *map(console.one_line, (model.name, model.kind, source)),
            "" if model.valid_bits_per_char is None else f"{model.valid_bits_per_char:.3f}",
            f"{model.bytes / 1e6:.1f}",
            f"{model.modified:%Y-%m-%d}",
        )
    console.show(table)
