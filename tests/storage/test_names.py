from pathlib import Path

import pytest

import textgen
from textgen.storage.names import claim_path


def test_training_twice_never_overwrites(corpus):
    names = [textgen.train(corpus, arch="ngram").path.name for _ in range(3)]
    assert names == ["corpus.safetensors", "corpus-2.safetensors", "corpus-3.safetensors"]
    assert textgen.load().path.name == names[-1]
    assert textgen.load("corpus-2").path.name == names[1]


def test_runs_at_the_same_time_get_different_paths():
    with claim_path("a", None, False) as first, claim_path("a", None, False) as second:
        assert first != second
        with pytest.raises(textgen.TextgenError, match="Another run"), claim_path("a", first, True):
            pytest.fail("claimed twice")


def test_out_replaces_a_file_only_by_force_and_never_a_source(corpus):
    Path("mine").write_text("precious")
    with pytest.raises(textgen.TextgenError, match="--force"):
        textgen.train(corpus, arch="ngram", out="mine")
    assert Path("mine").read_text() == "precious"
    with pytest.raises(textgen.TextgenError, match="reads"):
        textgen.train(corpus, arch="ngram", out=corpus, force=True)
    textgen.train(corpus, arch="ngram", out="mine", force=True)
    assert textgen.load("mine").saved.config.arch == "ngram"


def test_an_unwritable_place_is_found_before_anything_is_read(corpus):
    with pytest.raises(textgen.TextgenError, match="Cannot write"):
        textgen.train("missing.txt", out=f"{corpus}/model")
