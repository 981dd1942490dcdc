"""How soon textgen reaches the best loss of the baseline's two minutes."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from tests.benchmarks.bench import clean_text, measure, table

BASELINE_SECONDS = 120
BUDGETS = (3, 4, 6, 12, 24)
CORPORA = {
    "Tiny Shakespeare": "tinyshakespeare.txt",
    "Pride and Prejudice": "gutenberg/books/austen-pride.1342-0.txt",
    "Hafez (Persian)": "languages/persian-hafez.txt",
    "The Duel (Russian)": "languages/russian-chekhov-duel.txt",
    "Three Kingdoms (Chinese)": "languages/chinese-three-kingdoms.txt",
}


def race(bench):
    rows, figure = [], Figure(figsize=(11, 6), layout="constrained")
    for index, (title, source) in enumerate(CORPORA.items()):
        baseline = baseline_curve(bench, source)
        attending, alone = textgen_curves(bench, source)
        seconds, loss = min(baseline, key=lambda point: point[1])
        losses = ", ".join(f"{loss:.3f}" for _, loss in attending)
        times = [time_to(loss, curve) for curve in (attending, alone)]
        rows.append([title, f"{loss:.3f} at {seconds:.0f} s", *times, losses])
        axes = figure.add_subplot(2, 3, index + 1, title=title, xscale="log")
        curves = {"baseline": baseline, "textgen": attending, "textgen --no-attention": alone}
        for (label, curve), colour in zip(curves.items(), ("grey", "C1", "C0"), strict=True):
            axes.plot(*zip(*curve, strict=True), "o-", label=label, color=colour, markersize=4)
        axes.axhline(loss, color="grey", linestyle=":")
        axes.set(xlabel="seconds", ylabel="held-out nats per character")
        axes.set_xticks([3, 6, 12, 30, 60, 120], ["3", "6", "12", "30", "60", "120"])
    figure.legend(*axes.get_legend_handles_labels(), loc="center", bbox_to_anchor=(0.84, 0.28))
    figure.savefig(bench.docs / "race.png", dpi=80)
    budgets = f"loss at `--time` {', '.join(map(str, BUDGETS))} s"
    return table(
        ["corpus", "baseline's best", "textgen reaches it in", "without attention", budgets], rows
    )


def baseline_curve(bench, source):
    corpus = bench.write("whole.txt", clean_text(bench.data / source))
    watcher = Path(__file__).with_name("baseline_curve.py")
    report, curve = measure(
        sys.executable, watcher, bench.baseline, corpus, BASELINE_SECONDS
    ).records
    return [*curve, (BASELINE_SECONDS, report["nats_per_char"])]


def textgen_curves(bench, source):
    train, valid = bench.split(source)
    attending, alone = [], []
    for budget in BUDGETS:
        seconds = bench.train("race", train, "--valid", valid, "--time", budget).seconds
        attending.append((seconds, bench.nats("race", valid)))
        alone.append((seconds, bench.nats("race", valid, "--no-attention")))
    return attending, alone


def time_to(loss, curve):
    seconds = next((seconds for seconds, reached in curve if reached <= loss), None)
    return f"{seconds:.1f} s (B/{BASELINE_SECONDS / seconds:.0f})" if seconds else "not reached"
