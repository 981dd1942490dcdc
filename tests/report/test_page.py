import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import textgen
from textgen.models.config import NetworkConfig
from textgen.models.saved import SavedModel
from textgen.report.trace import trace_text
from textgen.training.initial import random_weights

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
MARKUP = '</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"><!--'


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_report(browser, request):
    """Opens a report, and fails the test if it logs an error or asks for anything."""
    page, complaints = browser.new_page(**getattr(request, "param", DESKTOP)), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on(
        "request", lambda request: request.is_navigation_request() or complaints.append(request.url)
    )

    def open_(model, text):
        model.report(text).save("report.html")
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
    page = open_report(trained("gru"), "abc\ndef\nghi")
    page.focus("#surprise")
    keys = "ArrowRight", "ArrowDown", "End", "ArrowUp", "Home"
    for key, token in zip(keys, "beifa", strict=True):
        page.keyboard.press(key)
        assert page.locator("#tip bdi").first.text_content() == token
    page.keyboard.press("Escape")
    assert page.locator("#tip").is_hidden()


@pytest.mark.parametrize("open_report", [DESKTOP, PHONE], indirect=True)
def test_the_page_and_its_pop_up_stay_on_the_screen(open_report, trained, play):
    page = open_report(trained("lstm"), " ".join(play[:1500].split()))
    width, height = page.viewport_size.values()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for box in ("#surprise", "#attention", "[data-gate=output]"):
        spans = page.locator(f"{box} span")
        rights = spans.evaluate_all("all => all.map(s => s.getClientRects()[0].left)")
        for index in (0, int(np.argmax(rights)), len(rights) - 1):
            span = spans.nth(index)
            span.evaluate("span => span.scrollIntoView({block: 'end'})")
            span.tap() if width < 400 else span.hover()
            tip, token = page.locator("#tip").bounding_box(), span.bounding_box()
            assert 0 <= tip["x"] <= width - tip["width"]
            assert 0 <= tip["y"] <= height - tip["height"]
            assert tip["y"] > token["y"] + token["height"] or tip["y"] + tip["height"] < token["y"]
            assert page.locator("#tip").evaluate("tip => tip.scrollWidth <= tip.clientWidth")
    assert page.locator(".scale").count() == 3 + 4


@pytest.mark.parametrize(
    ("line", "shown", "direction"),
    [
        ("چراغ روشن است و کشتی می\u200cآید.", "کشتی می\u200cرود و چراغ روشن است.", "rtl"),
        ("燈亮了，船回來了。", "天黑了，船回來了。", "ltr"),
    ],
)
@pytest.mark.parametrize("open_report", [PHONE], indirect=True)
def test_other_scripts_are_shown_whole_and_add_up(open_report, line, shown, direction):
    Path("text.txt").write_text("".join(f"{line[n % 5 :]} {n}\n" for n in range(200)), "utf-8")
    model = textgen.train("text.txt", steps=40, hidden=24, seed=0, device="cpu")
    page = open_report(model, shown)
    tokens, bits, guesses = page.evaluate("[data.tokens, data.bits, data.guesses]")
    assert "".join(page.locator("#surprise span").all_text_contents()) == shown
    assert all(token.strip("\u200c") for token in tokens)
    assert not any("\\x" in guess or "\ufffd" in guess for row in guesses for guess, _ in row)
    total = -model.score(shown).log_prob / np.log(2)
    assert (sum(bits), float(page.text_content("#total"))) == pytest.approx(
        (total, total), abs=0.06
    )
    assert page.locator("#surprise").evaluate("box => getComputedStyle(box).direction") == direction
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_attention_says_where_it_mattered_and_why_it_did_not(open_report, untrained):
    model, text = untrained(), "abcdefgh abcdefgh"
    page, trace = open_report(model, text), model.trace(text)
    tip_of(page, "#attention", 1)
    assert "too early" in page.text_content("#tip")
    index = int(np.argmax(trace.bits_saved))
    with_cache, alone = (model.score(text, by="token", attention=a) for a in (True, False))
    saved = alone.pieces[index].surprisal - with_cache.pieces[index].surprisal
    assert trace.bits_saved[index] == pytest.approx(saved, abs=1e-3)
    page.locator("#mattered button").first.click()
    strongest = text.index(text[index])
    assert "looked-at" in page.locator("#attention span").nth(strongest).get_attribute("class")
    assert page.text_content("#tip mark") == text[strongest]


def test_units_are_in_order_and_the_most_surprising_token_is_named(open_report, untrained):
    model = untrained()
    page = open_report(model, "abcdef")
    assert page.evaluate("[...unit.options].map(option => Number(option.value))") == [*range(12)]
    worst = max(model.score("abcdef", by="token").pieces, key=lambda part: part.surprisal)
    assert page.locator("#surprising bdi").first.text_content() == worst.text


def test_a_notebooks_frame_runs_the_report(browser, trained):
    page = browser.new_page()
    page.set_content(trained("lstm").report(MARKUP)._repr_html_())
    assert page.frame_locator("iframe").locator("#surprise").text_content() == MARKUP
    page.close()


def test_markup_stays_text(open_report, tmp_path):
    name = "<img src=x onerror=alert(1)>.txt"
    (tmp_path / name).write_text(f"{MARKUP}\n" * 40)
    page = open_report(textgen.train(name, arch="ngram"), MARKUP)
    assert page.locator("#surprise").text_content() == MARKUP
    assert name in page.locator("dl").text_content()
    assert (page.evaluate("window.ran"), page.locator("img").count()) == (None, 0)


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
        arch="lstm", mode=base.config.mode, vocab=256, hidden=160, embedding=8, output=8, layers=2
    )
    weights = random_weights(config, np.ones(256, int), 0)
    weights |= {
        name: np.ones(shape, "f")
        for name, shape in config.file_shapes({}).items()
        if name not in weights
    }
    saved = SavedModel(
        config=config, tokenizer=base.tokenizer, weights=weights, history=base.history
    )
    assert len(textgen.Model.of(Path("wide"), saved).report("三國" * 1000).html.encode()) < 5e6
