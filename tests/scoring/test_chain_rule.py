import math
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from textgen.figures import probability
from textgen.scoring import chain_rule

TEXTS = [
    "A lamp.",
    "He hasn't  been\xa0up, has he?",
    "x",
    " 三國 😀 ",
    "The keeper is upstairs. " * 30,
]


def test_a_text_scores_the_same_alone_and_in_a_batch(language_model):
    alone = [language_model.score(text).log_prob for text in TEXTS]
    assert [score.log_prob for score in language_model.scores(TEXTS)] == pytest.approx(
        alone, rel=1e-4
    )


def test_repeated_texts_of_any_length_keep_their_places(trained, play):
    model, lines = trained("lstm"), [line for line in play.splitlines() if line][:40]
    alone = {line: model.score(line).log_prob for line in lines}
    texts = random.Random(0).choices(lines, k=600)
    scores = list(model.scores(texts))
    assert [score.text for score in scores] == texts
    assert [score.log_prob for score in scores] == pytest.approx(
        [alone[t] for t in texts], rel=1e-4
    )


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn", "lines"])
@given(
    text=st.sampled_from(TEXTS) | st.text("ab '’,\xa0\n\t國é😀", min_size=1, max_size=20),
    end=st.booleans(),
)
def test_words_and_tokens_add_up_to_the_total(trained, kind, text, end):
    if kind == "lines":
        text = text.strip() or "a"
    words, tokens = (trained(kind).score(text, by=by, end=end) for by in ("word", "token"))
    assert sum(part.log_prob for part in words.words) == pytest.approx(words.log_prob)
    assert sum(part.log_prob for part in tokens.pieces) == pytest.approx(words.log_prob, rel=1e-4)
    assert "".join(part.text for part in tokens.pieces) == text + "\n" * end


def test_words_are_those_that_a_reader_sees(language_model):
    words = language_model.score(TEXTS[1], by="word", end=False).words
    assert [word.text for word in words] == ["He", "hasn't", "been", "up,", "has", "he?"]


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn", "ngram"])
def test_context_obeys_the_chain_rule(trained, kind):
    score = trained(kind).score
    rest = score("The keeper is upstairs").log_prob - score("The keeper").log_prob
    assert score(" is upstairs", context="The keeper").log_prob == pytest.approx(rest, abs=1e-3)


def test_a_space_between_context_and_text_is_understood(trained):
    score = trained("lstm").score
    ways = [("The keeper", " is"), ("The keeper ", "is"), ("The keeper", "is")]
    assert len({round(score(text, context=context).log_prob, 3) for context, text in ways}) == 1


def test_a_whole_file_scores_as_one_text(trained, play):
    model, text = trained("lstm"), play[:9000]
    whole = model.score_whole(text.splitlines(keepends=True))
    assert whole.log_prob == pytest.approx(model.score(text).log_prob, rel=1e-5)
    assert whole.bits_per_char == pytest.approx(-whole.log_prob / math.log(2) / len(text))
    assert whole.perplexity == pytest.approx(math.exp(-whole.log_prob / whole.tokens))


@pytest.mark.parametrize("kind", ["lstm", "rnn", "ngram"])
def test_an_unknown_word_scores_worse_than_a_known_one(trained, kind):
    score = trained(kind).score
    assert score("It is the lamp").log_prob > score("It is the жqзx").log_prob


def test_typed_text_is_normalised_like_the_corpus(trained):
    assert trained("lstm").score("cafe\u0301\r\nno") == trained("lstm").score("café\nno")


def test_only_items_have_their_end_scored_by_default(trained):
    assert trained("lines").score("Ana").characters == 4
    assert trained("lstm").score("Ana").characters == 3


@pytest.mark.parametrize(
    ("log10", "shown"),
    [(0, "1"), (-1, "0.1"), (-5000.5, "3.16e-5001"), (-400.0000001, "1.00e-400")],
)
def test_a_probability_too_small_for_a_float_is_shown(log10, shown):
    assert probability(log10 * math.log(10)) == shown


@pytest.mark.parametrize(
    ("context", "text", "joined"),
    [
        ("He said,", '"No."', 'He said, "No."'),
        ('He said, "', "No", 'He said, "No'),
        ("I don'", "t", "I don't"),
        ("a well-", "lit", "a well-lit"),
        ("می\u200c", "کند", "می\u200cکند"),
        ("三國", "演義", "三國演義"),
        ("the lamp", ", sir", "the lamp, sir"),
        ("He said,", "'Go home.'", "He said, 'Go home.'"),
        ("'Go home'", "he said", "'Go home' he said"),
        ("He said, '", "Go", "He said, 'Go"),
        ("'Go home.", "' he said", "'Go home.' he said"),
        ("the dogs'", "bowls", "the dogs' bowls"),
        ("John", "'s lamp", "John's lamp"),
        ("C'est l'", "homme", "C'est l'homme"),
        ("Some 50%", "of them", "Some 50% of them"),
        ("Some 50", "% of them", "Some 50% of them"),
        ("It costs", "$5", "It costs $5"),
        ("It costs $", "5", "It costs $5"),
        ("天黑了，", "OK", "天黑了，OK"),
        ("He said,", '"...and so"', 'He said, "...and so"'),
        ("and he wrote", "_Emma_", "and he wrote _Emma_"),
        ("I love _Emma_", "so", "I love _Emma_ so"),
        ("He paused -", "then", "He paused - then"),
        ('"Wait—"', "he said", '"Wait—" he said'),
        ("It was", "-5 degrees", "It was -5 degrees"),
    ],
)
def test_context_and_text_are_joined_as_a_reader_would(trained, context, text, joined):
    score = trained("gru").score
    expected = score(joined).log_prob - score(joined.removesuffix(text)).log_prob
    assert score(text, context=context).log_prob == pytest.approx(expected, abs=1e-3)


def test_a_name_is_continued_without_a_space(trained):
    score = trained("lines").score
    expected = score("Alariel").log_prob - score("Al", end=False).log_prob
    assert score("ariel", context="Al").log_prob == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["lstm", "gru", "ngram"])
def test_a_word_pays_for_its_own_end(trained, kind):
    """Pimentel and Meister's formula, from the model's whole distribution after each prefix."""
    model = trained(kind)
    tokenizer = model.saved.tokenizer
    spaced = [token for token, piece in enumerate(tokenizer.pieces) if piece[:1].isspace()]

    def ended(text):
        streams = model.saved.predictor().start(1)
        for token in [tokenizer.newline, *tokenizer.encode(text)]:
            log_probs = streams.predict(np.array([token], np.int32))[0]
        return model.score(text).log_prob + math.log(np.exp(log_probs[spaced]).sum())

    words = model.score("The keep is lit.", by="word").words
    expected = (
        ended("The"),
        ended("The keep") - ended("The"),
        ended("The keep is") - ended("The keep"),
    )
    assert [word.log_prob for word in words[:3]] == pytest.approx(expected, abs=2e-3)


PHRASES = st.lists(st.sampled_from([*"'\",.%$5 é國", "the", "lamp", " is"]), min_size=1, max_size=5)


@pytest.mark.parametrize("kind", ["lstm", "rnn", "ngram", "voices"])
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    context=PHRASES.map("".join) | st.just(""),
    text=PHRASES.map("".join).filter(str.strip),
    end=st.booleans(),
)
def test_one_text_has_one_score(trained, cli, kind, context, text, end):
    model = trained(kind)
    Path("text.txt").write_text(text + "\n", "utf-8")
    asked = (
        "score",
        "-m",
        model.path,
        "--json",
        "--context",
        context,
        "--end" if end else "--no-end",
    )
    ways = [text], [text, "--by", "word"], ["--file", "text.txt"], ["--file", "text.txt", "--whole"]
    scores = [cli(*asked, *way).records[0]["log_prob"] for way in ways]
    scores.append(model.score_whole(text, context=context, end=end).log_prob)
    expected = model.score(text, context=context, end=end).log_prob
    assert scores == pytest.approx([expected] * 5, abs=1e-3)


def test_a_long_line_is_encoded_in_blocks_and_scores_the_same(trained, play, monkeypatch):
    model, line = trained("lstm"), " ".join(play[:3000].split())
    expected = model.score(line, context="So").log_prob
    monkeypatch.setattr(chain_rule, "_BLOCK_CHARACTERS", 200)
    ways = model.score, model.score_whole
    assert [way(line, context="So").log_prob for way in ways] == pytest.approx(
        [expected] * 2, rel=1e-5
    )
