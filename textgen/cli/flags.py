"""Flags: those that several commands share, and those that come from `textgen.options`."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Annotated, Any, get_args

import typer

import textgen
from textgen.cli import console
from textgen.errors import UsageError
from textgen.observer import Observer
from textgen.options import Advanced, Flag, SampleOptions, declared, flag_name
lazy from textgen.corpus.reader import read_documents
lazy from textgen.storage.names import ENGLISH, model_paths

_REPEATING = {name for name, (_, flag) in declared(SampleOptions).items() if flag.repeats}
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
        if "reply_to" in given:
            given["reply_to"] = typed_or_piped(given["reply_to"])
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
    help, metavar, _, names, repeats = declaration
    # Where Python takes a string or something else, the command line takes strings.
    kinds = get_args(hint)
    hint = list[str] if Sequence[str] in kinds else str if str in kinds else hint
    hint = list[kinds[0]] if repeats else hint  # type: ignore[valid-type]
    is_advanced = isinstance(declaration, Advanced)
    if "|" in metavar:
        more["autocompletion"] = lambda: metavar.split("|")
    option = flag(help, *names or [flag_name(name)], metavar=metavar, advanced=is_advanced, **more)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[hint | None, option],
    )


MODEL_HELP = "A path, a name in models/, or english. By default the newest, else english."


def model_flag(help: str) -> Any:
    return flag(help, "--model", "-m", metavar="MODEL", autocompletion=_model_names)


def _model_names() -> list[str]:
    """For the shell to complete. It would misread a name with spaces or marks."""
    return [path.stem for path in [*model_paths(), ENGLISH] if re.fullmatch(r"[\w.-]+", path.stem)]


ModelFlag = Annotated[list[str] | None, model_flag(MODEL_HELP)]
Models = Annotated[list[str] | None, model_flag(f"{MODEL_HELP} Repeat it to compare.")]
Json = Annotated[bool, flag("Print JSON Lines and nothing else.", "--json")]


def only[T](name: str, values: list[T]) -> T:
    if len(values) > 1:
        raise UsageError(f"This command takes one {name}, and was given {len(values)}.")
    return values[0]


def each_model(names: list[str] | None) -> list[textgen.Model]:
    chosen: Sequence[str | None] = names or [None]
    return [textgen.load(name, observer=console.Remarks()) for name in chosen]


def one_model(names: list[str] | None) -> textgen.Model:
    return only("--model", each_model(names))


def each_combination(options: Mapping[str, Any]) -> list[Any]:
    """The options once for each value of every flag that `repeats`."""
    repeated = [name for name in options if name in _REPEATING]
    values = product(*(options[name] for name in repeated))
    return [{**options, **dict(zip(repeated, chosen, strict=True))} for chosen in values]


def one_of_each(options: Mapping[str, Any]) -> Any:
    return {n: only(flag_name(n), v) if n in _REPEATING else v for n, v in options.items()}


def typed_or_piped(text: str) -> str:
    """The argument itself, or for "-" what comes on standard input."""
    if text != "-":
        return text
    documents = read_documents(["-"], {"raw": True}, Observer())
    return "".join(block for document in documents for block in document.blocks).removesuffix("\n")
