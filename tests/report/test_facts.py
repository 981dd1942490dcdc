import numpy as np
import pytest

from textgen.models.saved import Evaluation, History
from textgen.report.facts import verdict_on
from textgen.report.units import rank_units


@pytest.mark.parametrize(
    ("valid", "train", "verdict"),
    [
        ([4, 3, 2.5, 2.3, 2.2], 2.2, "still improving"),
        ([0.4, 0.1, 0.05, 0.045, 0.04], 0.04, "still improving"),
        ([4, 2.3, 2.2, 2.2, 2.2], 2.1, "converged"),
        ([4, 2.3, 2.2, 2.3, 2.5], 1.2, "overfitting"),
    ],
)
def test_the_verdict(valid, train, verdict):
    curve = [Evaluation(100 * i, i, train, loss) for i, loss in enumerate(valid)]
    assert verdict_on(History(sources=[], characters=0, curve=curve)) == verdict


def test_inspect_gives_the_same_facts_both_ways(language_model, cli):
    (facts,) = cli("inspect", "-m", language_model.path, "--json").records
    shown = cli("inspect", "-m", language_model.path).out
    assert f"{facts['parameters']:,}" in shown
    assert facts["sources"][0] in shown
    assert facts["verdict"].capitalize() in shown


def test_near_says_when_a_word_is_not_one_token(trained, cli):
    path = trained("lstm").path
    known, unknown = (
        cli("inspect", "-m", path, "--near", word, "--json") for word in ("the", "zyzzyva")
    )
    assert (known.err, len(known.records)) == ("", 10)
    assert "not a single token" in unknown.err


def test_a_unit_that_follows_quotation_marks_is_offered_first():
    text = 'He said "come in" and she said "not for the world" to him. ' * 5
    values = np.random.default_rng(0).normal(size=(len(text), 40)).astype("f")
    values[:, 17] = np.cumsum([char == '"' for char in text]) % 2
    first = rank_units(values, list(text))[0]
    assert first.unit == 17
    assert "quotation" in first.note
