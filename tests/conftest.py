"""Tiny models, trained once, and a way to run commands."""

import json
import random
import secrets
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import textgen
from textgen.cli.app import run
from textgen.models.config import NetworkConfig
from textgen.models.modes import MODES
from textgen.models.saved import History, SavedModel
from textgen.tokenizer.codec import Tokenizer

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

CORPORA = Path(__file__).parent.parent / "corpora"
RECIPES = {
    "lstm": ("lighthouse.txt", {"steps": 250, "hidden": 64}),
    "gru": ("lighthouse.txt", {"steps": 60, "hidden": 32, "arch": "gru", "unit": "char"}),
    "rnn": ("lighthouse.txt", {"steps": 60, "hidden": 32, "arch": "rnn", "unit": "word"}),
    "ngram": ("lighthouse.txt", {"arch": "ngram", "order": 3}),
    "lines": ("names.txt", {"steps": 150, "hidden": 32, "lines": True}),
    "voices": ("lighthouse.txt", {"steps": 200, "hidden": 48, "speaker": ["Bosun", "Marguerite"]}),
    "pairs": ("dates.tsv", {"steps": 450, "hidden": 48, "layers": 1, "pairs": True}),
}


@pytest.fixture(scope="session")
def corpora():
    return CORPORA


@pytest.fixture(scope="session")
def play():
    return (CORPORA / "lighthouse.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The model of one of RECIPES."""
    folder = tmp_path_factory.mktemp("trained")

    @cache
    def make(kind):
        source, keywords = RECIPES[kind]
        out = folder / f"{kind}.safetensors"
        textgen.train(CORPORA / source, out=out, seed=0, device="cpu", **keywords)
        return textgen.load(out)

    return make


@pytest.fixture(params=["lstm", "gru", "rnn", "ngram", "lines"])
def language_model(request, trained):
    return trained(request.param)


@pytest.fixture(scope="session")
def untrained():
    """A character model with large random weights, so that every term in its equations matters."""

    def make(arch="lstm", mode="text", layers=1, letters=None, speakers=()):
        shape = NetworkConfig(
            arch=arch,
            mode=MODES[mode],
            vocab=256,
            hidden=12,
            embedding=7,
            output=9,
            layers=layers,
            voices=len(speakers),
        )
        shapes = shape.file_shapes({})
        rng = np.random.default_rng(0)
        weights = {name: rng.normal(0, 0.4, size).astype("f") for name, size in shapes.items()}
        if shape.mode.has_cache:
            weights["pointer.echo_words"][:] = 2
        if letters:
            weights["head.bias"] -= 60
            weights["head.bias"][list(letters.encode())] = 0
        history = History(
            sources=["none"], characters=0, curve=[(0, 0, 8, 8)], speakers=[*speakers]
        )
        saved = SavedModel(
            config=shape, tokenizer=Tokenizer(unit="char"), weights=weights, history=history
        )
        return textgen.Model.of(Path("untrained"), saved)

    return make


@pytest.fixture(scope="session", autouse=True)
def entropy():
    """The source of the seeds that a call draws when it is given none."""
    source = random.Random(0)
    with pytest.MonkeyPatch.context() as patch:
        for module in secrets, np.random.bit_generator:
            patch.setattr(module, "randbits", source.getrandbits)
        yield source


@pytest.fixture(autouse=True)
def repeatable(entropy):
    """Calls without a seed differ from each other, but not between two runs of a test."""
    entropy.seed(0)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus(tmp_path, play):
    """A small corpus in the current folder."""
    (tmp_path / "corpus.txt").write_text(play[:8000], encoding="utf-8")
    return "corpus.txt"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call


@pytest.fixture
def spawn():
    """Start a command in a process of its own, which ends with the test."""
    processes = []

    def start(*arguments, python=(), **keywords):
        command = [sys.executable, *python, "-m", "textgen", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        processes.append(subprocess.Popen(command, **pipes | keywords))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
