"""Every option, declared once: a keyword in Python, and the flag of the same name.

An option that is left out, or is None, is chosen by the code that uses it.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args, get_type_hints

from textgen.errors import UsageError
from textgen.type_hints import has_type, require

Source = str | os.PathLike[str]  # a file, a folder, "-" or "gutenberg:1342"
Sources = Source | Sequence[Source]
Arch = Literal["lstm", "gru", "rnn", "ngram"]
Unit = Literal["subword", "char", "word"]
DeviceName = Literal["auto", "cpu", "cuda", "mps"]
Breakdown = Literal["word", "token"]

TEMPERATURE = 0.8
LENGTH = 500
LIMITS = {"vocab": 500_000, "hidden": 8192, "layers": 16, "order": 12}


class Rule(NamedTuple):
    words: str  # what follows "must be"
    holds: Callable[[Any], bool]


class Flag(NamedTuple):
    help: str
    metavar: str = ""  # none for a switch
    rule: Rule | None = None
    names: tuple[str, ...] = ()  # on the command line, if not just the keyword's
    repeats: bool = False  # whether the command line takes several, to try each in turn


class Advanced(Flag):
    """A flag that `--help` lists apart."""


def _whole(low: int, high: float = math.inf) -> Rule:
    span = f"from {low} to {high:,}" if high < 2**64 else f"of {low} or more"
    return Rule(f"a whole number {span}", lambda value: low <= value <= high)


def _choice(kind: type[Flag], help: str, choices: object) -> Flag:
    names = get_args(choices)
    return kind(help, "|".join(names), Rule(f"one of {', '.join(names)}", names.__contains__))


def _is_encoding(name: str) -> bool:
    try:
        "".encode(name)
    except LookupError, ValueError:
        return False
    return True


def listed(value: str | Sequence[str] | None) -> list[str]:
    """An option that takes one string or several."""
    require(value or "", Iterable, "A name must be a string")
    return [value] if isinstance(value, str) else list(value or ())


def parse_duration(duration: str | float) -> float:
    """Seconds in "90s", "5m", "2h", "1h30m", "5 min" or a plain number."""
    text, seconds_in = str(duration).lower().replace(" ", ""), {"h": 3600, "m": 60, "s": 1, "": 1}
    part = r"(\d+\.?\d*|\.\d+)(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?|$)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise UsageError(f"--time '{duration}' is not a duration; write it like 90s, 5m or 2h.")
    return sum(float(number) * seconds_in[unit[:1]] for number, unit in re.findall(part, text))


_POSITIVE = Rule("more than 0 and less than 1e12", lambda value: 1e-9 < value < 1e12)
_DURATION = Rule(_POSITIVE.words, lambda value: _POSITIVE.holds(parse_duration(value)))
_COUNT = _whole(1, 10**12)
_NAME = Rule("a name", lambda value: all(name.strip() for name in listed(value)))
_ENCODING = Rule("a text encoding, such as utf-8, utf-16, cp1252 or gb18030", _is_encoding)
_FILE = Rule(
    "the name of a file, such as models/mine.safetensors",
    lambda value: value not in ("", "-") and not value.endswith(("/", os.sep)),
)
_DROPOUT = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)
_TEMP = Rule("0 or more", lambda value: 0 <= value < math.inf)
_TOP_P = Rule("above 0 and at most 1", lambda value: 0 < value <= 1)
_MIN_P = Rule("between 0 and 1", lambda value: 0 <= value <= 1)
_PENALTY = Rule("from 1 (none) to 1000", lambda value: 1 <= value <= 1000)
_STOP = Rule("some text", lambda value: all(listed(value)))
_WORDS = Rule("some words", _NAME.holds)
_BAN = Rule("a word", lambda value: all(any(map(str.isalnum, word)) for word in listed(value)))

Seed = Annotated[int | None, Flag("Make the result repeatable.", "N", _whole(0, 2**128))]
ReplyTo = Annotated[str | None, Flag("What was said just before.", "TEXT", _WORDS)]
Raw = Annotated[
    bool, Advanced("Read the text as it is, with any tags, times, headers and wrapping.")
]
Device = Annotated[
    DeviceName,
    _choice(Advanced, "Where to compute. By default, wherever is fastest.", DeviceName),
]

# One option a line is easier to read than the formatter's layout.
# fmt: off
# ruff: noqa: E501


class TableOptions(TypedDict, total=False):
    column: Annotated[str | None, Advanced("A table's column of text; for pairs, INPUT,OUTPUT.", "NAME", _NAME)]
    speaker_column: Annotated[str | None, Advanced("A table's column of speakers.", "NAME", _NAME)]
    encoding: Annotated[str | None, Advanced("The encoding, if it is misjudged.", "NAME", _ENCODING)]


class FileOptions(TableOptions, total=False):
    speaker: Annotated[str | Sequence[str] | None, Flag("Whose speeches, in a play or a transcript. May be repeated.", "NAME", _NAME)]
    raw: Raw


class LineOptions(FileOptions, total=False):
    lines: Annotated[bool, Flag("Each line is an item of its own: names, titles, posts.")]


class ReadOptions(LineOptions, total=False):
    pairs: Annotated[bool, Flag("Each row is an input and its output.")]
    straight_quotes: Annotated[bool, Advanced("Read curly quotes as straight, now and in use.")]


class FinetuneOptions(LineOptions, total=False):
    own_lines_only: Annotated[bool, Flag("Learn nothing from the other speakers, not even as context.")]
    whole_script: Annotated[bool, Advanced("Learn the other speakers' words, even if it looks like a private chat.")]
    time: Annotated[str | float | None, Flag("How long to take: 90s, 5m, 2h.", "DURATION", _DURATION)]
    out: Annotated[Source | None, Flag("Where to save the model: a name in models/, or a path.", "NAME", _FILE, ("--out", "-o"))]
    seed: Seed
    epochs: Annotated[float | None, Advanced("Passes over the text, in place of --time.", "N", _POSITIVE)]
    steps: Annotated[int | None, Advanced("Training steps, in place of --time.", "N", _COUNT)]
    valid: Annotated[Source | None, Advanced("Held-out text, in place of a part of the sources.", "FILE")]
    vocab: Annotated[int | None, Advanced("Learn at most this many tokens, with the 256 bytes.", "N", _whole(256, LIMITS["vocab"]))]
    vectors: Annotated[Source | None, Advanced("word2vec, fastText or GloVe text vectors to start new tokens from.", "FILE")]
    lr: Annotated[float | None, Advanced("The peak learning rate.", "RATE", _POSITIVE)]
    batch: Annotated[int | None, Advanced("Sequences in each step.", "N", _COUNT)]
    bptt: Annotated[int | None, Advanced("Tokens that a gradient flows back through.", "N", _COUNT)]
    dropout: Annotated[float | None, Advanced("The share to drop, against overfitting.", "SHARE", _DROPOUT)]
    force: Annotated[bool, Advanced("Let --out replace an existing model.")]
    device: Device


class TrainOptions(ReadOptions, FinetuneOptions, total=False):
    arch: Annotated[Arch, _choice(Advanced, "The kind of model. By default, lstm.", Arch)]
    unit: Annotated[Unit | None, _choice(Advanced, "What a token is. By default subword, or char for short items.", Unit)]
    hidden: Annotated[int | None, Advanced("Units in each layer.", "N", _whole(1, LIMITS["hidden"]))]
    layers: Annotated[int | None, Advanced("Recurrent layers.", "N", _whole(1, LIMITS["layers"]))]
    order: Annotated[int | None, Advanced("The N of --arch ngram.", "N", _whole(1, LIMITS["order"]))]


class PredictOptions(TypedDict, total=False):
    speaker: Annotated[str | None, Flag("Which of the model's voices. By default, its first.", "NAME", _NAME, repeats=True)]
    attention: Annotated[bool, Advanced("Use the recurrent network without its neural cache.", names=("--no-attention",))]
    device: Device


class SuggestOptions(PredictOptions, total=False):
    temp: Annotated[float | None, Flag("Below 1 sharpens, above 1 flattens. Repeat it to compare.", "T", _TEMP, repeats=True)]


class ChatOptions(PredictOptions, total=False):
    temp: Annotated[float | None, Flag(f"0 is greedy, above 1 is wild. By default {TEMPERATURE}, or 0 for pairs.", "T", _TEMP, repeats=True)]
    length: Annotated[int | None, Flag(f"New characters, at most. By default {LENGTH}.", "N", _whole(1))]
    sentences: Annotated[int | None, Flag("End after this many sentences.", "N", _whole(1))]
    seed: Seed
    stop: Annotated[str | Sequence[str], Advanced("End before this text. May be repeated.", "TEXT", _STOP)]
    top_k: Annotated[int | None, Advanced("Draw from the K likeliest tokens.", "K", _whole(1))]
    top_p: Annotated[float | None, Advanced("Draw from the likeliest tokens that add up to P.", "P", _TOP_P)]
    min_p: Annotated[float | None, Advanced("Skip tokens less than P times as likely as the best.", "P", _MIN_P)]
    repetition_penalty: Annotated[float, Advanced("Above 1, make recent tokens less likely.", "X", _PENALTY)]
    min_length: Annotated[int | None, Advanced("New characters, at least.", "N", _whole(0))]
    ban: Annotated[str | Sequence[str], Advanced("Never write this word. May be repeated.", "WORD", _BAN)]
    invent: Annotated[bool, Advanced("Allow words that the model has never read.")]


class SampleOptions(ChatOptions, total=False):
    reply_to: ReplyTo
    avoid: Annotated[Source | None, Flag("Copy no item and no long run of words from this.", "FILE")]
    beam: Annotated[int | None, Advanced("Search for the likeliest text, N candidates wide.", "N", _whole(1, 1000))]


class ScoreOptions(PredictOptions, total=False):
    reply_to: ReplyTo
    by: Annotated[Breakdown | None, _choice(Flag, "Show each word's or token's surprisal.", Breakdown)]
    context: Annotated[str, Flag("Read this first, unscored. A space between two words is understood.", "TEXT")]
    end: Annotated[bool | None, Advanced("Score the text's end too. By default, for items and pairs.", names=("--end/--no-end",))]


# fmt: on


@cache
def declared(options: type) -> dict[str, tuple[Any, Flag]]:
    """The type and the flag of each option of one of the classes above."""
    hints = get_type_hints(options, include_extras=True)
    return {name: (hint.__origin__, hint.__metadata__[0]) for name, hint in hints.items()}


def checked(options: type, keywords: Mapping[str, Any]) -> Any:
    """The keywords that are not None, as plain values, if each keeps its type and rule."""
    given = {}
    for name, value in keywords.items():
        if name not in declared(options):
            raise TypeError(f"unexpected keyword argument '{name}'")
        if value is not None:
            given[name] = value = _plain(value)
            hint, flag = declared(options)[name]
            is_typed = has_type(1 if value == math.inf else value, hint)  # as in length=math.inf
            if not is_typed or (flag.rule and not flag.rule.holds(value)):
                plain = "a string" if flag.metavar else "True or False"
                words = flag.rule.words if flag.rule else plain
                raise UsageError(f"{flag_name(name)} must be {words}, not {value!r}.")
    return given


def check_count(flag: str, value: Any, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise UsageError(f"{flag} must be {_whole(1, most).words}, not {value!r}.")


def _plain(value: Any) -> Any:
    """A value that JSON can hold, as a checkpoint must: not a path or a NumPy number."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if is_several else value


def select(options: type, keywords: Mapping[str, Any]) -> Any:
    """Those of the keywords that belong to one of the classes above."""
    return {name: value for name, value in keywords.items() if name in declared(options)}


def flag_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")
