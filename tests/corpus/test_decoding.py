import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textgen.corpus import decoding
from textgen.corpus.blocks import BLOCK_CHARACTERS, cut_blocks, split_lines
from textgen.corpus.normalize import normalize
from textgen.corpus.reader import read_documents
from textgen.errors import TextgenError
from textgen.options import ReadOptions

FRENCH = "Le boulanger a fermé très tôt, et nous avons dîné près de la rivière.\nÇa ira demain.\n"
ENGLISH = "“It’s late,” said the keeper — and the café was already dark when we came home.\n"
RUSSIAN = "Утром мы пошли к реке и долго смотрели, как старый паром везёт людей на тот берег.\n"
ARABIC = "ذهبنا في الصباح إلى النهر ونظرنا طويلا إلى السفينة القديمة وهي تحمل الناس.\n"
CHINESE = "早上我们走到河边，看着那条旧渡船把人们送到对岸去，一直看了很久。\n"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1")),
        (ENGLISH, "cp1252"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        (ARABIC, "cp1256"),
        (CHINESE, "gb18030"),
        ("Plain ~{ab~} text, 1+1-2.\n", "ascii"),
    ],
    ids=lambda value: value[:9],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(reading, text, encoding, line_end):
    assert reading.text((text * 3).replace("\n", line_end).encode(encoding)) == text * 3


def test_decomposed_accents_are_composed(reading):
    assert reading.text(unicodedata.normalize("NFD", FRENCH)) == FRENCH


def test_a_guessed_encoding_is_remarked_and_can_be_overruled(reading):
    reading.text(RUSSIAN.encode("cp1251"))
    assert reading.text("жук\n".encode("cp866"), encoding="cp866") == "жук\n"
    assert reading.remarks == ["Reading text.txt as cp1251; if that is wrong, give --encoding."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_wrong_encoding_is_refused(reading, encoding):
    with pytest.raises(TextgenError, match=f"not valid {encoding}"):
        reading.text(RUSSIAN.encode("cp1251"), encoding=encoding)


def test_a_stray_byte_is_replaced_and_remarked(reading):
    assert reading.text((FRENCH * 3).encode("utf-8-sig") + b"\xe9") == FRENCH * 3 + "\ufffd"
    assert "not valid" in reading.remarks[0]


def test_accents_beyond_the_bytes_examined_are_read_as_utf8(reading, monkeypatch):
    monkeypatch.setattr(decoding, "DETECTION_BYTES", 100)
    assert reading.text("plain " * 50 + FRENCH) == "plain " * 50 + FRENCH


def test_a_large_file_comes_in_blocks_of_whole_lines(reading):
    text = FRENCH * 30_000
    path = reading.save("large.txt", unicodedata.normalize("NFD", text).replace("\n", "\r\n"))
    blocks = list(next(read_documents([path], ReadOptions(), reading)).blocks)
    assert all(len(block) <= BLOCK_CHARACTERS and block.endswith("\n") for block in blocks)
    is_same = "".join(blocks) == text  # spares pytest a diff of megabytes
    assert is_same


def test_normalize_drops_what_programs_add():
    assert normalize("\ufeffe\u0301\r\n\x1b[32mok\x1b[0m\x00\rx\u2028\x1a") == "é\nok\nx\n"


@seeded
@given(st.text("ae\u0301\u0323\r\n\ufeff\x85é한"))
def test_normalising_twice_changes_nothing_more(text):
    assert normalize(normalize(text)) == normalize(text)


@seeded
@given(st.lists(st.text("ab \n\u0301")), st.integers(1, 12))
def test_blocks_lose_nothing_and_keep_their_size(pieces, size):
    text = "".join(pieces)
    blocks = list(cut_blocks(pieces, size))
    assert "".join(blocks) == text
    assert all(0 < len(block) <= size for block in blocks)
    assert all(block.endswith("\n") for block in blocks[:-1] if "\n" in block)
    assert list(split_lines(blocks)) == text.splitlines()
