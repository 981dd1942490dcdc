"""Learning voices from a whole script. Every person and message here is made up."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch

import textgen
from textgen.corpus.reader import read_script
from textgen.corpus.split import load_corpus
from textgen.models.modes import Lines
from textgen.observer import Observer
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.lexicon import has_word
from textgen.training.batches import make_batches
from textgen.training.voices import encode_script

COLOURS = {"sky": "Blue", "grass": "Green", "snow": "White"}


def quiz(stamp=""):
    """Ann answers what Host asks. Bob only interrupts, and only he says "Zorblat"."""
    chance, lines = random.Random(0), []
    for n in range(300):
        thing = chance.choice(list(COLOURS))
        lines += [f"Host: What of the {thing}?", f"Ann: {COLOURS[thing]}, I say {n}."]
        lines += [f"Bob: Ask Zorblat about {n}!"] * (n % 3 == 0)
    Path("quiz.txt").write_text("".join(f"{stamp}{line}\n" for line in lines))
    return "quiz.txt"


def predicted(corpus, closing=False):
    """For each row of one pass, the text that is predicted in each voice."""
    dataset = encode_script(corpus.script, Tokenizer(unit="char"), Observer())
    batches = make_batches(dataset.closing if closing else dataset, Lines(), torch.device("cpu"))
    lines = []
    for window in batches.epoch(1, 999, np.random.default_rng(0)):
        batch = batches.load(window)
        assert len(window.starts) == 1
        voices, targets = batch.at_targets(batch.voices[..., None])[:, 0], batch.targets
        for voice in voices.unique().tolist():
            lines += [
                (voice, t) for t in bytes(targets[voices == voice].tolist()).decode().splitlines()
            ]
    return lines


def test_every_line_is_predicted_in_its_voice_and_no_held_out_one_is_even_read():
    corpus = load_corpus([quiz()], {"speaker": ["ann"]}, True, Observer())
    written = [line.split(": ") for line in Path("quiz.txt").read_text().splitlines()]
    held_out = {text.strip() for text in corpus.held_out}
    kept = {(int(name == "Ann"), text) for name, text in written if text not in held_out}
    assert len(held_out) == 31
    assert set(predicted(corpus)) == kept
    assert kept > set(predicted(corpus, closing=True)) > {line for line in kept if line[0]}
    assert not held_out & {line.text for line in corpus.script.lines()}


def test_in_a_chat_the_others_are_read_but_never_predicted():
    corpus = load_corpus([quiz("[09:15] ")], {"speaker": "Ann"}, True, Observer())
    assert {voice for voice, _ in predicted(corpus)} == {1}
    assert "What of the sky?" in {line.text for line in corpus.script.lines()}


@pytest.mark.parametrize(
    ("name", "text", "is_private"),
    [
        ("a.txt", "Ann: Yes.\nBob: No!\nCy: Why?\n", False),
        ("a.txt", "Ann: Yes.\nBob: No!\n", True),
        ("a.txt", "Ann: yes\nBob: no lol\nCy: Why?\n", True),
        (
            "a.txt",
            "1/3/24, 9:15 PM - Ann: Yes.\n1/3/24, 9:15 PM - Bob: No!\n1/3/24, 9:16 PM - Cy: Oh.\n",
            True,
        ),
        ("a.txt", "<Ann> Yes.\n<Bob> No!\n<Cy> Why?\n", True),
        ("a.csv", "character,line\nAnn,Yes.\nBob,No!\nCy,Why?\n", False),
        ("a.txt", "Ann [10:01]: Yes.\nBob [10:02]: No!\nCy [10:03]: Why?\n", True),
        ("a.txt", "Ann: At 10:01.\nBob: At 10:02!\nCy: At 10:03?\n", False),
        ("a.csv", "created_at,name,text\n1,Ann,Yes.\n2,Bob,No!\n3,Cy,Why?\n", True),
        ("a.csv", "author,content\nAnn,Yes.\nBob,No!\nCy,Why?\n", True),
    ],
)
def test_a_private_chat_is_told_from_a_published_script(name, text, is_private):
    Path(name).write_text(text * 5)
    assert read_script([name], {"speaker": "Ann"}, Observer()).is_private == is_private


@pytest.mark.parametrize(
    ("stamp", "own_lines_only", "has_the_name"),
    [("", False, True), ("[09:15] ", False, False), ("", True, False)],
)
def test_the_others_words_enter_only_from_a_whole_published_script(
    trained, stamp, own_lines_only, has_the_name
):
    options = {"speaker": "Ann", "own_lines_only": own_lines_only, "steps": 30, "seed": 0}
    for model in (
        textgen.finetune(quiz(stamp), trained("lstm"), **options),
        textgen.train(quiz(stamp), hidden=16, **options),
    ):
        assert has_word(model.saved.lexicon, "Zorblat") == has_the_name
        assert (b" Zorblat" in model.saved.tokenizer.pieces) == has_the_name
        assert (b"Zorblat" in model.path.read_bytes()) == has_the_name


def test_own_lines_only_gives_the_same_model_whatever_the_others_say(trained):
    Path("other.txt").write_text(Path(quiz()).read_text().replace("What of", "Tell me about"))
    first, second = (
        textgen.finetune(name, trained("lstm"), speaker="Ann", own_lines_only=True, steps=9, seed=0)
        for name in ("quiz.txt", "other.txt")
    )
    np.testing.assert_equal(first.saved.weights, second.saved.weights)


@pytest.mark.parametrize("stamp", ["", "[09:15] "])
def test_voices_answer_what_was_asked_each_in_its_own_way(trained, stamp):
    model = textgen.finetune(
        quiz(stamp), trained("lstm"), valid="quiz.txt", speaker=["ann", "Bob"], steps=300, seed=0
    )
    assert (model.path.stem, model.speakers) == ("ann", ["Ann", "Bob"])
    for thing, colour in COLOURS.items():
        question = f"What of the {thing}?"
        assert model.sample(reply_to=question, temp=0).startswith(colour)
        scores = model.scores(COLOURS.values(), reply_to=question, end=False)
        assert max(scores, key=lambda score: score.log_prob).text == colour
    assert model.sample(speaker="bob", temp=0).startswith("Ask")


def test_a_voice_goes_on_from_where_its_base_had_it(trained, corpora):
    base = trained("voices")
    options = {"speaker": ["Quill", "Marguerite"], "steps": 9, "lr": 1e-5, "seed": 0}
    tuned = textgen.finetune(corpora / "lighthouse.txt", base, **options)
    old, new = (model.saved.weights["voices.weight"] for model in (base, tuned))
    np.testing.assert_allclose(new, old[[0, 0, 2]], atol=0.01)
    assert abs(old[2] - old[0]).max() > 0.1


def test_in_a_chat_no_embedding_shows_what_only_the_others_said(trained):
    base = trained("lstm")
    model = textgen.finetune(quiz("[09:15] "), base, speaker="Ann", steps=30, seed=0)
    old, new = (m.saved.weights["embedding.weight"] for m in (base, model))
    theirs, own = (base.saved.tokenizer.encode(text) for text in ("What of the", ", I say"))
    np.testing.assert_allclose(new[theirs], old[theirs], atol=1e-3)
    assert abs(new[own] - old[own]).max() > 0.05


def test_the_remark_says_how_the_others_are_read_and_a_flag_overrules_it(cli):
    command = "train", quiz("[09:15] "), "--speaker", "Ann", "--steps", 20, "--hidden", 16
    assert "only context" in cli(*command).err
    assert "learned too" in cli(*command, "--whole-script").err
    assert has_word(textgen.load().saved.lexicon, "Zorblat")
    assert not any(has_word(textgen.load().saved.lexicon, str(n)) for n in range(300))
