from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import textgen
from textgen.training.dataset import Dataset
from textgen.training.rescaling import log_ratios


def bigram_model(table):
    streams = SimpleNamespace(predict=lambda tokens: np.log(table[tokens]))
    return SimpleNamespace(start=lambda count: streams)


def dataset(tokens, **script):
    places = np.zeros(0, np.int64)
    return Dataset(np.array(tokens), np.bincount(tokens, minlength=4), places, places, **script)


@pytest.mark.parametrize("seed", range(3))
def test_the_ratios_are_those_that_predicting_the_whole_text_would_give(seed):
    random = np.random.default_rng(seed)
    table, tokens = random.dirichlet([3] * 4, 4), random.choice(4, 20_000, p=[0.6, 0.3, 0.09, 0.01])
    exact = (np.bincount(tokens[1:]) + 1) / (table[tokens[:-1]].sum(0) + 1)
    ratios = log_ratios(bigram_model(table), dataset(tokens), seed)
    assert np.exp(ratios) == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize(
    ("predicts_others", "counts"), [(True, [0, 6, 3, 0]), (False, [0, 4, 0, 0])]
)
def test_a_voice_counts_for_more_and_the_others_of_a_chat_for_nothing(predicts_others, counts):
    voices = np.array([1, 1, 0, 0, 0, 0])
    script = dataset([0, 1, 1, 2, 2, 2], voices=voices, predicts_others=predicts_others)
    ratios = log_ratios(bigram_model(np.full((4, 4), 0.25)), script, 0)
    assert np.exp(ratios) == pytest.approx((np.array(counts) + 1) / (sum(counts) / 4 + 1))


def test_one_step_of_finetuning_knows_the_common_words_of_the_whole_text():
    Path("a.txt").write_text("".join(f"We saw the captain on day {n}.\n" for n in range(400)))
    before, after = (
        model.score("I like the captain", by="word").words[-1].log_prob
        for model in (textgen.load("english"), textgen.finetune("a.txt", "english", steps=1))
    )
    assert after > before + 2
