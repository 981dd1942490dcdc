"""Large inputs, and runs that are killed."""

import random
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np

import textgen as api
from tests.benchmarks.bench import TEXTGEN, table, textgen, wait_for_peak

KILLS = 50


def scale(bench):
    folder = bench.work / "library"
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(bench.data / "gutenberg/library.tar.xz") as archive:
        archive.extractall(folder / "0", filter="data")
    books = sorted(path for path in (folder / "0").rglob("*") if path.is_file())
    for copy in range(1, 10):
        shutil.copytree(folder / "0", folder / str(copy))
    joined = bench.work / "joined.txt"
    with joined.open("wb") as file:
        file.writelines(book.read_bytes() for book in books * 10)
    rows = []
    for label, source in (
        ("55 MB", folder / "0"),
        ("550 MB as many files", folder),
        ("550 MB as one file", joined),
    ):
        rows.append(
            [
                f"`train --epochs 1`, {label}, up to the first checkpoint",
                *first_steps(bench, source),
            ]
        )
    with joined.open(encoding="utf-8", errors="replace") as file:
        text = file.read(10_000_000)
    model = "-m", bench.model("shakespeare")
    for size in (1_000_000, 10_000_000):
        run = textgen(
            "score", *model, "--whole", "--raw", "--file", bench.write("long.txt", text[:size])
        )
        rows.append(
            [f"`score --whole`, {size // 10**6} MB", f"{run.seconds:.1f}", f"{run.megabytes:.0f}"]
        )
    for length in (100_000, 1_000_000):
        run = textgen("sample", *model, "--length", length)
        rows.append([f"`sample --length {length}`", f"{run.seconds:.1f}", f"{run.megabytes:.0f}"])
    shutil.rmtree(folder)
    joined.unlink()
    return table(["job", "seconds", "peak MB"], rows)


def first_steps(bench, source):
    """Seconds and peak memory until the first checkpoint, by when all the text is encoded."""
    out = bench.model("large")
    state = Path(f"{out}.resume")
    state.unlink(missing_ok=True)
    command = [*TEXTGEN, "train", source, "--epochs", "1", "--out", out, "--force"]
    began, process = time.perf_counter(), subprocess.Popen(command, stderr=subprocess.DEVNULL)
    status, megabytes = wait_for_peak(process, state.exists)
    seconds = time.perf_counter() - began
    process.kill()
    process.wait()
    assert status is None
    return f"{seconds:.1f}", f"{megabytes:.0f}"


def kills(bench):
    """Kill runs that checkpoint without pause, so that most kills land in the middle of a write."""
    corpus = bench.write("short.txt", (bench.data / "tinyshakespeare.txt").read_text()[:100_000])
    eager = (
        "from textgen.training import budget; from textgen.cli.app import main;"
        "budget.FIRST_CHECKPOINT_SECONDS = budget.CHECKPOINT_SECONDS = 0; main()"
    )
    run, out = {"steps": 1000, "hidden": 32, "seed": 0}, bench.model("killed")
    state, chance = Path(f"{out}.resume"), random.Random(0)
    state.unlink(missing_ok=True)
    out.unlink(missing_ok=True)
    arguments, usable, resumed = (
        [corpus, "--out", out, *(f"--{k}={v}" for k, v in run.items())],
        0,
        0,
    )
    for _ in range(KILLS):
        before = state.stat().st_mtime_ns if state.exists() else None
        process = subprocess.Popen(
            [TEXTGEN[0], "-c", eager, "train", *arguments], stderr=subprocess.DEVNULL
        )
        while process.poll() is None and not (out.exists() and state.stat().st_mtime_ns != before):
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 0.2))
        resumed += process.poll() is None
        process.kill()
        process.wait()
        usable += bool(api.load(out).sample(length=20))
        arguments = ["--resume", out]
    weights = api.resume(out).saved.weights
    unbroken = api.train(corpus, out=bench.model("unbroken"), force=True, **run).saved.weights
    is_same = all(np.array_equal(weights[name], unbroken[name]) for name in weights)
    headings = [
        "kills",
        "left a usable model",
        "went on when resumed",
        "same weights as an unbroken run",
    ]
    return table(headings, [[KILLS, usable, resumed, "yes" if is_same else "no"]])
