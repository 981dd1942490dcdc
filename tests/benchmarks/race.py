"""How soon textgen reaches the best loss of the baseline's two minutes."""

import json

from matplotlib.figure import Figure

from tests.benchmarks.bench import WITHOUT_BF16, baseline, clean_text, table

BASELINE_SECONDS = 120
BUDGETS = (2.5, 3, 4, 6, 12, 24)
OUTCOME = [
    "textgen reaches it in",
    "without the cache",
    f"loss at `--time` {', '.join(map(str, BUDGETS))} s",
]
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
        stock = baseline_curve(bench, source)
        attending, alone = textgen_curves(bench, source)
        seconds, loss = min(stock, key=lambda point: point[1])
        bench.write(f"{title}.json", json.dumps(loss))
        rows.append([title, f"{loss:.3f} at {seconds:.0f} s", *outcome(loss, attending, alone)])
        axes = figure.add_subplot(2, 3, index + 1, title=title, xscale="log")
        curves = {"baseline": stock, "textgen": attending, "textgen --no-attention": alone}
        for (label, curve), colour in zip(curves.items(), ("grey", "C1", "C0"), strict=True):
            axes.plot(*zip(*curve, strict=True), "o-", label=label, color=colour, markersize=4)
        axes.axhline(loss, color="grey", linestyle=":")
        axes.set(xlabel="seconds", ylabel="held-out nats per character")
        axes.set_xticks([3, 6, 12, 30, 60, 120], ["3", "6", "12", "30", "60", "120"])
    figure.legend(*axes.get_legend_handles_labels(), loc="center", bbox_to_anchor=(0.84, 0.28))
    figure.savefig(bench.docs / "race.png", dpi=80)
    return table(["corpus", "baseline's best", *OUTCOME], rows)


def race_without_bf16(bench):
    """This needs the baseline's losses from `race`."""
    rows = []
    for title, source in CORPORA.items():
        loss = json.loads((bench.work / f"{title}.json").read_text())
        rows.append([title, *outcome(loss, *textgen_curves(bench, source, WITHOUT_BF16))])
    return table(["corpus", *OUTCOME], rows)


def outcome(loss, attending, alone):
    losses = ", ".join(f"{reached:.3f}" for _, reached in attending)
    return [time_to(loss, attending), time_to(loss, alone), losses]


def baseline_curve(bench, source):
    corpus = bench.write("whole.txt", clean_text(bench.data / source))
    return baseline(corpus, BASELINE_SECONDS)["curve"]


def textgen_curves(bench, source, env=None):
    train, valid = bench.split(source)
    attending, alone = [], []
    for budget in BUDGETS:
        seconds = bench.train("race", train, "--valid", valid, "--time", budget, env=env).seconds
        attending.append((seconds, bench.nats("race", valid)))
        alone.append((seconds, bench.nats("race", valid, "--no-attention")))
    return attending, alone


def time_to(loss, curve):
    seconds = next((seconds for seconds, reached in curve if reached <= loss), None)
    return f"{seconds:.1f} s (B/{BASELINE_SECONDS / seconds:.0f})" if seconds else "not reached"
