from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import textgen
from textgen.models.config import TIED_SCALE
from textgen.models.row_math import softmax
from textgen.training import loop
from textgen.training.calibration import calibrated, scale_logits, token_traits
from textgen.training.dataset import Dataset
from textgen.training.evaluation import Predictions


def logits_of(saved):
    network, tokens = saved.predictor(), saved.tokenizer.encode("The lamp is lit.")[:, None]
    inputs = (tokens, np.array([len(tokens)])) if saved.config.mode.has_encoder else None
    state = network.initial_state(1, inputs)
    return network.logits(network.forward(tokens, state, saved.config.voices)[0][:, 0])


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize(("mode", "speakers"), [("text", ()), ("lines", ("Ada",)), ("pairs", ())])
def test_scaling_changes_nothing_but_the_size_of_the_logits(untrained, mode, speakers, is_tied):
    saved = untrained(mode=mode, layers=2, speakers=speakers).saved
    if is_tied:
        head = saved.weights["head.weight"] = saved.weights["head.weight"][:, :7]
        saved.weights["projection.weight"] = saved.weights["projection.weight"][:7]
        saved.weights["embedding.weight"] = TIED_SCALE * head
    scaled = replace(saved, weights=scale_logits(saved, 0.9))
    assert logits_of(scaled) == pytest.approx(0.9 * logits_of(saved), abs=1e-4)
    assert scaled.is_tied == is_tied


def dataset_of(tokens, **script):
    tokens = np.array([0, *tokens])
    learned = tokens[1:][script["voices"][:-1] > 0] if script else tokens[1:]
    return Dataset(tokens, np.bincount(learned, minlength=256), None, None, **script)


@pytest.mark.parametrize(
    ("truth", "found"),
    [
        ((1, 0, 0), (1, 0, 0)),
        ((0.92, 0, 0), (0.93, 0, 0)),
        ((1, 0.15, 0), (1, 0.13, 0)),
        ((1, 0, 0.2), (1, 0, 0.17)),
        ((0.2, 0, 0), (0.9, 0, 0)),
        ((1.5, 0, 0), (1.1, 0, 0)),
    ],
)
def test_calibration_goes_most_of_the_way_to_the_text_within_limits(untrained, truth, found):
    saved, random = untrained().saved, np.random.default_rng(0)
    sizes = 2 ** random.integers(4, 9, 256)
    is_bunched = np.arange(256) % 2 == 0
    bunched, scattered = (np.repeat(range(256), sizes * has) for has in (is_bunched, ~is_bunched))
    dataset = dataset_of([*bunched, *random.permutation(scattered)])
    traits, features = token_traits(dataset), random.normal(size=(2900, 12)).astype("f")
    chances = softmax(truth[0] * saved.predictor().logits(features) + traits @ truth[1:])
    targets = (chances.cumsum(-1) > random.random((2900, 1))).argmax(-1)
    weights = calibrated(saved, Predictions(targets, None, features, None, None), dataset)
    terms = np.column_stack([saved.weights["head.bias"], traits])
    fitted = np.linalg.lstsq(terms, weights["head.bias"])[0]
    assert fitted[0] == pytest.approx(found[0], abs=0.025)
    assert fitted[1:] == pytest.approx(found[1:], abs=0.04)


def test_a_token_that_fills_one_chapter_has_a_low_dispersion():
    tokens = np.random.default_rng(0).integers(1, 4, 6400)
    tokens[:100] = 4
    counts, dispersions = np.exp(token_traits(dataset_of(tokens))).T
    assert counts[4:6] == pytest.approx([101, 1])
    assert dispersions[1:6] == pytest.approx([1, 1, 1, 1.5 / 51, 1], abs=0.02)


def test_the_others_words_in_a_private_chat_change_no_trait():
    random, voices = np.random.default_rng(0), np.arange(1001) // 10 % 2
    tokens = random.integers(0, 50, 1000)
    changed = np.where(voices[:-1], tokens, random.integers(0, 256, 1000))
    one, other = (dataset_of(t, voices=voices, predicts_others=False) for t in (tokens, changed))
    np.testing.assert_equal(token_traits(one), token_traits(other))


def test_a_run_saves_and_reports_the_scaled_weights(corpus, play, monkeypatch):
    monkeypatch.setattr(loop, "calibrated", lambda model, *_: scale_logits(model, 0.2))
    options = {"valid": "valid.txt", "epochs": 6, "hidden": 32, "seed": 0}
    Path("valid.txt").write_text(play[9000:11000], encoding="utf-8")
    model = textgen.train("corpus.txt", **options)
    bits = model.score(play[9000:11000]).bits_per_char
    assert model.saved.history.valid_bits_per_char == pytest.approx(bits, rel=0.02)
    assert (
        model.score(play[9000:11000], attention=False).bits_per_char > 1.05 * model.curve[-1].valid
    )
