import errno
import json
import os
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

import textgen
from textgen.storage.model_file import save_model
from textgen.tokenizer.lexicon import has_word

FIXTURES = Path(__file__).parent / "format-1"
FORMAT_2 = Path(__file__).parent / "format-2"


def rewrite(source, change):
    with safe_open(source, "numpy") as file:
        description = json.loads(file.metadata()["textgen model"])
    arrays = safetensors.numpy.load_file(source)
    change(description, arrays)
    description["checksum"] = zlib.crc32(
        b"".join(arrays[name].tobytes() for name in sorted(arrays))
    )
    safetensors.numpy.save_file(arrays, "changed", {"textgen model": json.dumps(description)})
    return "changed"


@pytest.mark.parametrize("name", ["lstm", "gru", "rnn", "ngram", "lines", "pairs", "finetuned"])
def test_files_of_format_1_give_the_scores_that_they_always_gave(name):
    expected = json.loads((FIXTURES / "scores.json").read_text(encoding="utf-8"))[name]
    model = textgen.load(FIXTURES / f"{name}.safetensors")
    assert model.score(expected["text"]).log_prob == pytest.approx(expected["log_prob"], rel=1e-4)
    assert model.saved.history.sources == expected["sources"]


def test_a_voice_of_format_1_keeps_its_speaker_and_can_be_saved_again():
    old = textgen.load(FIXTURES / "finetuned.safetensors")
    save_model(old.saved, Path("again"))
    (speaker,) = old.speakers
    assert textgen.load("again").score("Wind.", speaker=speaker) == old.score("Wind.")


@pytest.mark.parametrize("name", ["text", "voices", "ngram", "pairs"])
def test_files_of_format_2_give_the_scores_that_they_always_gave(name):
    expected = json.loads((FORMAT_2 / "scores.json").read_text(encoding="utf-8"))[name]
    model = textgen.load(FORMAT_2 / f"{name}.safetensors")
    score = model.score(expected["text"], **expected["options"])
    assert score.log_prob == pytest.approx(expected["log_prob"], rel=1e-4)
    assert model.speakers == expected["speakers"]
    if name != "pairs":
        assert [has_word(model.saved.lexicon, word) for word in ("Lamp", "lampx")] == [True, False]


def test_a_rewritten_file_opens_but_one_changed_bit_is_noticed(trained):
    assert textgen.load(rewrite(trained("gru").path, lambda d, a: None)).saved.parameters
    data = bytearray(trained("gru").path.read_bytes())
    data[-1000] ^= 1
    Path("flipped").write_bytes(data)
    with pytest.raises(textgen.TextgenError, match="damaged"):
        textgen.load("flipped")


def test_a_model_needs_no_other_file_and_names_no_folder(corpus, tmp_path):
    model = textgen.train(tmp_path / corpus, steps=20, hidden=16)
    Path(corpus).unlink()
    moved = Path(shutil.move(model.path, "elsewhere.bin"))
    assert textgen.load(moved).score("A lamp.") == model.score("A lamp.")
    assert tmp_path.name.encode() not in moved.read_bytes()
    assert os.listdir("models") == []


@pytest.mark.parametrize("kept", [0, 5, 200, -1])
def test_a_truncated_file_is_refused(trained, kept):
    Path("cut").write_bytes(trained("gru").path.read_bytes()[:kept])
    with pytest.raises(textgen.TextgenError, match="cut short"):
        textgen.load("cut")


def test_tied_weights_are_stored_once(corpora):
    model = textgen.train(corpora / "lighthouse.txt", epochs=4, hidden=8, vocab=500, batch=64)
    assert "embedding.weight" not in safetensors.numpy.load_file(model.path)
    weights = model.saved.weights
    assert np.array_equal(weights["embedding.weight"], 4 * weights["head.weight"])


def test_a_foreign_file_is_refused():
    safetensors.numpy.save_file({"weight": np.zeros(3)}, "other")
    with pytest.raises(textgen.TextgenError, match="not a textgen model"):
        textgen.load("other")


def test_a_newer_format_is_refused(trained):
    with pytest.raises(textgen.TextgenError, match="Upgrade"):
        textgen.load(rewrite(trained("gru").path, lambda d, _: d.update(format=3, settings=None)))


@pytest.mark.parametrize(
    "change",
    [
        lambda d, a: d["settings"].update(hidden=10**9),
        lambda d, a: d["settings"].update(hidden=33),
        lambda d, a: d["settings"].update(arch="transformer"),
        lambda d, a: d["tokenizer"].update(characters="abc"),
        lambda d, a: d["history"].update(curve=[]),
        lambda d, a: d["history"].update(seconds=None),
        lambda d, a: d["history"].update(seconds=1e308),
        lambda d, a: d["history"].update(valid_bits_per_char=np.nan),
        lambda d, a: d["history"].update(curve=[[0, 0, np.inf, 1]]),
        lambda d, a: d["history"].update(sources=[1]),
        lambda d, a: d["history"].update(steps=10**400),
        lambda d, a: d.pop("history"),
        lambda d, a: a.pop("head.bias"),
        lambda d, a: a.update({"head.bias": a["head.bias"] * np.nan}),
        lambda d, a: a.update({"tokenizer.subwords": np.ones(9, np.uint8)}),
    ],
)
def test_false_claims_are_refused(trained, change):
    with pytest.raises(textgen.TextgenError, match="damaged"):
        textgen.load(rewrite(trained("gru").path, change))


@pytest.mark.parametrize("name", ["0.probability", "1.probability", "1.backoff", "2.keys"])
def test_negative_counts_are_refused(trained, name):
    def negate(_, arrays):
        arrays[f"ngrams.{name}"] *= -1

    with pytest.raises(textgen.TextgenError, match="damaged"):
        textgen.load(rewrite(trained("ngram").path, negate))


def test_a_full_disk_keeps_the_last_good_file(trained, monkeypatch):
    save_model(trained("gru").saved, Path("model"))
    before = Path("model").read_bytes()

    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(textgen.TextgenError, match="No space"):
        save_model(trained("lines").saved, Path("model"))
    assert Path("model").read_bytes() == before
    assert os.listdir() == ["model"]
