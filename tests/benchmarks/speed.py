"""How fast models sample and score. These use the model that `shakespeare` trains."""

import sys
import time
from functools import partial
from unittest import mock

import textgen as api
from tests.benchmarks.bench import TRIES, clean_text, measure, quickest, table, textgen
from textgen.training.step import Learner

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
    path = bench.model("shakespeare")
    model, lines = api.load(path), [line for line in corpus.read_text().splitlines() if line]
    file = bench.write("lines.txt", "\n".join(lines))
    jobs = {
        "one stream, characters": (
            ["sample", "--length", 100_000],
            partial(model.sample, length=20_000),
        ),
        "the same, five times as long": (
            ["sample", "--length", 500_000],
            partial(model.sample, length=100_000),
        ),
        "one stream with `--no-attention`": (
            ["sample", "--length", 100_000, "--no-attention"],
            partial(model.sample, length=20_000, attention=False),
        ),
        "`-n 100`, characters": (
            ["sample", "-n", 100, "--length", 2000],
            lambda: "".join(model.samples(n=100, length=2000)),
        ),
        "`score --file`, lines": (
            ["score", "--file", file],
            lambda: list(model.scores(lines[-4000:])),
        ),
    }
    rows = []
    for label, (arguments, call) in jobs.items():
        run = quickest(partial(textgen, *arguments, "-m", path))
        rates = (
            (len(lines) if arguments[0] == "score" else len(run.out)) / run.seconds,
            best_rate(call),
        )
        rows.append([label, *(f"{rate:,.0f}" for rate in rates), f"{run.megabytes:.0f}"])
    return table(["a second", "whole command", "Python API", "peak MB"], rows)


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
        "`--invent`": {"invent": True},
        "`--stop`": {"stop": "never written"},
        "`--sentences`": {"sentences": 10_000},
        "`--avoid`, 1 MB": {"avoid": bench.data / "tinyshakespeare.txt"},
        "`--beam 5`": {"beam": 5, "length": 500},
    }
    sample = partial(api.load(bench.model("shakespeare")).sample, length=20_000)
    plain = best_rate(sample, 2)
    rows = [
        [label, f"{best_rate(partial(sample, **keywords), 2) / plain:.2f}x"]
        for label, keywords in choices.items()
    ]
    lines = clean_text(bench.data / "tinyshakespeare.txt").splitlines()
    prompts = bench.write("prompts.txt", "\n".join([line for line in lines if " " in line][:400]))
    alike, prompted = (
        quickest(partial(textgen, "sample", "-m", bench.model("shakespeare"), *flags), 3).seconds
        for flags in (["-n", 400], ["--file", prompts])
    )
    return (
        table(["option", "speed"], [["none", f"{plain:,.0f} characters a second"], *rows])
        + f"\n\n`sample --file` with 400 prompts takes {prompted / alike:.2f} times as long as "
        "`-n 400`."
    )


def finetuning_rate(bench):
    base = api.load(bench.model("english"))
    shape = {"hidden": base.saved.config.hidden, "layers": base.saved.config.layers}
    novel = clean_text(bench.data / "gutenberg/library.tar.xz")[:3_000_000]
    plain = {"vocab": base.saved.config.vocab, "batch": 64, "bptt": 32, "dropout": 0, **shape}
    jobs = [
        partial(api.train, bench.write("novels.txt", novel), steps=100, **plain),
        partial(api.finetune, bench.data / "voices/picard.txt", base, speaker="Picard"),
    ]
    rates = [tokens_a_second(partial(job, out=bench.model("rate"), force=True)) for job in jobs]
    return (
        f"Fine-tuning Picard learns from {rates[1]:,.0f} tokens a second, which is "
        f"{rates[1] / rates[0]:.2f} times the {rates[0]:,.0f} of pretraining the same network."
    )


def tokens_a_second(training):
    """That are learned from in its steps. Padding does not count."""
    step, tokens, seconds = Learner.step, [], []

    def timed(learner, batch, lr_factor):
        began, loss = time.perf_counter(), step(learner, batch, lr_factor)
        seconds.append(time.perf_counter() - began)
        tokens.append(batch.learned)
        return loss

    with mock.patch.object(Learner, "step", timed):
        training()
    return sum(tokens) / sum(seconds)
