"""Training from scratch, against a small transformer that has 52 s."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from tests.benchmarks.bench import measure, table

PEER_SECONDS = 52
BUDGETS = (4, 5, 6, 8, 12, 20, PEER_SECONDS)
CORPORA = {
    "Tiny Shakespeare": "tinyshakespeare.txt",
    "Pride and Prejudice": "gutenberg/books/austen-pride.1342-0.txt",
    "Hafez (Persian)": "languages/persian-hafez.txt",
    "The Duel (Russian)": "languages/russian-chekhov-duel.txt",
    "Three Kingdoms (Chinese)": "languages/chinese-three-kingdoms.txt",
}


def race(bench):
    rows, overruns, figure = [], [], Figure(figsize=(11, 6), layout="constrained")
    for index, (title, source) in enumerate(CORPORA.items()):
        train, valid = bench.split(source)
        peer = Path(__file__).with_name("transformer.py")
        loss = float(measure(sys.executable, peer, train, valid, PEER_SECONDS).out)
        times, whole, alone = zip(*(run(bench, train, valid, b) for b in BUDGETS), strict=True)
        overruns += [seconds / budget - 1 for seconds, budget in zip(times, BUDGETS, strict=True)]
        reached = next((s for s, nats in zip(times, whole, strict=True) if nats <= loss), None)
        rows.append(
            [
                title,
                f"{loss:.3f}",
                f"{reached:.1f} s (1/{PEER_SECONDS / reached:.1f})" if reached else "not reached",
                *(f"{nats[-1]:.3f} ({nats[-1] / loss - 1:+.1%})" for nats in (whole, alone)),
            ]
        )
        axes = figure.add_subplot(2, 3, index + 1, title=title, xscale="log")
        axes.plot(times, whole, "o-", label="textgen", color="C1")
        axes.plot(times, alone, "o-", label="textgen --no-attention", color="C0")
        axes.axhline(loss, color="grey", linestyle=":", label=f"transformer at {PEER_SECONDS} s")
        axes.set(xlabel="seconds", ylabel="held-out nats per character")
        axes.set_xticks(BUDGETS, map(str, BUDGETS))
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="center", bbox_to_anchor=(0.84, 0.28))
    figure.savefig(bench.docs / "race.png", dpi=80)
    headings = ["corpus", "transformer", "textgen reaches it in", "at 52 s", "the network alone"]
    kept = f"These runs took from {min(overruns):+.0%} to {max(overruns):+.0%} of their `--time`."
    return f"{table(headings, rows)}\n\n{kept}"


def run(bench, train, valid, budget):
    seconds = bench.train("race", train, "--valid", valid, "--time", budget).seconds
    return seconds, bench.nats("race", valid), bench.nats("race", valid, "--no-attention")
