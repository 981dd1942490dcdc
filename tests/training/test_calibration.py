from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import textgen
from textgen.models.config import TIED_SCALE
from textgen.models.row_math import softmax
from textgen.training import loop
from textgen.training.calibration import calibrated, scale_logits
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


@pytest.mark.parametrize(("truth", "found"), [(1.3, 1), (1, 1), (0.88, 0.93), (0.2, 0.9)])
def test_the_scale_goes_part_of_the_way_to_that_of_the_text(untrained, truth, found):
    saved, random = untrained().saved, np.random.default_rng(0)
    features = random.normal(size=(1400, 12)).astype("f")
    chances = softmax(truth * saved.predictor().logits(features))
    targets = (chances.cumsum(-1) > random.random((1400, 1))).argmax(-1)
    weights = calibrated(saved, Predictions(targets, None, features, None, None))
    assert weights["head.bias"] / saved.weights["head.bias"] == pytest.approx(found, abs=0.025)


def test_a_run_saves_and_reports_the_scaled_weights(corpus, play, monkeypatch):
    monkeypatch.setattr(loop, "calibrated", lambda model, _: scale_logits(model, 0.2))
    options = {"valid": "valid.txt", "epochs": 6, "hidden": 32, "seed": 0}
    Path("valid.txt").write_text(play[9000:11000], encoding="utf-8")
    model = textgen.train("corpus.txt", **options)
    bits = model.score(play[9000:11000]).bits_per_char
    assert model.saved.history.valid_bits_per_char == pytest.approx(bits, rel=0.02)
    assert (
        model.score(play[9000:11000], attention=False).bits_per_char > 1.05 * model.curve[-1].valid
    )
