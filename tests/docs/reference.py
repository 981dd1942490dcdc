"""The command reference, made from what `--help` shows. `make docs` writes it."""

import inspect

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
        flags = [p for p in command.params if p.param_type_name == "option" and p.name != "help"]
        flags.sort(key=lambda flag: bool(flag.rich_help_panel))
        rows = "".join(f"| `{spelling(flag)}` | {flag.help} |\n" for flag in flags)
        sections.append(f"## {name}\n\n{text}```sh\n{example}\n```\n\n| | |\n| --- | --- |\n{rows}")
    return "\n".join(sections)


def spelling(flag):
    names = ", ".join([*flag.opts, *flag.secondary_opts])
    return f"{names} {flag.metavar}".strip().replace("|", "\\|")


if __name__ == "__main__":
    print(reference(), end="")
