"""The bundled model, for its card in docs/english.md."""

from pathlib import Path
from statistics import fmean

import textgen as api
from tests.benchmarks.bench import table
from tests.benchmarks.voices import PLAYS, bits
from textgen.bundled.english_corpus import write_corpus
from textgen.bundled.english_filters import SLUR

TITLES = {154: "Silas Lapham", 120: "Treasure Island", 16389: "Enchanted April"}
COUNTED = ["--order 5", "--order 5 --vocab 32000", "--order 5 --unit word", "--order 8 --unit char"]
GRAMMAR = Path(__file__).parents[1] / "bundled/grammar.tsv"


def english_books(bench):
    write_corpus(bench.work / "english", bench.data / "gutenberg/library.tar.xz")
    rows = [
        ["`english`", *on_test_books(bench, "english")],
        ["with `--no-attention`", *on_test_books(bench, "english", "--no-attention")],
    ]
    return table(["bits per character", *TITLES.values(), "all three"], rows)


def english_counted(bench):
    """This needs the text of `english_books`."""
    source, rows = (bench.work / "english/gutenberg-books", "--straight-quotes"), []
    for flags in COUNTED:
        bench.train("counted", *source, "--arch", "ngram", *flags.split())
        rows.append([f"`{flags}`", *on_test_books(bench, "counted")])
    bench.model("counted").unlink()
    return table(["`--arch ngram`", *TITLES.values(), "all three"], rows)


def on_test_books(bench, name, *flags):
    books = (bench.work / f"english/test/{number}.txt" for number in TITLES)
    scores = [bench.score(name, book, "--whole", *flags) for book in books]
    losses, sizes = ([s[field] for s in scores] for field in ("bits_per_char", "characters"))
    return [f"{loss:.3f}" for loss in (*losses, fmean(losses, sizes))]


def english_voices(bench):
    """This needs the speeches and models of `finetuning`."""
    rows = []
    for speaker in PLAYS:
        lines, test = bench.work / f"{speaker}.txt", bench.work / f"{speaker}.test.txt"
        run = bench.train("voice", lines, "--lines", "-m", "english", command="finetune")
        losses = (f"{bits(bench, name, test):.3f}" for name in ("english", "voice", speaker))
        rows.append([speaker, *losses, f"{run.seconds:.1f}"])
    headings = ["speaker", "`english`", "fine-tuned", "five-minute base, fine-tuned", "seconds"]
    return table(headings, rows)


def english_checks(bench):
    model, right = api.load(bench.model("english")), {}
    for line in GRAMMAR.read_text("utf-8").splitlines()[1:]:
        kind, *sentences = line.split("\t")
        good, bad = model.scores(sentences)
        right.setdefault(kind, []).append(good.log_prob > bad.log_prob)
    rows = [[f"grammar: {kind}", f"{sum(r)} of {len(r)} right"] for kind, r in right.items()]
    for temp in (0.8, 1.0):
        text = "\n".join(model.samples(n=1600, length=1000, temp=temp, seed=0))
        label = f"slurs in {len(text) / 1e6:.1f} MB of samples at temperature {temp}"
        found = SLUR.findall(text)
        print(label, found)
        rows.append([label, len(found)])
    return table(["check", "result"], rows)
