"""What is held out says how well the model does, and costs it nothing that is common."""

import textwrap

import pytest

import textgen
from textgen.corpus.split import load_corpus
from textgen.errors import TextgenError


def split(reading, *texts, **options):
    paths = [reading.save(f"{n}.txt", text) for n, text in enumerate(texts)]
    corpus = load_corpus(paths, options, options.get("lines", False), reading)
    return "".join(corpus.texts()), corpus


def test_every_label_of_a_list_is_learned(reading):
    items = [f"{label}\tmessage {n}\n" for n in range(200) for label in ("ham", "spam")]
    learned, corpus = split(reading, "".join(items), lines=True)
    assert learned.count("spam") > 150 < learned.count("ham")
    assert sorted(learned.splitlines(True) + corpus.held_out) == sorted(items)


@pytest.mark.parametrize("common", [f"word {n}" for n in range(12)])
def test_an_item_that_is_most_of_a_list_is_learned(reading, common):
    learned, _ = split(reading, f"{common}\n" * 100 + "one\ntwo\nthree\n", lines=True)
    assert learned.count(common) == 100


def test_a_second_edition_gives_no_false_loss(reading, play):
    rewrapped = textwrap.fill("Preface. " * 300 + play, 60)
    learned, corpus = split(reading, play, rewrapped)
    flat = " ".join(learned.split())
    held_out = " ".join("".join(corpus.held_out).split())
    repeats = [held_out[n : n + 100] in flat for n in range(0, len(held_out), 100)]
    assert corpus.is_held_out_seen or sum(repeats) < 0.2 * len(repeats)
    assert not split(reading, play)[1].is_held_out_seen


def test_held_out_text_that_is_a_source_gives_no_figure(cli, corpus):
    arguments = "train", corpus, "--valid", corpus, "--arch", "ngram"
    assert "No held-out loss can be given" in (result := cli(*arguments)).out + result.err
    assert "valid_bits_per_char" not in cli(*arguments, "--json").records[-1]


def test_items_are_scored_as_they_were_learned(trained):
    model = trained("lines")
    assert model.score(" Anna ").log_prob == model.score("Anna").log_prob


def test_avoid_reads_a_table_as_training_did(reading):
    rows = "".join(f"{who},Line {n} of {who}.\n" for n in range(9) for who in ("Ada", "Tom"))
    path = reading.save("a.csv", "a,b\n" + rows)
    columns = {"speaker": "Ada", "speaker_column": "1", "column": "2"}
    model = textgen.train(path, arch="ngram", order=3, **columns)
    samples = model.samples(n=30, avoid=path, seed=0, temp=1.5, invent=True)
    assert not set(samples) & {f"Line {n} of Ada." for n in range(9)}
    reading.save("a.csv", "No longer a table.")
    with pytest.raises(TextgenError):
        model.sample(avoid=path)


def test_read_prints_what_is_learned_and_says_what_it_left_out(cli, reading):
    path = reading.save("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>Hello.</i>\n")
    result = cli("read", path.name)
    assert result.out == "Hello.\n"
    assert "a.srt: subtitles; times, tags and sounds removed." in result.err
