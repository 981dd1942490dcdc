import re
import shutil
from pathlib import Path

import pytest

import textgen
from textgen.corpus.options import ReadOptions
from textgen.corpus.split import load_corpus
from textgen.observer import Observer
from textgen.training.novelty import novelty


def test_a_voice_beats_its_base_and_leaves_it_unchanged(trained, tmp_path):
    lines = [f"PARROT: Pieces of {n}! Squawk, pieces of {n}!\nMATE: Hush.\n" for n in range(40)]
    (tmp_path / "ship.txt").write_text("".join(lines))
    base = trained("lstm")
    before = base.path.read_bytes()
    voice = textgen.finetune("ship.txt", base, speaker="parrot", seed=0)
    history = voice.saved.history
    assert history.valid_bits_per_char < 0.6 * history.base_valid_bits_per_char
    assert (history.base, voice.saved.settings.mode) == (base.path.name, "lines")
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
            load_corpus([name], None, ReadOptions(pairs=True), Observer()),
            "pairs",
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
