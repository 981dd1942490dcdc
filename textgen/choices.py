"""The fixed choices that flags offer, and checks on them. `--help` loads this and little else."""

from typing import Literal, get_args

from textgen.errors import UsageError

Arch = Literal["lstm", "gru", "rnn", "ngram"]
Unit = Literal["subword", "char", "word"]
DeviceName = Literal["auto", "cpu", "cuda", "mps"]


def check_choice(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UsageError(f"--{name} must be one of {', '.join(get_args(choices))}, not '{value}'.")


def check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {seed}.")
