import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import textgen
from textgen.corpus.split import load_corpus
from textgen.models.modes import Pairs
from textgen.observer import Observer
from textgen.storage.model_file import save_model
from textgen.storage.names import ENGLISH
from textgen.training.choose_base import choose_base
from textgen.training.finetune import novelty
from textgen.training.initial import transfer_weights


def test_a_voice_beats_its_base_and_leaves_it_unchanged(trained, tmp_path):
    lines = [f"PARROT: Pieces of {n}! Squawk, pieces of {n}!\nMATE: Hush.\n" for n in range(40)]
    (tmp_path / "ship.txt").write_text("".join(lines))
    base = trained("lstm")
    before = base.path.read_bytes()
    voice = textgen.finetune("ship.txt", base, speaker="parrot", seed=0)
    history = voice.saved.history
    assert history.valid_bits_per_char < 0.6 * history.base_valid_bits_per_char
    assert (history.base, voice.saved.config.mode.name) == (base.path.name, "lines")
    assert base.path.read_bytes() == before


def test_finetuning_starts_from_exactly_the_base(corpus):
    base = textgen.train(corpus, epochs=2, hidden=32, seed=0)
    history = textgen.finetune(corpus, base, seed=0).saved.history
    assert history.curve[0].valid == pytest.approx(base.saved.history.best.valid, rel=1e-3)


def test_a_new_script_gets_tokens_and_is_learned(trained, tmp_path):
    (tmp_path / "a").write_text(
        "".join(f"Мама мыла раму {n} раз 😀\n" for n in range(150)), "utf-8"
    )
    voice = textgen.finetune("a", trained("lstm"), seed=0)
    assert len(voice.saved.tokenizer.encode("раму😀")) == 5
    assert "мыла раму" in voice.sample("Мама", temp=0, length=30)


def test_a_pairs_model_finds_only_another_output_format_novel(trained, corpora, tmp_path):
    rows = (corpora / "dates.tsv").read_text("utf-8").splitlines(keepends=True)[1:300]
    (tmp_path / "same.tsv").write_text("".join(rows), "utf-8")
    other = (re.sub(r"\t(.*)-(.*)-(.*)", r"\t\3/\2/\1", row) for row in rows)
    (tmp_path / "other.tsv").write_text("".join(other), "utf-8")
    same, other = (
        novelty(
            trained("pairs").saved,
            load_corpus([name], {"pairs": True}, True, Observer()),
            Pairs(),
        )
        for name in ("same.tsv", "other.tsv")
    )
    assert same < 0.7 < other


def test_the_default_base_is_the_newest_that_suits_the_text(trained, cli):
    Path("russian.txt").write_text(
        "".join(f"Мама мыла раму {n} раз.\n" for n in range(300)), "utf-8"
    )
    Path("more").write_text("".join(f"Папа мыл окно {n} раз.\n" for n in range(50)), "utf-8")
    textgen.train("russian.txt", steps=60, hidden=16, seed=0)
    shutil.copy(trained("lines").path, "models/names.safetensors")
    shutil.copy(trained("pairs").path, "models/dates.safetensors")
    results = [cli("finetune", "more", "--steps", 9, "--seed", 0, "--json") for _ in range(2)]
    assert all("Using russian as the base: it suits" in result.err for result in results)
    first, second = (result.records[0] for result in results)
    assert first["base_valid_bits_per_char"] == second["base_valid_bits_per_char"]
    assert first["model"] != second["model"]


def test_a_base_does_not_win_by_having_memorised_the_text(corpus):
    keen = textgen.train(corpus, steps=400, hidden=96, dropout=0, seed=0).saved
    memorised = textgen.train(corpus, valid=corpus, steps=400, hidden=96, dropout=0, seed=0)
    text = Path(corpus).rename("renamed.txt").read_text("utf-8")
    memorised.saved.history.valid_bits_per_char = keen.history.valid_bits_per_char
    save_model(memorised.saved, memorised.path)
    losses = [m.score_whole(text).bits_per_char for m in (memorised, textgen.load("english"))]
    assert losses[0] < losses[1]
    assert choose_base(["renamed.txt"], {}, Observer())[0] == ENGLISH


def test_of_two_like_bases_the_newest_is_kept(trained):
    Path("models").mkdir()
    for age, name in enumerate(["new", "old"]):
        os.utime(shutil.copy(trained("lines").path, f"models/{name}.safetensors"), (0, 9 - age))
    Path("more").write_text("\n".join(trained("lines").samples(n=99, seed=0)), "utf-8")
    assert choose_base(["more"], {}, Observer())[0].stem == "new"


def test_the_result_shows_before_and_after(trained, corpus, cli):
    out = cli("finetune", corpus, "-m", trained("gru").path, "--steps", 8).out
    assert " before, " in out
    assert out.index("Before:") < out.index("After:")


def test_the_base_cannot_be_the_output_or_an_ngram_model(trained, corpus):
    with pytest.raises(textgen.TextgenError, match="never changed"):
        textgen.finetune(corpus, trained("lstm"), out=trained("lstm").path, force=True)
    with pytest.raises(textgen.TextgenError, match="n-gram"):
        textgen.finetune(corpus, trained("ngram"))


@pytest.fixture
def transfer(corpus):
    """A base, and a function that gives its head's rows under a larger vocabulary, by token."""
    base, larger = (textgen.train(corpus, vocab=n, epochs=4, hidden=16, seed=0) for n in (460, 700))

    def rows(vectors, name="head.weight"):
        counts = np.ones(larger.saved.config.vocab, np.int64)
        return transfer_weights(base.saved, larger.saved, counts, vectors, 0)[name]

    return base.saved, larger.saved.tokenizer.pieces, rows


def test_a_new_vocabulary_keeps_shared_tokens_and_starts_others_from_their_spelling(transfer):
    base, pieces, rows = transfer
    assert len(set(pieces) - set(base.tokenizer.pieces)) > 100
    embedding = rows({}, "embedding.weight")
    for token, (piece, row) in enumerate(zip(pieces, rows({}), strict=True)):
        if token < 256:
            sources = [token]
        elif piece in base.tokenizer.pieces[256:]:
            sources = [base.tokenizer.pieces.index(piece, 256)]
        else:
            sources = base.tokenizer.encode(piece.decode())
        np.testing.assert_allclose(row, base.weights["head.weight"][sources[0]], atol=1e-6)
        mean = base.weights["embedding.weight"][sources].mean(0)
        np.testing.assert_allclose(embedding[token], mean, atol=1e-6)


def test_vectors_place_new_tokens_where_the_known_ones_say(transfer):
    """The vectors are a rotation of the base's rows, and every new token has that of " the"."""
    base, pieces, rows = transfer
    spelled, turn = rows({}), np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0]
    new, the = (
        [t for t, p in enumerate(pieces) if p not in base.tokenizer.pieces],
        spelled[pieces.index(b" the")],
    )
    placed = rows({t: (the if t in new else spelled[t]) @ turn for t in range(256, len(pieces))})
    errors = np.linalg.norm(placed[new] - spelled[new] / 4 - the, axis=1)
    assert errors.max() < 0.25 * np.linalg.norm(the)


def test_finetuning_takes_a_new_vocabulary_and_vectors_of_subwords(trained, corpus, cli):
    Path("v.vec").write_text("▁the 1 0\n▁a 1 1\ning 0 1\n", "utf-8")
    command = "finetune", corpus, "-m", trained("lstm").path, "--vectors", "v.vec", "--steps", 60
    assert "add --vocab" in cli(*command).err
    assert "covers 3 of" in cli(*command, "--vocab", 500, "--seed", 0).err
    assert textgen.load().saved.config.vocab == 500


def test_more_text_than_the_base_has_weights_is_pretraining_and_stays_tied(play):
    Path("base.txt").write_text(play, "utf-8")
    base = textgen.train("base.txt", vocab=500, epochs=4, hidden=8, batch=64, seed=0)
    Path("long.txt").write_text(play.replace("Bosun", "Б").replace("lamp", "лампа"), "utf-8")
    Path("short.txt").write_text(play[-3000:], "utf-8")
    long, short = (
        textgen.finetune(n, base, valid=n, steps=40, seed=0) for n in ("long.txt", "short.txt")
    )
    assert (base.saved.is_tied, long.saved.is_tied, short.saved.is_tied) == (True, True, False)


def test_a_text_that_the_base_finds_very_hard_is_not_taken_for_divergence(cli):
    random = np.random.default_rng(0)
    rows = (f"May {n}\t{''.join(random.choice([*'qzxjkQZXJK'], 8))}\n" for n in range(300))
    Path("hard.tsv").write_text("".join(rows))
    base = Path(__file__).parents[1] / "storage/format-1/pairs.safetensors"
    result = cli(
        "finetune", "hard.tsv", "-m", base, "--steps", 40, "--lr", 1e-4, "--seed", 0, "--json"
    )
    (record,) = result.records
    assert "diverged" not in result.err
    assert record["valid_bits_per_char"] < record["base_valid_bits_per_char"]


def test_a_base_that_has_read_the_text_still_learns_a_voice_from_it(corpora):
    text = corpora / "lighthouse.txt"
    base = textgen.train(text, epochs=6, hidden=64, seed=0)
    voice = textgen.finetune(text, base, speaker="Quill", steps=6, lr=0.04, seed=0).saved
    curve = voice.history.curve
    assert min(point.valid for point in curve[1:]) > curve[0].valid
    assert voice.history.best.step == 6
    assert np.any(voice.weights["voices.weight"])
