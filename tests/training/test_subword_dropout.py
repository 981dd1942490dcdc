from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import textgen
from textgen.tokenizer.learn import learn_tokenizer
from textgen.training.loop import Trainer
from textgen.training.subword_dropout import drop_subwords, halves_of


@pytest.mark.parametrize("chance", [0.1, 0.5, 1.0])
@pytest.mark.parametrize("extra", ["", "Мама мыла раму, 天地玄黄 😀😀 a\ufffdb.\n" * 50])
def test_the_text_stays_the_same_and_about_that_share_of_tokens_is_cut(corpora, chance, extra):
    text = (corpora / "lighthouse.txt").read_text("utf-8")[:20_000] + extra
    tokenizer = learn_tokenizer(text, "subword", None, 300, 2)
    tokens, halves = tokenizer.encode(text), halves_of(tokenizer)
    cut = drop_subwords(tokens, halves, chance, np.random.default_rng(0))
    assert tokenizer.decode(cut) == tokenizer.decode(tokens) == text
    before, after = ({*np.cumsum([len(tokenizer.pieces[t]) for t in x])} for x in (tokens, cut))
    assert before < after
    assert len(cut) - len(tokens) > 0.85 * chance * np.sum(halves[tokens, 0] >= 0)


def test_a_run_of_many_passes_cuts_ever_more_and_ends_on_whole_subwords(corpora, monkeypatch):
    sizes, next_pass = [], Trainer._next_pass

    def measured(trainer, random):
        batches = next_pass(trainer, random)
        sizes.append(len(batches._tokens) / len(trainer._dataset.tokens))
        return batches

    monkeypatch.setattr(Trainer, "_next_pass", measured)
    textgen.train(corpora / "lighthouse.txt", epochs=12, hidden=32, batch=64, seed=0)
    assert 1 < sizes[0] < sizes[2] < sizes[4]
    assert sizes[-1] == 1


def test_whole_subwords_go_on_from_where_the_cut_ones_stopped(corpora, monkeypatch):
    passes, next_pass = [], Trainer._next_pass

    def noted(trainer, random):
        passes.append(replace(trainer.position))
        return next_pass(trainer, random)

    monkeypatch.setattr(Trainer, "_next_pass", noted)
    textgen.train(corpora / "lighthouse.txt", epochs=12, hidden=32, batch=64, seed=0)
    last_cut, first_whole = next(pair for pair in pairwise(passes) if pair[1].is_closing)
    assert first_whole.epoch == last_cut.epoch
    assert first_whole.batch == first_whole.step - last_cut.step > 0
