import re

import numpy as np
import pytest

import textgen
from textgen.models import cache
from textgen.models.numpy_network import NumpyNetwork
from textgen.models.predictor import score_in_parts
from textgen.models.repeats import NO_PHRASE, RepeatBlocker


def log_probs(model, tokens, **keywords):
    return score_in_parts(model.saved.predictor(**keywords).start(1), tokens[None])[0]


def repeated_trigrams(texts):
    trigrams = [list(zip(w, w[1:], w[2:], strict=False)) for w in map(str.split, texts)]
    return sum(len(t) - len(set(t)) for t in trigrams) / sum(map(len, trigrams))


@pytest.mark.parametrize("changed", [1, 5, 127, 128, 129, 299])
def test_a_later_token_never_changes_an_earlier_probability(language_model, play, changed):
    tokens = language_model.saved.tokenizer.encode(play[:2000])[:300]
    other = tokens.copy()
    other[changed:] = tokens[: 300 - changed][::-1]
    before, after = log_probs(language_model, tokens), log_probs(language_model, other)
    np.testing.assert_allclose(before[: changed - 1], after[: changed - 1], atol=1e-6)


def test_the_cache_follows_its_equation_past_its_reach(untrained):
    model = untrained(letters="abcdef")
    saved, length = model.saved, 2 * cache.REACH
    tokens = np.random.default_rng(0).choice(list(b"abcd"), length + 1).astype(np.int32)
    network = NumpyNetwork(saved.config, saved.weights)
    features = network.forward(tokens[:-1, None], network.initial_state(1, None))[0][:, 0].astype(
        float
    )
    keys = (features - saved.weights["pointer.mean"]) @ saved.weights["pointer.projection"]
    keys /= np.linalg.norm(keys, axis=1, keepdims=True)
    spelled, stored = bytes(tokens.tolist()), keys.copy()
    for end in range(7, length + 2):  # six characters that came within the last 120
        stored[end - 2] *= spelled[end - 6 : end] not in spelled[max(0, end - 121) : end - 1]
    assert not stored.all()
    alone, mixed = np.exp(log_probs(model, tokens, use_cache=False)), log_probs(model, tokens)
    for now in (9, 300, cache.REACH + 1, length - 1):
        places = np.arange(max(0, now - cache.REACH), now - cache.NEAREST + 1)
        votes = (
            np.exp(cache.SHARPNESS * stored[places] @ keys[now]) / (now - places) ** cache.RECENCY
        )
        inputs = [*keys[now], np.log(votes.sum()), 1]
        share = cache.MAX_SHARE / (1 + np.exp(-saved.weights["pointer.gate"] @ inputs))
        vote = votes[tokens[places + 1] == tokens[now + 1]].sum() / votes.sum()
        assert mixed[now] == pytest.approx(
            np.log((1 - share) * alone[now] + share * vote), abs=1e-3
        )


def test_a_new_name_is_likelier_the_second_time(trained):
    context = "QUILL: I met Zanzibar Okonkwo on the stairs.\n\nBOSUN: You met"
    scores = [
        trained("lstm").score("Zanzibar Okonkwo", context=context, attention=attention).log_prob
        for attention in (True, False)
    ]
    assert scores[0] > scores[1] + 5


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn"])
def test_blocked_votes_are_for_the_words_after_two_repeated_words(trained, kind):
    tokenizer = trained(kind).saved.tokenizer
    tokens = tokenizer.encode("so the lamp is lit and a lamp was out but the lamp")
    _, marks, phrases = RepeatBlocker(tokenizer, 2).follow([NO_PHRASE], tokens[None])[0][0].T
    (place,) = np.flatnonzero(marks == phrases[-1])
    assert tokenizer.decode(tokens[place:]).lstrip().startswith("is lit")


def test_cold_samples_do_not_get_stuck(trained):
    samples = trained("lstm").samples(n=12, length=3000, temp=0.5, seed=0)
    assert not [text for text in samples if re.search(r"(?s)(.{1,12}?)\1{11}", text)]


def test_samples_do_not_loop(trained, play):
    real = repeated_trigrams(play[i : i + 2000] for i in range(0, len(play) - 2000, 2000))
    attending, alone = (
        repeated_trigrams(trained("lstm").samples(n=40, length=2000, seed=0, attention=attention))
        for attention in (True, False)
    )
    assert attending <= 1.5 * max(real, alone)


@pytest.mark.parametrize(("hidden", "key"), [(16, 16), (192, 64), (256, 128)])
def test_a_wide_network_has_longer_keys_which_its_file_keeps(corpus, hidden, key):
    model = textgen.load(textgen.train(corpus, steps=20, hidden=hidden, seed=0).path)
    assert model.saved.cache().projection.shape == (hidden, key)
    text = "The lamp is lit. " * 3
    assert model.score(text).log_prob != model.score(text, attention=False).log_prob
