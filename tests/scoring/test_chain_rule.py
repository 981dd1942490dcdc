import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgen.figures import probability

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
    words, tokens = (trained(kind).score(text, by=by, end=end) for by in ("word", "token"))
    assert sum(part.log_prob for part in words.words) == pytest.approx(words.log_prob)
    assert sum(part.log_prob for part in tokens.pieces) == pytest.approx(words.log_prob)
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
