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


def test_out_replaces_a_model_only_by_force_even_a_damaged_one(corpus):
    whole = textgen.train(corpus, arch="ngram", order=2, out="mine.bin").path.read_bytes()
    with pytest.raises(textgen.TextgenError, match="--force"):
        textgen.train(corpus, arch="ngram", out="mine.bin")
    for kept in (None, 500, 0):
        Path("mine.bin").write_bytes(whole[:kept])
        textgen.train(corpus, arch="ngram", order=3, out="mine.bin", force=True)
        assert textgen.load("mine.bin").saved.config.order == 3


@pytest.mark.parametrize(
    ("source", "out"),
    [("corpus.txt", "corpus.txt"), ("-", "corpus.txt"), ("~/corpus.txt", "corpus.txt"),
     ("corpus.txt", "~/corpus.txt"), ("corpus.txt", "link.bin"), ("corpus.txt", "cv.bin"),
     ("corpus.txt", os.devnull)],
)  # fmt: skip
def test_a_model_is_written_over_nothing_else(corpus, cli, monkeypatch, tmp_path, source, out):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("link.bin").symlink_to(corpus)
    Path("cv.bin.resume").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli("train", source, "--arch", "ngram", "--out", out, "--force")
    assert (result.status, "is not a model" in result.err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_tilde_is_the_home_folder(corpus, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cli("train", corpus, "--arch", "ngram", "--out=~/m").status == 0
    assert cli("inspect", "--model=~/m", "--html=~/m.html").status == 0
    assert (sorted(os.listdir()), sorted(os.listdir("home"))) == ([corpus, "home"], ["m", "m.html"])


def test_replacing_a_file_follows_a_link_and_keeps_its_permissions(corpus):
    textgen.train(corpus, arch="ngram", order=2, out="real.bin").path.chmod(0o600)
    Path("link.bin").symlink_to("real.bin")
    textgen.train(corpus, arch="ngram", order=3, out="link.bin", force=True)
    assert Path("link.bin").is_symlink()
    assert textgen.load("real.bin").saved.config.order == 3
    assert Path("real.bin").stat().st_mode & 0o777 == 0o600


def test_a_link_that_leads_nowhere_is_passed_over(corpus, cli):
    Path("models/folder.safetensors").mkdir(parents=True)
    Path("models/corpus.safetensors").symlink_to("gone")
    assert textgen.train(corpus, arch="ngram").path.stem == "corpus-2"
    assert [model["name"] for model in cli("models", "--json").records] == ["corpus-2", "english"]
    assert textgen.load().path.stem == "corpus-2"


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
