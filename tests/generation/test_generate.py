import itertools
import math
import pickle
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgen
from textgen.corpus.reader import read_lines
from textgen.generation.batching import whole_samples
from textgen.generation.completion import Completion
from textgen.generation.filters import Sampler
from textgen.generation.stopping import stop_criteria
from textgen.generation.token_healing import heal
from textgen.models.predictor import prefill
from textgen.observer import Observer
from textgen.options import ReadOptions, SampleOptions, checked
from textgen.tokenizer.words import CONTROL, WORD


def filtered(probabilities, temp, top_k, top_p, min_p):
    """The documented order, one token at a time."""
    ranked = sorted(((p ** (1 / temp), i) for i, p in enumerate(probabilities)), reverse=True)[
        :top_k
    ]
    total, kept = sum(p for p, _ in ranked), []
    for p, i in ranked:
        if top_p is None or sum(q for q, _ in kept) < top_p * total:
            kept.append((p, i))
    kept = {i: p for p, i in kept if p >= (min_p or 0) * ranked[0][0]}
    return [kept.get(i, 0) / sum(kept.values()) for i in range(len(probabilities))]


@given(
    seed=st.integers(0, 10**6),
    temp=st.floats(0.3, 3),
    top_k=st.none() | st.integers(1, 40),
    top_p=st.none() | st.floats(0.01, 1),
    min_p=st.none() | st.floats(0, 1),
)
def test_filters_equal_brute_force(seed, temp, top_k, top_p, min_p):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(30), 2)
    options = checked(SampleOptions, {"top_k": top_k, "top_p": top_p, "min_p": min_p})
    weights = Sampler(temp, options).weights(np.log(probabilities))
    for row, ours in zip(probabilities, weights, strict=True):
        np.testing.assert_allclose(
            ours / ours.sum(), filtered(row, temp, top_k, top_p, min_p), atol=1e-9
        )


def test_draws_follow_the_weights_across_blocks():
    probabilities = np.zeros(200)
    probabilities[[0, 63, 64, 130, 199]] = 0.1, 0.2, 0.3, 0.15, 0.25
    log_probs = np.tile(np.log(probabilities + 1e-300), (10_000, 1)).astype("f")
    drawn = Sampler(1, {}).draw(log_probs, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(drawn) / 10_000, probabilities, atol=0.015)
    random = np.random.default_rng(0)
    singly = [Sampler(1, {}).draw(log_probs[:1], random)[0] for _ in range(10_000)]
    np.testing.assert_allclose(np.bincount(singly) / 10_000, probabilities, atol=0.015)


def test_sampled_frequencies_match_scored_probabilities(untrained):
    model, prompt, count = untrained(letters="abc"), "abcabcbcab", 4000
    seen = Counter(model.samples(prompt, count, temp=1, length=2, seed=0))
    for text in map("".join, itertools.product("abc", repeat=2)):
        expected = model.score(prompt + text).probability / model.score(prompt).probability
        assert abs(seen[prompt + text] / count - expected) < 4 * math.sqrt(expected / count) + 1e-3


def test_a_wide_beam_finds_what_brute_force_finds(untrained):
    model = untrained(mode="lines", letters="ab\n")
    items = ["".join(word) for n in range(1, 9) for word in itertools.product("ab", repeat=n)]
    ranked = sorted(model.scores(items), key=lambda score: -score.log_prob)
    assert model.samples(n=4, beam=64) == [score.text for score in ranked[:4]]


def test_the_penalty_raises_recent_tokens_to_its_power(untrained):
    model, text = untrained(letters="abcd"), ""
    for _ in range(12):
        steps = {c: model.score(text + c, by="token").pieces[-1].log_prob for c in "abcd"}
        steps = {c: log_prob * (3 if c in text else 1) for c, log_prob in steps.items()}
        text += max(steps, key=steps.get)
    assert model.sample(temp=0, repetition_penalty=3, length=12) == text


def test_greedy_has_many_names(language_model):
    ways = [{"temp": 0}, {"temp": 1e-8}, {"top_k": 1}, {"top_p": 1e-6}, {"min_p": 1}]
    assert len({language_model.sample("The", length=40, **way) for way in ways}) == 1


def test_a_seed_repeats_and_streaming_changes_nothing(language_model):
    whole = language_model.samples("A", 1, seed=0, length=900)[0]
    assert "".join(language_model.stream("A", seed=0, length=900)) == whole
    assert len({language_model.sample() for _ in range(8)}) > 1


@pytest.mark.parametrize("prompt", ["", "the", "the ", "th", "Привет 😀", "a\n", "word " * 60])
def test_any_prompt_is_continued_within_the_length(language_model, prompt):
    for text in language_model.samples(prompt, 4, length=30, seed=1):
        assert text.startswith(prompt)
        assert len(text) <= len(prompt) + 30


def test_a_prompt_may_stop_anywhere(trained):
    model = trained("lstm")
    after_space = [text[9:] for text in model.samples("It is in ", 50, length=20, seed=0)]
    assert sum(text[:1].isalpha() for text in after_space) >= 48
    words = [WORD.findall(text)[3] for text in model.samples("It is in th", 50, length=20, seed=0)]
    assert Counter(words).most_common(1)[0][0] == "the"


def test_noise_is_still_valid_text_with_no_control_characters(untrained):
    text = "".join(untrained().samples(n=20, temp=50, length=200, seed=0))
    assert not text.isascii()
    assert not CONTROL.search(text.encode().decode())


@pytest.mark.parametrize(
    ("text", "ending", "expected"),
    [
        ("One. Two! Three? Four. ", SampleOptions(length=99, sentences=2), "One. Two!"),
        ('Mr. Hay said "3.5." No. ', SampleOptions(length=99, sentences=1), 'Mr. Hay said "3.5."'),
        ("一。二。三", SampleOptions(length=99, sentences=2), "一。二。"),
        ("up to THE END of it", SampleOptions(length=99, stop=("zz", "THE END")), "up to "),
        ("A first sentence. A second one", SampleOptions(length=24), "A first sentence."),
        ("no full stop anywhere", SampleOptions(length=15), "no full stop"),
        ("a " * 160 + "z\nnext", SampleOptions(length=999, sentences=1), "a " * 160 + "z"),
        ("unbroken", SampleOptions(length=3), "unb"),
    ],
)
@pytest.mark.parametrize("size", [1, 2, 7])
def test_where_a_sample_ends_does_not_depend_on_its_tokens(text, ending, expected, size):
    criteria, _ = stop_criteria(ending, ending.get("stop", ()))
    completion, data, taken = Completion("", criteria), text.encode(), ""
    for start in range(0, len(data), size):
        if not completion.done:
            completion.write(data[start : start + size])
            taken += completion.take()
    assert (taken, completion.done) == (expected, True)


def test_avoid_gives_only_new_items(corpora):
    names = corpora / "names.txt"
    model, known = (
        textgen.train(names, lines=True, arch="ngram"),
        set(names.read_text("utf-8").split()),
    )
    assert known & set(model.samples(n=50, seed=0))
    new = model.samples(n=50, seed=0, avoid=names)
    assert len(set(new) - known) == 50
    Path("first").write_text(model.sample(temp=0), encoding="utf-8")
    with pytest.raises(textgen.TextgenError, match="only 0 of 2"):
        model.samples(n=2, temp=0, avoid="first")


def test_avoid_breaks_long_runs_of_words(corpus):
    def runs(text):
        words = WORD.findall(text.casefold())
        return {tuple(words[i : i + 8]) for i in range(len(words) - 7)}

    model, known = (
        textgen.train(corpus, arch="ngram", order=8),
        runs(Path(corpus).read_text("utf-8")),
    )
    assert runs(model.sample(temp=0.3, length=2000, seed=0)) & known
    assert not runs(model.sample(temp=0.3, length=2000, seed=0, avoid=corpus)) & known


def test_a_suggestions_probability_is_that_of_the_word_and_its_end(untrained):
    model = untrained(letters="ab ")
    words = ["".join(word) for n in range(1, 6) for word in itertools.product("ab", repeat=n)]
    chances = {
        w: model.score(f"ab {w} ").probability / model.score("ab ").probability for w in words
    }
    suggestions = model.suggest("ab ", 3)
    assert [s.text for s in suggestions] == sorted(chances, key=chances.get, reverse=True)[:3]
    assert [s.probability for s in suggestions] == [
        pytest.approx(chances[s.text], rel=1e-3) for s in suggestions
    ]


def test_suggest_completes_a_begun_word(trained):
    assert trained("ngram").suggest("It is the Inspec")[0].text == "Inspector"
    assert "the" in [suggestion.text for suggestion in trained("lstm").suggest("It is in ")]
    assert trained("ngram").suggest("I don'")[0].text == "don't"


def test_avoid_reads_a_play_as_the_model_did(corpora):
    names, play = (corpora / "names.txt").read_text("utf-8").split(), Path("play.txt")
    play.write_text("".join(f"TIBBY: {name}!\nEZRA: Who?\n" for name in names), "utf-8")
    model = textgen.train(play, speaker="Tibby", arch="ngram")
    known = set(read_lines(play, ReadOptions(speaker="Tibby"), Observer()))
    assert known & set(model.samples(n=100, temp=0.5, seed=0, invent=True))
    assert not known & set(model.samples(n=100, temp=0.5, seed=0, invent=True, avoid=play))


def test_a_used_model_can_go_to_another_process(trained):
    text = trained("lstm").sample(seed=0)
    assert pickle.loads(pickle.dumps(trained("lstm"))).sample(seed=0) == text


def test_options_may_be_any_number_or_iterable_that_means_the_same(trained):
    sample = trained("lstm").sample
    loosely = sample(stop=(text for text in ["e"]), length=math.inf, top_k=5.0, seed=np.int64(1))
    assert loosely == sample(stop="e", top_k=5, seed=1)
    with pytest.raises(textgen.TextgenError, match="whole number"):
        sample(top_k=2.5)


@pytest.mark.parametrize("kind", ["lstm", "gru", "ngram", "voices"])
def test_prompts_in_one_batch_are_predicted_as_they_are_alone(trained, play, kind):
    saved, random = trained(kind).saved, np.random.default_rng(0)
    texts = ["", "The", play[:40], play[:9000], play[300:700], "a"]
    alone = [prefill(saved.predictor(), saved.tokenizer, [text])[0] for text in texts]
    order = [4, 0, 0, 3, 1, 2, 5]
    together = prefill(saved.predictor(), saved.tokenizer, texts)[0].select(order)
    for token in random.choice(saved.tokenizer.encode(play[:40]), 12):
        expected = np.concatenate([streams.predict(token[None]) for streams in alone])[order]
        np.testing.assert_allclose(together.predict(np.full(7, token)), expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["lstm", "ngram", "voices"])
def test_prompts_in_one_batch_are_healed_as_they_are_alone(trained, play, kind):
    saved, random = trained(kind).saved, np.random.default_rng(0)
    spans = zip(random.integers(9000, size=200), random.integers(40, size=200), strict=True)
    prompts = ["", "The\n", "é", *(play[start : start + size] for start, size in spans)]
    healing = partial(heal, saved.predictor(), saved.tokenizer)
    for prompt, start in zip(prompts, healing(prompts), strict=True):
        (alone,) = healing([prompt])
        together = dict(zip(start.candidates, start.log_probs.tolist(), strict=True))
        expected = dict(zip(alone.candidates, alone.log_probs.tolist(), strict=True))
        assert together == pytest.approx(expected, abs=1e-3)


def test_many_prompts_get_their_own_continuations_in_order(trained, play):
    model, prompts = trained("lstm"), [line[:25] for line in play.split("\n") if line][:30]
    options = {"temp": 0, "length": 12, "invent": True}
    written = [
        chunk.prompt + chunk.text for chunk in whole_samples(model.write(prompts, 2, options))
    ]
    assert written == [model.sample(prompt, **options) for prompt in prompts for _ in range(2)]
