"""How good the models are, on corpora that others have published figures for."""

import math
import random
from collections import defaultdict

import textgen as api
from tests.benchmarks.bench import NATS, table, textgen


def repeated_trigrams(texts):
    trigrams = [list(zip(w, w[1:], w[2:], strict=False)) for w in map(str.split, texts)]
    return sum(len(t) - len(set(t)) for t in trigrams) / sum(map(len, trigrams))


def shakespeare(bench):
    train, valid = bench.split("tinyshakespeare.txt")
    run = bench.train("shakespeare", train, "--valid", valid)
    model, text, real = api.load(bench.model("shakespeare")), valid.read_text(), train.read_text()
    windows = list(model.scores(text[i : i + 256] for i in range(0, len(text) - 255, 256)))
    rows = [
        ["default run", f"{model.saved.config}, {run.seconds:.0f} s, {run.megabytes:.0f} MB"],
        ["nats per character", f"{bench.nats('shakespeare', valid):.3f}"],
        ["with `--no-attention`", f"{bench.nats('shakespeare', valid, '--no-attention'):.3f}"],
        [
            "on separate 256-character windows",
            f"{-sum(s.log_prob for s in windows) / 256 / len(windows):.3f}",
        ],
    ]
    for length, count in ((500, 400), (4000, 50)):
        passages = [real[i : i + length] for i in range(0, len(real) - length, length)]
        samples = [
            model.samples(n=count, length=length, seed=0, attention=a) for a in (True, False)
        ]
        rates = ", ".join(f"{repeated_trigrams(texts):.2%}" for texts in (passages, *samples))
        rows.append(
            [
                f"repeated trigrams in {length:,} characters: real, sampled, without the cache",
                rates,
            ]
        )
    return table(["measure", "result"], rows)


def cells(bench):
    train, valid = bench.split("tinyshakespeare.txt")
    rows, rates = [], []
    for arch, unit in [
        ("lstm", "subword"),
        ("gru", "subword"),
        ("rnn", "subword"),
        ("lstm", "char"),
        ("lstm", "word"),
    ]:
        flags = "--arch", arch, "--unit", unit, "--hidden", 160, "--batch", 32, "--bptt", 16
        run = bench.train("cell", train, "--valid", valid, "--time", 12, *flags)
        first, *_, last = api.load(bench.model("cell")).saved.history.curve
        rates.append(32 * 16 * last.step / (last.seconds - first.seconds))
        speed = f"{rates[-1]:,.0f} ({rates[-1] / rates[0]:.2f}x)"
        rows.append([arch, unit, speed, f"{bench.nats('cell', valid):.3f}", f"{run.megabytes:.0f}"])
    return table(["cell", "unit", "tokens a second", "nats per character", "peak MB"], rows)


def memory(bench):
    train, valid = bench.split("tinyshakespeare.txt")
    peaks = [
        bench.train("memory", train, "--valid", valid, "--time", 8).megabytes for _ in range(4)
    ]
    return f"Four runs of `--time 8` peaked at {min(peaks):.0f} to {max(peaks):.0f} MB."


def names(bench):
    every = sorted(set((bench.data / "names.txt").read_text().split()))
    random.Random(0).shuffle(every)
    test = bench.write("names.test.txt", "\n".join(every[:2000]))
    run = bench.train("names", bench.write("names.txt", "\n".join(sorted(every[2000:]))), "--lines")
    bits = bench.score("names", test, "--whole")["bits_per_char"]
    return table(["seconds", "nats per character"], [[f"{run.seconds:.0f}", f"{bits * NATS:.3f}"]])


def treebank_row(bench, name, *flags):
    folder = bench.data / "ptb"
    sources = folder / "train.txt", "--valid", folder / "valid.txt"
    run = bench.train(name, *sources, "--unit", "word", *flags)
    # Every word and line end counts once, even if the model spells it in several tokens.
    words = sum(len(line.split()) + 1 for line in (folder / "test.txt").read_text().splitlines())
    scores = (
        bench.score(name, folder / "test.txt", "--whole", *f) for f in ([], ["--no-attention"])
    )
    perplexities = [f"{math.exp(-score['log_prob'] / words):.1f}" for score in scores]
    row = [f"`{' '.join(flags)}`", api.load(bench.model(name)).saved.config, f"{run.seconds:.1f}"]
    return table(
        ["flags", "model", "seconds", "test perplexity", "without the cache"], [row + perplexities]
    )


def ngram(bench):
    return treebank_row(bench, "ngram", "--arch", "ngram", "--order", "5")


def treebank(bench):
    return treebank_row(bench, "treebank", "--time", "10m")


def pairs(bench):
    folder, accepted = bench.data / "pronunciations", defaultdict(set)
    run = bench.train("pairs", folder / "train.tsv", "--pairs", "--time", "15m")
    for line in (folder / "test.tsv").read_text().splitlines():
        word, phonemes = line.split("\t")
        accepted[word].add(phonemes)
    words, rows = bench.write("words.txt", "\n".join(accepted)), []
    for label, flags in (("greedy", []), ("`--beam 5`", ["--beam", 5])):
        result = textgen("sample", "-m", bench.model("pairs"), "--file", words, *flags)
        outputs = zip(result.out.splitlines(), accepted.values(), strict=True)
        wrong = sum(output not in right for output, right in outputs) / len(accepted)
        rows.append(
            [label, f"{wrong:.1%}", f"{result.seconds:.1f}", f"{result.seconds / run.seconds:.1%}"]
        )
    return table(["decoding", "words wrong", "seconds", "of the training time"], rows)
