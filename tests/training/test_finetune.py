import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import textgen
from textgen.corpus.split import load_corpus
from textgen.models.modes import Pairs
from textgen.observer import Observer
from textgen.training.finetune import novelty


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


def test_two_finetunings_in_a_row_start_from_the_same_base(trained, corpus, cli):
    Path("models").mkdir()
    shutil.copy(trained("lstm").path, "models/base.safetensors")
    results = [cli("finetune", corpus, "--steps", 4, "--seed", 0, "--json") for _ in range(2)]
    assert all("base.safetensors" in result.err for result in results)
    first, second = (result.records[0] for result in results)
    assert first["base_valid_bits_per_char"] == second["base_valid_bits_per_char"]
    assert first["model"] != second["model"]


def test_the_result_shows_before_and_after(trained, corpus, cli):
    out = cli("finetune", corpus, "-m", trained("gru").path, "--steps", 8).out
    assert " before, " in out
    assert out.index("Before:") < out.index("After:")


def test_the_base_cannot_be_the_output_or_an_ngram_model(trained, corpus):
    with pytest.raises(textgen.TextgenError, match="never changed"):
        textgen.finetune(corpus, trained("lstm"), out=trained("lstm").path, force=True)
    with pytest.raises(textgen.TextgenError, match="n-gram"):
        textgen.finetune(corpus, trained("ngram"))


def token_rows(model):
    return dict(zip(model.saved.tokenizer.pieces, model.saved.weights["head.weight"], strict=True))


@pytest.fixture
def small_base(corpus):
    return textgen.train(corpus, vocab=400, epochs=4, hidden=16, seed=0)


def test_a_new_vocabulary_keeps_shared_tokens_and_averages_the_spelling_of_others(
    small_base, corpus
):
    model = textgen.finetune(corpus, small_base, vocab=600, steps=1, lr=1e-8, seed=0)
    old, new = token_rows(small_base), token_rows(model)
    assert len(new) > len(old) + 100
    first_biases = (m.saved.weights["head.bias"][:256] for m in (model, small_base))
    np.testing.assert_allclose(*first_biases, atol=1e-3)
    for piece, row in new.items():
        spelling = [] if piece in old else small_base.saved.tokenizer.encode(piece.decode())
        rows = [small_base.saved.weights["head.weight"][token] for token in spelling]
        np.testing.assert_allclose(row, np.mean(rows or [old[piece]], 0), atol=2e-3)


def test_vectors_place_new_tokens_where_the_known_ones_say(small_base, corpus):
    """The vectors are a rotation of the base's rows, and every new token has that of " the"."""
    run = {"vocab": 600, "steps": 1, "lr": 1e-8, "seed": 0}
    old, spelled = token_rows(small_base), token_rows(textgen.finetune(corpus, small_base, **run))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0]
    lines = [
        " ".join([piece.decode().replace(" ", "▁"), *map(str, old.get(piece, old[b" the"]) @ turn)])
        for piece in list(spelled)[256:]
    ]
    Path("v.vec").write_text("\n".join(lines), "utf-8")
    placed = token_rows(textgen.finetune(corpus, small_base, vectors="v.vec", **run))
    for piece in spelled.keys() - old.keys():
        error = placed[piece] - spelled[piece] / 4 - old[b" the"]
        assert np.linalg.norm(error) < 0.25 * np.linalg.norm(old[b" the"])
    with pytest.raises(textgen.TextgenError, match="add --vocab"):
        textgen.finetune(corpus, small_base, vectors="v.vec")


def test_more_text_than_the_base_has_weights_is_pretraining_and_stays_tied(corpus, play):
    base = textgen.train(corpus, vocab=500, epochs=4, hidden=8, seed=0)
    Path("long.txt").write_text(play, "utf-8")
    Path("short.txt").write_text(play[-3000:], "utf-8")
    long, short = (textgen.finetune(f"{n}.txt", base, steps=40, seed=0) for n in ("long", "short"))
    assert (base.saved.is_tied, long.saved.is_tied, short.saved.is_tied) == (True, True, False)
