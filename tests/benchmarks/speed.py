"""How fast models sample and score. These use the model that `shakespeare` trains."""

import sys
import time
from functools import partial

import textgen as api
from tests.benchmarks.bench import TRIES, baseline, measure, quickest, table, textgen

SENTENCE = "Is this a likely sentence?"


def best_rate(work, times=TRIES):
    """How much `work` returns in a second."""
    rates = []
    for _ in range(times):
        began = time.perf_counter()
        rates.append(len(work()) / (time.perf_counter() - began))
    return max(rates)


def throughput(bench):
    corpus = bench.data / "tinyshakespeare.txt"
    baselines = [baseline(corpus, 1) for _ in range(TRIES)]
    sampled, scored = (max(run[kind] for run in baselines) for kind in ("sampled", "scored"))
    path = bench.model("shakespeare")
    model, lines = api.load(path), [line for line in corpus.read_text().splitlines() if line]
    file = bench.write("lines.txt", "\n".join(lines))
    jobs = {
        "one stream, characters": (
            sampled,
            ["sample", "--length", 100_000],
            partial(model.sample, length=20_000),
        ),
        "the same, five times as long": (
            sampled,
            ["sample", "--length", 500_000],
            partial(model.sample, length=100_000),
        ),
        "one stream with `--no-attention`": (
            sampled,
            ["sample", "--length", 100_000, "--no-attention"],
            partial(model.sample, length=20_000, attention=False),
        ),
        "`-n 100`, characters": (
            sampled,
            ["sample", "-n", 100, "--length", 2000],
            lambda: "".join(model.samples(n=100, length=2000)),
        ),
        "`score --file`, lines": (
            scored,
            ["score", "--file", file],
            lambda: list(model.scores(lines[-4000:])),
        ),
    }
    rows = []
    for label, (stock, arguments, call) in jobs.items():
        run = quickest(partial(textgen, *arguments, "-m", path))
        rates = (
            (len(lines) if arguments[0] == "score" else len(run.out)) / run.seconds,
            best_rate(call),
        )
        rows.append(
            [
                label,
                f"{stock:,.0f}",
                *(f"{r:,.0f} ({r / stock:.1f}x)" for r in rates),
                f"{run.megabytes:.0f}",
            ]
        )
    return table(["a second", "baseline", "whole command", "Python API", "peak MB"], rows)


def latency(bench, name="shakespeare"):
    torch = quickest(partial(measure, sys.executable, "-c", "import torch")).seconds
    text = (bench.data / "tinyshakespeare.txt").read_text()[-2000:]
    report = bench.work / "report.html"
    commands = {
        "`sample`": ["sample"],
        "`score`, one sentence": ["score", SENTENCE],
        "`suggest`": ["suggest", "I have never "],
        "`score`, 2,000 characters": ["score", "--", text],
        "`inspect --html`, 2,000 characters": ["inspect", "--html", report, "--", text],
    }
    rows = []
    for label, (command, *arguments) in commands.items():
        seconds = quickest(partial(textgen, command, "-m", bench.model(name), *arguments)).seconds
        rows.append([label, f"{seconds:.2f}", f"{seconds / torch:.2f}"])
    return table(["whole command", "seconds", f"share of `import torch` ({torch:.2f} s)"], rows)


def english_latency(bench):
    return latency(bench, "english")


def options(bench):
    choices = {
        "`--top-k 40`": {"top_k": 40},
        "`--top-p 0.9`": {"top_p": 0.9},
        "`--min-p 0.05`": {"min_p": 0.05},
        "`--repetition-penalty 1.2`": {"repetition_penalty": 1.2},
        "`--stop`": {"stop": "never written"},
        "`--sentences`": {"sentences": 10_000},
        "`--avoid`, 1 MB": {"avoid": bench.data / "tinyshakespeare.txt"},
        "`--beam 5`": {"beam": 5, "length": 500},
    }
    sample = partial(api.load(bench.model("shakespeare")).sample, length=20_000)
    plain = best_rate(sample, 2)
    rows = [
        [label, f"{best_rate(partial(sample, **keywords), 1) / plain:.2f}x"]
        for label, keywords in choices.items()
    ]
    return table(["option", "speed"], [["none", f"{plain:,.0f} characters a second"], *rows])
