import os
from datetime import datetime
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
    Path("mine.bin").write_text("precious")
    with pytest.raises(textgen.TextgenError, match="--force"):
        textgen.train(corpus, arch="ngram", out="mine.bin")
    assert Path("mine.bin").read_text() == "precious"
    with pytest.raises(textgen.TextgenError, match="reads"):
        textgen.train(corpus, arch="ngram", out=corpus, force=True)
    textgen.train(corpus, arch="ngram", out="mine.bin", force=True)
    assert textgen.load("mine.bin").saved.config.arch == "ngram"


def test_an_unwritable_place_is_found_before_anything_is_read(corpus):
    with pytest.raises(textgen.TextgenError, match="Cannot write"):
        textgen.train("missing.txt", out=f"{corpus}/model")


@pytest.mark.parametrize(
    ("out", "path"),
    [("novel", "models/novel.safetensors"), ("./novel", "novel"), ("novel.bin", "novel.bin")],
)
def test_a_bare_name_goes_to_the_models_folder(corpus, out, path):
    assert textgen.train(corpus, arch="ngram", out=out).path == Path(path)
    assert textgen.load(out).path == Path(path)


def test_a_voice_is_named_for_its_speaker_whatever_marks_the_name_has():
    Path("a.csv").write_text("speaker,text\n" + "".join(f"../A/B,Line {n}.\n" for n in range(50)))
    model = textgen.train("a.csv", speaker="../A/B", arch="ngram")
    assert model.path == Path("models/_A_B.safetensors")


def test_models_lists_the_newest_first_then_english_and_mentions_a_damaged_file(corpus, cli):
    for age, (name, flags) in enumerate([("new", ["--speaker", "ezra"]), ("old", [])]):
        cli("train", corpus, "--arch", "ngram", "-o", name, *flags)
        os.utime(f"models/{name}.safetensors", (0, 10**9 - age))
    Path("models/broken.safetensors").write_text("no")
    result = cli("models", "--json")
    new, old, english = result.records
    assert [m["name"] for m in (new, old, english)] == ["new", "old", "english"]
    assert (new["speakers"], new["sources"], new["base"]) == (["EZRA"], [corpus], None)
    assert new["bytes"] == Path(new["path"]).stat().st_size
    assert datetime.fromisoformat(new["modified"]).timestamp() == 10**9
    assert "broken.safetensors" in result.err
    assert "EZRA" in cli("models").out
