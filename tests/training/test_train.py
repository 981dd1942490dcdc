import itertools
import os
import random
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import textgen
from textgen.corpus.split import load_corpus
from textgen.observer import Observer
from textgen.training import loop, train
from textgen.training.events import TrainingObserver
from textgen.training.step import Learner

TINY = {"hidden": 16, "seed": 0, "device": "cpu"}


class Listener(TrainingObserver):
    def __init__(self):
        self.remarks = []

    def remark(self, message):
        self.remarks.append(message)


def network_weights(model):
    return {name: a for name, a in model.saved.weights.items() if not name.startswith("pointer")}


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn"])
def test_every_cell_learns(trained, kind):
    curve = trained(kind).saved.history.curve
    assert min(point.valid for point in curve) < 0.9 * curve[0].valid


def test_a_network_beats_a_compressor_and_reports_its_real_loss(tmp_path, play):
    (tmp_path / "a").write_text(play[:-5000], encoding="utf-8")
    (tmp_path / "b").write_text(play[-5000:], encoding="utf-8")
    model = textgen.train("a", valid="b", steps=200, hidden=48, layers=2, seed=0)
    measured = model.score_whole(play[-5000:]).bits_per_char
    assert measured == pytest.approx(model.saved.history.valid_bits_per_char, rel=0.02)
    extra = len(zlib.compress(play.encode(), 9)) - len(zlib.compress(play[:-5000].encode(), 9))
    assert measured < 8 * extra / 5000


def test_the_saved_weights_are_the_best_on_held_out_text(corpus, monkeypatch):
    monkeypatch.setattr(loop, "calibrated", lambda model, *_: model.weights)
    model = textgen.train(corpus, steps=400, hidden=64, dropout=0, lr=0.02, seed=0)
    curve, held_out = (
        model.saved.history.curve,
        load_corpus([corpus], {}, False, Observer()).held_out,
    )
    assert curve[-1].valid > 1.03 * min(point.valid for point in curve)
    measured = model.score_whole(held_out, attention=False).bits_per_char
    assert measured == pytest.approx(min(point.valid for point in curve), rel=0.01)


def test_held_out_text_comes_from_every_source_and_is_not_trained_on(tmp_path):
    for name, lines in (("a", 3000), ("b", 300), ("c", 900)):
        (tmp_path / name).write_text("".join(f"{name}{i} is a line\n" for i in range(lines)))
    corpus = load_corpus(["a", "b", "c"], {}, False, Observer())
    held_out, kept = "".join(corpus.held_out).splitlines(), "".join(corpus.texts()).splitlines()
    assert {line[0] for line in held_out} == {"a", "b", "c"}
    assert len({*held_out, *kept}) == len(held_out) + len(kept) == 4200


def test_equal_inputs_never_straddle_the_split(tmp_path):
    (tmp_path / "a.tsv").write_text("".join(f"in{i % 200}\tout{i}\n" for i in range(600)))
    corpus = load_corpus(["a.tsv"], {"pairs": True}, True, Observer())
    held_out, kept = (
        set("".join(texts).split()[::2]) for texts in (corpus.held_out, corpus.texts())
    )
    assert held_out
    assert not held_out & kept


def test_the_same_text_gives_the_same_model_however_it_was_saved(tmp_path, play):
    text = play[:4000] + " café\n"
    (tmp_path / "a").write_text(text, encoding="utf-8")
    other = text.replace("é", "e\u0301").removesuffix("\n")
    (tmp_path / "b").write_text(other, encoding="utf-16", newline="\r\n")
    first, second = (textgen.train(name, steps=20, **TINY) for name in "ab")
    np.testing.assert_equal(first.saved.weights, second.saved.weights)


def test_watching_a_run_does_not_change_what_it_learns(corpus, monkeypatch):
    class Sampling(TrainingObserver):
        def training(self, status):
            textgen.Model.of(Path(), status.snapshot()).sample(length=5, attention=False)

    def rarely_evaluated(*arguments, real=train.plan_training):
        config, plan = real(*arguments)
        return config, replace(plan, evaluations=1)

    watched = textgen.train(corpus, steps=40, dropout=0.2, observer=Sampling(), **TINY)
    monkeypatch.setattr(train, "plan_training", rarely_evaluated)
    alone = textgen.train(corpus, steps=40, dropout=0.2, **TINY)
    assert len(alone.saved.history.curve) < len(watched.saved.history.curve)
    np.testing.assert_equal(network_weights(alone), network_weights(watched))


@pytest.mark.parametrize(
    "text",
    [
        "A very small corpus, with only one sentence in all of it.",
        "no line ends here " * 6000,
        "之".join(random.Random(0).choices([chr(0x4E00 + i) for i in range(3000)], k=20_000)),
        "a" * 500,
        "\n" * 99 + "x",
    ],
    ids=["tiny", "one line", "chinese", "one letter", "blank"],
)
@pytest.mark.parametrize("unit", ["subword", "char", "word"])
def test_odd_corpora_simply_work(tmp_path, text, unit):
    (tmp_path / "a").write_text(text, encoding="utf-8")
    model = textgen.train("a", valid="a", steps=10, unit=unit, **TINY)
    assert model.sample(length=20, seed=0)
    assert np.isfinite(model.score(text[-20:]).log_prob)


def test_the_first_word_of_a_line_is_as_well_known_from_a_fresh_state(tmp_path):
    chance = random.Random(0)
    lines = ("Start " + "".join(chance.choices("abc", k=12)) + "\n\n" for _ in range(6000))
    (tmp_path / "a").write_text("".join(lines))
    model = textgen.train("a", epochs=1, unit="char", hidden=32, seed=0, device="cpu")
    assert model.score("Start").probability > 0.8


def test_a_sorted_list_teaches_no_order(trained):
    first_letters = {name[0] for name in trained("lines").samples(n=200, seed=0, temp=1)}
    assert len(first_letters) > 15


def test_a_hopeless_rate_fails_and_saves_nothing(corpus):
    with pytest.raises(textgen.TextgenError, match="--lr 100"):
        textgen.train(corpus, steps=100, lr=100, **TINY)
    assert not os.listdir("models")


def test_a_divergence_goes_back_and_says_so(corpus, monkeypatch):
    steps = itertools.count(1)

    def step(self, *arguments, real=Learner.step):
        loss = real(self, *arguments)
        if next(steps) == 30:
            self.network.head.weight.data.fill_(float("nan"))
        return loss

    monkeypatch.setattr(Learner, "step", step)
    listener = Listener()
    model = textgen.train(corpus, steps=80, observer=listener, **TINY)
    assert sum("diverged" in remark for remark in listener.remarks) == 1
    assert model.saved.history.best.step > 40


@pytest.mark.parametrize("sizes", [{"hidden": 8000, "layers": 16}, {"batch": 10**7, "bptt": 500}])
def test_sizes_that_cannot_fit_are_refused(corpus, sizes):
    with pytest.raises(textgen.TextgenError, match="lower --"):
        textgen.train(corpus, **sizes)


def test_training_works_without_bf16(corpus, spawn):
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    process = spawn("train", corpus, "--steps", 30, "--seed", 0, "--device", "cpu", env=environment)
    assert "float32" in process.communicate()[1]
    assert process.returncode == 0


def test_a_run_that_learns_nothing_saves_nothing(corpus, cli):
    Path("other").write_text("天地玄黄宇宙洪荒" * 20, "utf-8")
    result = cli("train", corpus, "--valid", "other", "--steps", 20, "--hidden", 16, "--seed", 0)
    assert (result.status, result.out, os.listdir("models")) == (1, "", [])
    assert "no model was saved" in result.err


def test_a_small_english_text_is_pointed_to_fine_tuning(corpus, corpora, cli):
    result = cli("train", corpus, "--speaker", "Ezra", "--steps", 20)
    assert f"textgen finetune {corpus} --speaker Ezra -m english" in result.err
    assert "--model english" in " ".join(cli("inspect").out.split())
    Path("russian").write_text("".join(f"Мама мыла раму {n} раз.\n" for n in range(99)), "utf-8")
    for arguments in (["russian"], [corpora / "names.txt", "--lines"]):
        assert "english" not in cli("train", *arguments, "--steps", 20).err
