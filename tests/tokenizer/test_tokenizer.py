from functools import cache

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from textgen.tokenizer.learn import learn_tokenizer

SAMPLE = "The cat sat.  The\tcat hasn't sat, café!\nمی\u200cروم به خانه\n三國演義 ▁ <unk>\n" * 20
UNITS = ["subword", "char", "word"]
AWKWARD = st.lists(st.sampled_from([*" \n\t▁\u200c\xa0\0😀é國", "cat", "<unk>", "<0x41>", " The"]))


@cache
def tokenizer_of(unit):
    return learn_tokenizer(SAMPLE, unit, None, 40)


@pytest.mark.parametrize("unit", UNITS)
@given(text=st.text() | AWKWARD.map("".join))
@example(text=SAMPLE)
def test_any_text_comes_back_unchanged(unit, text):
    for tokenizer in (tokenizer_of(unit), tokenizer_of(unit).with_characters("😀жÿ")):
        assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.parametrize("unit", UNITS)
def test_what_was_never_seen_is_spelled_in_bytes(unit):
    assert tokenizer_of(unit).encode("ж😀").tolist() == list("ж😀".encode())
    assert len(tokenizer_of(unit).encode("國")) == 1


@pytest.mark.parametrize("unit", UNITS)
def test_added_characters_leave_the_other_tokens_alone(unit):
    base = tokenizer_of(unit)
    grown = base.with_characters("ж國a")
    assert grown.pieces == [*base.pieces, "ж".encode()]
    assert grown.encode("The cat,ж").tolist() == [*base.encode("The cat,"), len(base)]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("size", [256, 257, 270, 300])
def test_the_vocabulary_keeps_within_its_size(unit, size):
    tokenizer = learn_tokenizer(SAMPLE, unit, size)
    assert len(tokenizer) <= size
    assert tokenizer.decode(tokenizer.encode(SAMPLE)) == SAMPLE


def test_text_that_is_already_cut_into_words_has_a_token_for_each():
    line = " mr. <unk> does n't own N u.s. shares \n"
    tokenizer = learn_tokenizer(line * 50 + " ".join(f"w{i}" for i in range(99)), "word", None, 500)
    assert len(tokenizer.encode(line)) == len(line.split()) + 1
    assert len(tokenizer.encode(tokenizer.as_line_start("mr. N"))) == 2
    assert tokenizer.pieces[tokenizer.newline] == b" \n"


@given(
    text=st.lists(st.sampled_from(["Zuko", " ", "\n", "'s", "vich", "é", "▁", "-"])).map("".join)
)
def test_added_words_are_single_tokens_and_any_text_still_comes_back(trained, text):
    tokenizer = trained("lstm").saved.tokenizer.with_characters("😀").with_words([" Zuko", "Zuko"])
    assert tokenizer.decode(tokenizer.encode(text + "😀")) == text + "😀"
    shown = [tokenizer.shown(token) for token in tokenizer.encode("Zuko Zuko, Zukovich")]
    assert (shown[:3], " Zuko" in shown[3:]) == (["Zuko", " Zuko", ","], False)


@pytest.mark.parametrize("unit", UNITS)
@given(
    sample=st.text() | st.text("天地玄黄▅▁a \t\r\n\0\ufffd", min_size=1),
    text=st.text() | AWKWARD.map("".join),
    size=st.sampled_from([None, 257, 260, 400]),
)
@example(sample="天地玄黄", text="天地 玄黄", size=None)
@example(sample="▅▅ab", text="a▅ b", size=None)
def test_text_comes_back_from_a_tokenizer_that_was_trained_on_anything(unit, sample, text, size):
    tokenizer = learn_tokenizer(sample * 3, unit, size, 20)
    assert tokenizer.decode(tokenizer.encode(text + sample)) == text + sample
