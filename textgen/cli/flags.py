"""Flags: those that several commands share, and those that come from `textgen.options`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args

import typer

from textgen.observer import Observer
from textgen.options import Advanced, Flag, declared, flag_name

# Typer's own is listed as taking a <bool>.
_HELP = Flag("Show this message and exit.", names=("--help", "-h"))


def flag(help: str, *names: str, metavar: str = "", advanced: bool = False, **more: Any) -> Any:
    """Without a `metavar`, it is a switch."""
    panel = "Advanced" if advanced else None
    return typer.Option(
        *names, help=help, metavar=metavar, show_default=False, rich_help_panel=panel, **more
    )


def argument(metavar: str) -> Any:
    """The command's own help explains it, since Typer would list it with its Python type."""
    return typer.Argument(metavar=metavar, hidden=True)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with a flag for each of its `**options`. It gets those that were given."""
    own = list(inspect.signature(command).parameters.values())
    has_options = own[-1].kind == own[-1].VAR_KEYWORD
    options = declared(get_args(own.pop().annotation)[0]) if has_options else {}

    def run(help: None, **given: Any) -> None:
        for name, (_, declaration) in options.items():
            if (value := given.pop(name)) is not None:
                given[name] = not value if f"--no-{name}" in declaration.names else value
        command(**given)

    parameters = [_parameter(name, *option) for name, option in options.items()] + own
    parameters.append(_parameter("help", bool, _HELP, is_eager=True, callback=_show_help))
    parameters.sort(key=lambda parameter: parameter.kind)  # its own keyword-only flags stay last
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _show_help(context: typer.Context, is_asked: bool) -> None:
    if is_asked:
        typer.echo(context.get_help())
        raise typer.Exit


def _parameter(name: str, hint: Any, declaration: Flag, **more: Any) -> inspect.Parameter:
    help, metavar, _, names = declaration
    # Where Python takes a string or something else, the command line takes strings.
    kinds = get_args(hint)
    hint = list[str] if Sequence[str] in kinds else str if str in kinds else hint
    is_advanced = isinstance(declaration, Advanced)
    option = flag(help, *names or [flag_name(name)], metavar=metavar, advanced=is_advanced, **more)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[hint | None, option],
    )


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
