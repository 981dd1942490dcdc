import gzip
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import textgen
from textgen.corpus import files
from textgen.observer import Observer
from textgen.training.vectors import embed_vectors, read_vectors

ROWS = "you 1 0 0 1\nthe -1 1 0 0\nkeeper 1 0.1 0 1\n"


@pytest.fixture
def read(trained):
    """The vectors of a file, by word, for a model whose embedding is `width` wide."""

    def call(name, width=32):
        model = trained("rnn").saved
        model = replace(model, config=replace(model.config, embedding=width))
        vectors = read_vectors(name, model, Observer())
        return {model.tokenizer.shown(t).strip().lower(): v.tolist() for t, v in vectors.items()}

    return call


def test_vectors_seed_the_embedding(corpus, cli):
    Path("v.vec").write_text("3 4\n" + ROWS)
    flags = "--unit", "word", "--epochs", 3, "--lr", 1e-4, "--hidden", 16, "--seed", 0
    assert "covers" in cli("train", corpus, "--vectors", "v.vec", *flags).err
    assert cli("inspect", "--near", "you", "--json").records[0]["text"].strip().lower() == "keeper"


def test_odd_rows_are_passed_over(read):
    odd = (
        b". . . 1 2 3 4\nat name@domain.com 1 2 3 4\n\xff\xfe 1 2 3 4\n 1 2 3 4\n\nsea 1 0 oops 1\n"
    )
    Path("v").write_bytes(
        b"\xef\xbb\xbf" + ROWS.encode().replace(b"\n", b" \r\n") + odd + b"lamp 1 2"
    )
    assert read("v") == {
        "you": [1, 0, 0, 1],
        "the": [-1, 1, 0, 0],
        "keeper": pytest.approx([1, 0.1, 0, 1]),
    }


@pytest.mark.parametrize(("width", "chosen"), [(4, 5), (10, 10), (11, 20), (99, 30)])
def test_of_several_sizes_the_shortest_that_fills_the_embedding_is_taken(read, width, chosen):
    with zipfile.ZipFile("glove.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "These are vectors.")
        for size in (5, 10, 20, 30):
            archive.writestr(f"glove.{size}d.txt", f"you{f' {size}' * size}\n")
    assert read("glove.zip", width) == {"you": [chosen] * chosen}


def test_a_packed_file_is_streamed_past_the_limit_for_texts(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 10)
    Path("v.gz").write_bytes(packed := gzip.compress(ROWS.encode()))
    assert len(read("v.gz")) == 3
    Path("v.gz").write_bytes(packed[:-12])
    with pytest.raises(textgen.TextgenError, match="cut short"):
        read("v.gz")


def test_a_file_of_another_kind_is_refused(read, corpus):
    with pytest.raises(textgen.TextgenError, match="as text"):
        read(corpus)


def test_a_short_vector_leaves_no_noise_in_its_row():
    embedding = np.full((3, 6), 0.5, np.float32)
    embed_vectors(embedding, {1: np.ones(2, np.float32)})
    assert np.count_nonzero(embedding, axis=1).tolist() == [6, 2, 6]
