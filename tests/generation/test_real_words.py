import itertools
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgen
from textgen.generation import filters
from textgen.generation.completion import Completion
from textgen.generation.real_words import WordCheck
from textgen.tokenizer.lexicon import count_words, has_word, make_lexicon


def words(text):
    return set(re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)*", text.casefold().replace("’", "'")))


def knowing(model, text):
    lexicon = make_lexicon(count_words([text]))
    return textgen.Model.of(model.path, replace(model.saved, lexicon=lexicon))


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn", "ngram", "voices"])
def test_only_words_of_the_corpus_are_written_unless_invented(trained, play, kind):
    model, known = trained(kind), words(play)
    real, free = (" ".join(model.samples(n=12, temp=1, seed=0, invent=i)) for i in (False, True))
    assert len(words(real)) > 20
    assert words(real) <= known
    assert words(free) - known


@given(
    prompt=st.sampled_from(["", "It is ", "It is th", "Ask Zuko. And ", "Zuko", "I don'", "a\n"]),
    temp=st.sampled_from([0, 0.8, 1.5]),
    length=st.integers(8, 60),
    seed=st.integers(0, 99),
)
def test_whatever_the_prompt_and_the_length(trained, play, prompt, temp, length, seed):
    text = "".join(trained("lstm").stream(prompt, temp=temp, length=length, seed=seed))
    assert words(text) <= words(play + " " + prompt)
    assert text.startswith(prompt)


def test_a_beam_writes_real_words_too(untrained):
    model = knowing(untrained(mode="lines", letters="ab\n"), "aab bba b")
    assert set(model.samples(n=3, beam=30)) == {"aab", "bba", "b"}


def test_a_word_is_drawn_with_its_own_probability_until_one_fails(untrained):
    """After a failure the first letter changes, and the model starts afresh."""
    model, count = untrained(mode="lines", letters="ab\n"), 3000
    known = ["".join(word) for n in range(1, 9) for word in itertools.product("ab", repeat=n)]
    known = [word for word in known if word[0] == "b"]
    samples = knowing(model, " ".join(known)).samples(
        n=count, temp=1, seed=0, attention=False, ban="a"
    )
    seen = Counter(samples)
    chances = {s.text: s.probability for s in model.scores(known, attention=False)}
    for word in known[:7]:
        expected = chances[word] / sum(chances.values())
        assert abs(seen[word] / count - expected) < 4 * math.sqrt(expected / count) + 0.01


def test_a_restored_stream_predicts_as_it_would_have(language_model, play):
    tokens = language_model.saved.tokenizer.encode(play[:400])[:40].reshape(2, 20)
    plain, turned = (language_model.saved.predictor(use_cache=False).start(2) for _ in range(2))
    for streams in (plain, turned):
        streams.score(tokens[:, :-1], tokens[:, 1:])
    snapshot = turned.snapshot()
    turned = turned.select([1, 0])
    turned.predict(tokens[:, 0])
    turned.restore(0, snapshot, 1)
    np.testing.assert_allclose(
        turned.predict(tokens[::-1, -1])[0], plain.predict(tokens[:, -1])[1], atol=1e-5
    )


def test_names_and_scripts_without_spaces_have_no_lexicon(trained):
    for name, text in (
        ("chinese", "天地玄黄，宇宙洪荒。\n" * 30),
        ("thai", "ภาษาไทยไม่มีการเว้นวรรค\n" * 30),
    ):
        Path(name).write_text(text, "utf-8")
        assert textgen.train(name, arch="ngram").saved.lexicon is None
    assert trained("lines").saved.lexicon is trained("pairs").saved.lexicon is None


def test_the_lexicon_is_for_any_language_and_adds_to_the_bases(trained):
    Path("a").write_text("".join(f"Мама мыла раму {n} раз.\n" for n in range(150)), "utf-8")
    model = textgen.finetune("a", trained("lstm"), steps=20, seed=0)
    found = [has_word(model.saved.lexicon, word) for word in ("МЫЛА", "lamp", "мыло")]
    assert found == [True, True, False]
    assert "мыла".encode() not in model.path.read_bytes()


@pytest.mark.parametrize("invent", [False, True])
@pytest.mark.parametrize("prompt", ["", "It is in ", "It is in th"])
def test_a_banned_word_or_phrase_is_never_written(trained, invent, prompt):
    def written(**options):
        samples = trained("lstm").samples(prompt, 20, seed=0, length=300, invent=invent, **options)
        return re.findall(r"(?i)\b(?:the|i have)\b", " ".join(samples))

    assert {text.lower() for text in written()} == {"the", "i have"}
    assert written(ban=["The", "I have"]) == []


def test_a_banned_word_may_stand_in_the_prompt_and_a_pairs_model_takes_no_ban(untrained):
    model = knowing(untrained(letters="ab "), "a b aaaa")
    assert words(model.sample("a b a ", ban="a", seed=0, length=20)[6:]) <= {"b", "aaaa"}
    with pytest.raises(textgen.TextgenError, match="converts"):
        untrained(mode="pairs").sample("a", ban="a")


@pytest.mark.parametrize("kind", ["lstm", "voices", "lines"])
@pytest.mark.parametrize("options", [{}, {"sentences": 1}, {"stop": ","}, {"length": 110}])
def test_no_sample_is_shorter_than_the_least_length(trained, kind, options):
    assert min(map(len, trained(kind).samples(n=8, min_length=80, seed=0, **options))) >= 80


def test_a_low_temperature_does_not_shorten_speeches(trained, monkeypatch):
    def length(temp):
        return np.mean([*map(len, trained("voices").samples(n=600, temp=temp, seed=0))])

    warm, cool = length(1), length(0.7)
    monkeypatch.setattr(filters, "_STEADINESS", 1e-6)
    assert abs(warm - cool) < 0.75 * abs(warm - length(0.7))


def test_a_narrow_beam_gets_past_a_ban_and_keeps_a_long_speech_on_one_line(trained):
    model = trained("voices")
    likeliest = words(model.sample(beam=1, length=40))
    assert words(model.sample(beam=1, length=40, ban=list(likeliest))) - likeliest
    text = model.sample(beam=3, min_length=60, length=90, reply_to="Well?")
    assert (len(text) >= 60, "\n" in text) == (True, False)


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn", "ngram"])
def test_a_word_of_the_prompt_that_cannot_be_finished_ends_as_it_stands(trained, kind):
    for prompt in ("He was so ingratitu", "I do not kn", "It is the lighth"):
        for text in knowing(trained(kind), "the a of it is").samples(prompt, 6, length=9, seed=0):
            assert re.match(rf"{prompt}\b", text)


@pytest.mark.parametrize(
    ("word", "is_real"),
    [("1984", True), ("21st", True), ("1960’s", True), ("70km", True), ("3de", False)],
)
def test_a_number_may_have_only_an_ending_that_is_known(word, is_real):
    lexicon = make_lexicon(count_words(["the walk was 5km"]))
    assert WordCheck(lexicon, (), "").accepts(Completion("", ()), f"{word} ") == is_real
    np.testing.assert_equal(lexicon, make_lexicon(count_words(["the walk was 1234km"])))
