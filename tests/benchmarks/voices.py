"""Fine-tuning a five-minute base on a character's lines."""

import textgen as api
from tests.benchmarks.bench import clean_text, table

PLAYS = {
    "Higgins": "shaw-pygmalion.3825.txt",
    "Nora": "ibsen-dolls-house.2542.txt",
    "Lady Bracknell": "wilde-earnest.844.txt",
    "Lord Goring": "wilde-ideal-husband.885-0.txt",
}
RIVALS = ["Higgins", "Nora", "Lord Goring"]


def split_speeches(bench, speaker):
    """A file to learn from, and one with every fifth speech to test on."""
    text = clean_text(bench.data / "gutenberg/plays" / PLAYS[speaker], speaker=speaker)
    speeches = text.splitlines(True)
    test = bench.write(f"{speaker}.test.txt", "".join(speeches[4::5]))
    del speeches[4::5]
    return bench.write(f"{speaker}.txt", "".join(speeches)), test


def finetuning(bench):
    base = bench.train("base", bench.data / "gutenberg/library.tar.xz", "--time", "5m")
    rows = []
    for speaker in PLAYS:
        source, test = split_speeches(bench, speaker)
        lines = source, "--lines"
        run = bench.train(speaker, *lines, "-m", bench.model("base"), command="finetune")
        bench.train("scratch", *lines)
        scratch, before, after = (bits(bench, name, test) for name in ("scratch", "base", speaker))
        figures = (f"{loss:.3f}" for loss in (scratch, before, after))
        rows.append([speaker, *figures, f"{1 - after / scratch:.0%}", f"{run.seconds:.1f}"])
    config = api.load(bench.model("base")).saved.config
    return (
        f"The base, a {config}, took {base.seconds:.0f} s and {base.megabytes:.0f} MB, and has "
        f"{base['valid_bits_per_char']:.3f} bits per character on its own held-out text.\n\n"
    ) + table(
        ["speaker", "from scratch", "base", "fine-tuned", "fewer than scratch", "seconds"], rows
    )


def bits(bench, name, test):
    records = bench.score(name, test, "--end").records
    return sum(r["bits_per_char"] * r["characters"] for r in records) / sum(
        r["characters"] for r in records
    )


def attribution(bench):
    models, rows = {name: api.load(bench.model(name)) for name in RIVALS}, []
    for speaker in RIVALS:
        lines = (bench.work / f"{speaker}.test.txt").read_text("utf-8").splitlines()
        long = [line for line in lines if len(line.split()) >= 10]
        guesses = [max(RIVALS, key=lambda name: models[name].score(line).log_prob) for line in long]
        rows.append([speaker, len(long), guesses.count(speaker)])
    rows.append(["all", sum(row[1] for row in rows), sum(row[2] for row in rows)])
    return table(
        ["speaker", "speeches", "attributed rightly"], [[n, a, f"{r / a:.0%}"] for n, a, r in rows]
    )
