import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import textgen
from textgen.training import loop
from textgen.training.spelling import SharedSpelling, ngrams

CPU = torch.device("cpu")


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.text("abAя \n", min_size=1, max_size=6), min_size=1, max_size=12))
def test_the_step_is_that_of_a_vector_for_each_shared_ngram(texts):
    every = sorted({ngram for text in texts for ngram in ngrams(text)})
    has = np.array([[ngram in ngrams(text) for ngram in every] for text in texts], float)
    has = has[:, has.sum(0) > 1]
    random = np.random.default_rng(0)
    mean, square = random.normal(size=(len(texts), 3)), random.uniform(1, 2, (len(texts), 3))
    steps = has.T @ mean / np.sqrt(has.T @ square)
    expected = has @ steps / np.sqrt(has.sum(1, keepdims=True).clip(1))
    spelling = SharedSpelling([text.encode() for text in texts], CPU)
    found = spelling.direction(torch.tensor(mean), torch.tensor(square))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


def test_a_token_moves_most_with_those_that_are_spelled_most_like_it():
    words = [" walked", " talked", " walk", "Walked", " zoo"]
    mean = torch.tensor([[1.0], [0], [0], [0], [0]])
    spelling = SharedSpelling([word.encode() for word in words], CPU)
    moves = dict(zip(words, spelling.direction(mean, mean)[:, 0].tolist(), strict=True))
    assert min(moves[" talked"], moves[" walk"], moves["Walked"]) > 1.5 * moves[" zoo"]


def test_sharing_lowers_the_held_out_loss(tmp_path, play, monkeypatch):
    (tmp_path / "play.txt").write_text(play, "utf-8")

    def loss():
        model = textgen.train(tmp_path / "play.txt", epochs=4, seed=0, device="cpu")
        return model.saved.history.valid_bits_per_char

    shared = loss()
    monkeypatch.setattr(loop.Learner, "share", lambda *_: None)
    assert shared < 0.99 * loss()
