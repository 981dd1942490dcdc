"""Running commands as a user would, and measuring them."""

import json
import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from textgen.corpus.reader import read_documents
from textgen.observer import Observer
from textgen.options import ReadOptions
from textgen.storage.names import ENGLISH

TEXTGEN = [sys.executable, "-m", "textgen"]
TRIES = 5
NATS = math.log(2)


@dataclass
class Measured:
    seconds: float
    megabytes: float  # peak resident memory
    out: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def __getitem__(self, field):
        return self.records[0][field]


def measure(*command):
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = time.perf_counter()
        process = subprocess.Popen(map(str, command), stdout=out, stderr=err)
        status, megabytes = wait_for_peak(process)
        seconds = time.perf_counter() - began
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{command} failed: {err.read().decode()}")
        return Measured(seconds, megabytes, out.read().decode())


def wait_for_peak(process, until=lambda: False):
    """The exit status, and the most memory that the process held."""
    peak, watched, began = 0, psutil.Process(process.pid), time.perf_counter()
    while True:
        # The system's own peak would include this process's, which a child inherits.
        with suppress(psutil.Error):
            peak = max(peak, watched.memory_info().rss)
        if process.poll() is not None or until():
            return process.poll(), peak / 1e6
        # Looking often at first keeps a short command's time exact.
        time.sleep(min(0.1, 0.002 + (time.perf_counter() - began) / 200))


def textgen(*arguments):
    return measure(*TEXTGEN, *arguments)


def quickest(run, times=TRIES):
    """The run that noise disturbed least."""
    return min((run() for _ in range(times)), key=lambda measured: measured.seconds)


def clean_text(source, **options):
    documents = read_documents([source], ReadOptions(**options), Observer())
    return "".join(block for document in documents for block in document.blocks)


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


@dataclass
class Bench:
    data: Path
    work: Path  # split corpora and models; a later section uses an earlier one's
    docs: Path

    def write(self, name, text):
        (self.work / name).write_text(text, encoding="utf-8")
        return self.work / name

    def split(self, source):
        """The first 90% of the characters, and the rest."""
        text, name = clean_text(self.data / source), Path(source).stem
        cut = int(len(text) * 0.9)
        return self.write(f"{name}.train.txt", text[:cut]), self.write(
            f"{name}.valid.txt", text[cut:]
        )

    def model(self, name):
        return ENGLISH if name == "english" else self.work / f"{name}.safetensors"

    def train(self, name, *arguments, command="train"):
        return textgen(command, *arguments, "--out", self.model(name), "--force", "--json")

    def score(self, name, file, *flags):
        return textgen("score", "-m", self.model(name), "--file", file, "--json", *flags)

    def nats(self, name, file, *flags):
        return self.score(name, file, "--whole", *flags)["bits_per_char"] * NATS
