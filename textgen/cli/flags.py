"""Flags: those that several commands share, and those that come from `textgen.options`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args

import typer

from textgen.observer import Observer
from textgen.options import Advanced, Flag, declared, flag_name


def flag(help: str, *names: str, metavar: str | None = None, advanced: bool = False) -> Any:
    panel = "Advanced" if advanced else None
    return typer.Option(
        *names, help=help, metavar=metavar, show_default=False, rich_help_panel=panel
    )


def argument(help: str, metavar: str) -> Any:
    return typer.Argument(help=help, metavar=metavar, show_default=False)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with a flag for each of its `**options`. It gets those that were given."""
    *own, last = parameters = list(inspect.signature(command).parameters.values())
    if last.kind != last.VAR_KEYWORD:
        return command
    options = declared(get_args(last.annotation)[0])
    negative = {name for name in options if f"--no-{name}" in options[name][1].names}

    def run(**given: Any) -> None:
        command(**{
            name: not value if name in negative else value
            for name, value in given.items()
            if value is not None or name not in options
        })  # fmt: skip

    parameters = [_parameter(name, *option) for name, option in options.items()] + own
    parameters.sort(key=lambda parameter: parameter.kind)  # its own keyword-only flags stay last
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(name: str, hint: Any, declaration: Flag) -> inspect.Parameter:
    help, metavar, _, names = declaration
    # Where Python takes a string or something else, the command line takes strings.
    kinds = get_args(hint)
    hint = list[str] if Sequence[str] in kinds else str if str in kinds else hint
    is_advanced = isinstance(declaration, Advanced)
    option = flag(help, *names or [flag_name(name)], metavar=metavar, advanced=is_advanced)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[hint | None, option],
    )


SOURCES_HELP = "Files, folders, archives, - for standard input, or gutenberg:NUMBER."
MODEL_HELP = "A path, a name in models/, or english. By default the newest, else english."

ModelFlag = Annotated[str | None, flag(MODEL_HELP, "--model", "-m", metavar="MODEL")]
Json = Annotated[bool, flag("Print JSON Lines and nothing else.", "--json")]


def typed_or_piped(text: str) -> str:
    """The argument itself, or for "-" what comes on standard input."""
    if text != "-":
        return text
    from textgen.corpus.reader import read_documents

    documents = read_documents(["-"], {"raw": True}, Observer())
    return "".join(block for document in documents for block in document.blocks).removesuffix("\n")
