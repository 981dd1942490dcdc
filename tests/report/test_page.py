import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import textgen
from textgen.models.config import NetworkConfig
from textgen.models.saved import SavedModel
from textgen.report.page import render_report
from textgen.report.trace import trace_text
from textgen.training.initial import random_weights

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = '</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"><!--'


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_report(browser):
    """Opens a report, and fails the test if it logs an error or asks for anything."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on(
        "request", lambda request: request.is_navigation_request() or complaints.append(request.url)
    )

    def open_(model, text):
        Path("report.html").write_text(render_report(model, text), encoding="utf-8")
        page.goto(Path("report.html").absolute().as_uri())
        return page

    yield open_
    page.close()
    assert not complaints


def tip_of(page, box, index):
    page.locator(f"{box} span").nth(index).hover()
    return page.locator("#tip span").all_text_contents()


@pytest.mark.parametrize("arch", ["lstm", "gru", "rnn"])
def test_the_values_shown_are_the_models(open_report, untrained, arch):
    model, text = untrained(arch, layers=2), "The lamp is lit."
    page = open_report(model, text)
    page.select_option("#layer", "2")
    page.select_option("#unit", "5")
    for name, values in trace_text(model.saved, text).gates[1].items():
        (shown,) = tip_of(page, f"[data-gate={name}]", 6)
        assert float(shown) == pytest.approx(values[6, 5], abs=0.02)
    bits, *guesses = tip_of(page, "#surprise", 4)
    expected = model.score(text, by="token").pieces[4].surprisal
    assert (float(bits.split()[0]), len(guesses)) == (pytest.approx(expected, abs=0.01), 5)


def test_the_keyboard_reaches_the_guesses(open_report, trained):
    page = open_report(trained("gru"), "abc")
    page.focus("#surprise")
    page.keyboard.press("ArrowRight")
    assert page.locator("#tip bdi").first.text_content() == "b"


def test_attention_marks_the_earlier_mention(open_report, untrained):
    model, text = untrained(), "abcdefgh abcdefgh"
    page = open_report(model, text)
    tip_of(page, "#attention", 15)
    strongest = int(trace_text(model.saved, text).attention[15].argmax())
    assert "looked-at" in page.locator("#attention span").nth(strongest).get_attribute("class")


def test_markup_stays_text(open_report, tmp_path):
    name = "<img src=x onerror=alert(1)>.txt"
    (tmp_path / name).write_text(f"{MARKUP}\n" * 40)
    page = open_report(textgen.train(name, arch="ngram"), MARKUP)
    assert page.locator("#surprise").text_content() == MARKUP
    assert name in page.locator("dl").text_content()
    assert (page.evaluate("window.ran"), page.locator("img").count()) == (None, 0)


def test_persian_runs_right_to_left(open_report, trained):
    page = open_report(trained("lstm"), "سلام دنیا")
    assert page.locator("#surprise").text_content() == "سلام دنیا"
    assert page.locator("#surprise").evaluate("box => getComputedStyle(box).direction") == "rtl"


def test_a_pairs_report_shows_the_input_and_the_output(open_report, trained):
    page = open_report(trained("pairs"), "Nov 5, 1970")
    assert page.locator("#surprise").text_content() == trained("pairs").sample("Nov 5, 1970") + "\n"
    tip_of(page, "#surprise", 2)
    assert page.locator("#source .looked-at").count() >= 1


def test_a_report_without_text_has_the_curve_and_samples(open_report, trained):
    page = open_report(trained("lstm"), None)
    assert (page.locator("polyline").count(), page.locator(".samples section").count()) == (2, 3)


def test_the_longest_text_on_a_wide_network_stays_under_5_mb(untrained):
    base = untrained().saved
    config = NetworkConfig(
        arch="lstm", mode="text", vocab=256, hidden=160, embedding=8, output=8, layers=2
    )
    weights = random_weights(config, np.ones(256, int), 0)
    weights |= {name: np.ones(shape, "f") for name, shape in config.cache_shapes().items()}
    saved = SavedModel(
        config=config, tokenizer=base.tokenizer, weights=weights, history=base.history
    )
    assert len(render_report(textgen.Model.of(Path("wide"), saved), "三國" * 1000).encode()) < 5e6
