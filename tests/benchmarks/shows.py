"""Voices from television scripts, fine-tuned from `english` and tested on later episodes."""

import random
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import textgen as api
from tests.benchmarks.bench import table
from textgen.corpus.reader import read_script
from textgen.observer import Observer
from textgen.tokenizer.lexicon import fold
from textgen.tokenizer.words import SPELLED_WORD

SHOWS = ["Chandler", "Picard", "Sokka"]
CREW = ["Picard", "Data", "Riker"]
DICTIONARY = Path("/usr/share/dict/american-english-huge")  # Debian's wamerican-huge
REPLIES = 300


def files(bench, speaker):
    return (bench.data / f"voices/{speaker.lower()}{part}.txt" for part in ("", ".test"))


def finetuned(bench, speaker, *flags):
    """The run, and the bits per character on the speaker's test speeches."""
    script, test = files(bench, speaker)
    arguments = script, "--speaker", speaker, "-m", bench.model("english"), *flags
    run = bench.train(speaker, *arguments, command="finetune")
    return run, bench.score(speaker, test, "--speaker", speaker, "--whole")["bits_per_char"]


def words(text):
    return [fold(word) for word in SPELLED_WORD.findall(text) if any(map(str.isalpha, word))]


def unknown_words(sampled, corpus):
    """In 1,000. A known word with 's counts as known."""
    known = {*words(DICTIONARY.read_text("utf-8")), *words(corpus.read_text("utf-8"))}
    return 1000 * fmean(word.removesuffix("'s") not in known for word in words(sampled))


def right_replies(model, lines):
    """The share of replies that are likelier after the speech before them than after another."""
    pairs = [(a.text, b.text) for a, b in pairwise(lines) if b.voice]
    chance = random.Random(0)
    return fmean(
        model.score(reply, reply_to=before).log_prob
        > model.score(reply, reply_to=chance.choice(pairs)[0]).log_prob
        for before, reply in chance.sample(pairs, min(REPLIES, len(pairs)))
    )


def qualities(model, script, test):
    lines = list(read_script([test], {"speaker": model.speakers}, Observer()).lines())
    real, sampled = [line.text for line in lines if line.voice], model.samples(n=500, seed=0)
    random.Random(0).shuffle(real)
    ours, theirs = (len(set(words(" ".join(texts))[:2500])) for texts in (sampled, real))
    return [
        f"{right_replies(model, lines):.0%}",
        f"{unknown_words(' '.join(sampled), script):.1f}",
        f"{fmean(map(len, sampled)) / fmean(map(len, real)):.2f}",
        f"{ours / theirs:.2f}",
    ]


def shows(bench):
    columns = []
    for speaker in SHOWS:
        run, bits = finetuned(bench, speaker)
        model = api.load(bench.model(speaker))
        cost = f"{run.seconds:.0f}", f"{run.megabytes:.0f}"
        columns.append([f"{bits:.3f}", *cost, *qualities(model, *files(bench, speaker))])
    measures = [
        "bits per character",
        "seconds of fine-tuning",
        "peak MB",
        "replies that are likelier after the true speech before them than after a random one",
        "sampled words in 1,000 that neither a dictionary nor the script has",
        "mean length of a sampled speech, against the speaker's",
        "distinct words among 2,500 sampled, against the speaker's",
    ]
    return table(["measure", *SHOWS], zip(measures, *columns, strict=True))


def crew(bench):
    script, test = files(bench, CREW[0])
    flags = [part for name in CREW for part in ("--speaker", name)]
    run = bench.train("crew", script, *flags, "-m", bench.model("english"), command="finetune")
    model, lines = api.load(bench.model("crew")), read_script([test], {"speaker": CREW}, Observer())
    long = [line for line in lines.lines() if line.voice and len(line.text.split()) >= 10]
    scores = [model.scores([line.text for line in long], speaker=name) for name in CREW]
    right = fmean(
        max(row, key=lambda score: score.log_prob) is row[line.voice - 1]
        for line, *row in zip(long, *scores, strict=True)
    )
    return (
        f"One model of {', '.join(CREW)} takes {run.seconds:.0f} s to fine-tune. It names the "
        f"speaker of {right:.0%} of their {len(long)} test speeches of ten words or more."
    )


def small_text(bench):
    play = Path(__file__).parents[2] / "corpora/lighthouse.txt"
    bench.train("small", play)
    model = api.load(bench.model("small"))
    real, free = (
        unknown_words(" ".join(model.samples(n=40, seed=0, invent=invent)), play)
        for invent in (False, True)
    )
    return (
        f"A model trained from scratch on `corpora/lighthouse.txt` writes {real:.0f} such words in "
        f"1,000, and {free:.0f} with `--invent`."
    )
