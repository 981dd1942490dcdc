"""The command reference, made from what `--help` shows. `make docs` writes it."""

import inspect
from typing import get_args, get_type_hints

import typer

from textgen.cli.app import app

HEAD = """# Commands

`make docs` generates this page from `--help`.

Results go to stdout; progress and remarks go to stderr. `--json` prints JSON Lines and nothing
else on stdout. `-` names standard input. The exit status is 2 for a usage error, 1 for any other
failure, and 130 after Ctrl-C.
"""


def reference():
    sections = [HEAD]
    for name, command in typer.main.get_command(app).commands.items():
        text, _, example = inspect.cleandoc(command.help).partition("Example: ")
        hints = get_type_hints(command.callback)
        params = sorted(command.params, key=lambda p: bool(p.rich_help_panel))
        rows = "".join(f"| `{spelling(p, hints[p.name])}` | {p.help} |\n" for p in params)
        sections.append(f"## {name}\n\n{text}```sh\n{example}\n```\n\n| | |\n| --- | --- |\n{rows}")
    return "\n".join(sections)


def spelling(parameter, hint):
    if parameter.param_type_name == "argument":
        return parameter.metavar + "..." * (parameter.nargs != 1)
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    value = parameter.metavar or "\\|".join(choices(hint))
    return f"{names} {value}".strip()


def choices(hint):
    """The strings of a Literal, which may be optional."""
    return (
        [hint] if isinstance(hint, str) else [c for part in get_args(hint) for c in choices(part)]
    )


if __name__ == "__main__":
    print(reference(), end="")
