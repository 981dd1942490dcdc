import random
import textwrap

import pytest

from textgen.corpus import gutenberg
from textgen.corpus.blocks import cut_blocks
from textgen.corpus.unwrap import unwrap

PROSE = (
    "The keeper of the lock had not seen a boat for eleven days, and he had begun to talk to "
    "the gates, which answered him, as he afterwards maintained, with more sense than most of "
    "the bargemen had ever shown in all his years upon the river."
)
VERSE = (
    "The water climbs the ladder of the weir,\n"
    "And no one counts the rungs but I, alone;\n"
    "The barges that I knew are gone this year,\n"
    "And moss is writing letters on the stone."
)
BOOK = f"THE LOCK\n\n{textwrap.fill(PROSE, 70)}\n\n\n{VERSE}\n\n"
CLEAN = f"THE LOCK\n\n{PROSE}\n\n{VERSE}\n\n"
HEADER = "The Project Gutenberg EBook of The Lock\n\nSome terms.\n\nTitle: The Lock\n\n"
LICENCE = "\nRules of Project Gutenberg-tm.\n\nMore rules, and news about\nnew eBooks.\n"
SMALL_PRINT = (
    "***START**THE SMALL PRINT!**FOR SOME ETEXTS**START***\nProject Gutenberg's rules.\n"
    "*END*THE SMALL PRINT! FOR SOME ETEXTS*Ver.1*END*\n"
)
START = "*** START OF THE PROJECT GUTENBERG EBOOK THE LOCK ***\n\n"
END = "*** END OF THE PROJECT GUTENBERG EBOOK THE LOCK ***\n"
EDITIONS = {
    "current": HEADER + START + BOOK + END + LICENCE,
    "credits and a sign-off": (
        f"{HEADER}{START.replace('THE P', 'THIS P')}\nProduced by A. Reader and\nfriends\n\n\n"
        f"{BOOK}End of Project Gutenberg's The Lock, by A.\nWriter\n\n{END}{LICENCE}"
    ),
    "long title": (
        f"{HEADER}***START OF THE PROJECT GUTENBERG EBOOK THE\nLOCK***\n\n{BOOK}"
        f"***END OF THE PROJECT GUTENBERG EBOOK THE\nLOCK***\n{LICENCE}"
    ),
    "small print first": f"{HEADER}{SMALL_PRINT}\nThis etext was typed by me.\n\n{BOOK}",
    "small print last": HEADER + START + BOOK + END + LICENCE + SMALL_PRINT,
    "title as footer": f"{HEADER}{SMALL_PRINT}\n{BOOK}*Project Gutenberg Etext of The Lock*\n",
    "no header": BOOK + END + LICENCE,
}


@pytest.mark.parametrize("edition", EDITIONS)
def test_every_edition_gives_the_whole_book_and_nothing_else(reading, edition):
    assert reading.text(EDITIONS[edition].replace("\n", "\r\n")) == CLEAN


def test_raw_keeps_everything(reading):
    assert reading.text(EDITIONS["current"], raw=True) == EDITIONS["current"]


def test_other_text_is_left_as_it_is(reading):
    text = f"  I found it at Project Gutenberg.  \n\n\n{BOOK}no line end"
    assert reading.text(text) == text


def test_other_text_between_joined_books_is_kept(reading):
    own = "My own notes,\nas I typed them.\n"
    text = reading.text(EDITIONS["current"] + own + EDITIONS["small print first"])
    assert text == f"{CLEAN}\n{own}{CLEAN}"


@pytest.mark.parametrize("seed", range(10))
def test_joined_books_are_found_wherever_blocks_end(seed):
    chance = random.Random(seed)
    joined = "".join(chance.choices(list(EDITIONS.values()), k=6))
    blocks = cut_blocks([joined], size=chance.randrange(2000, 3000))
    books = "".join(unwrap(text) for text, _ in gutenberg.strip_boilerplate(blocks))
    assert books.count(CLEAN) == 6
    assert "terms" not in books and "ules" not in books


def test_a_book_too_long_to_hold_loses_nothing(monkeypatch):
    monkeypatch.setattr(gutenberg, "_HELD_CHARACTERS", 3000)
    blocks = cut_blocks([HEADER + START + BOOK * 40 + END + LICENCE], size=500)
    stretches = list(gutenberg.strip_boilerplate(blocks))
    assert len(stretches) > 3 and all(stretch.is_book for stretch in stretches)
    assert "".join(stretch.text for stretch in stretches).strip() == (BOOK * 40).strip()


@pytest.mark.parametrize("seed", range(10))
def test_unwrapping_undoes_wrapping(seed):
    chance = random.Random(seed)
    words = PROSE.split()
    paragraphs = [" ".join(chance.choices(words, k=chance.randrange(1, 90))) for _ in range(30)]
    width = chance.randrange(60, 80)
    wrapped = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs)
    assert unwrap(wrapped) == "\n\n".join([*paragraphs, ""])


@pytest.mark.parametrize(
    "verse",
    [
        VERSE,
        "the rain\nhas nothing\nto add",
        "Long is the road that goes down from the hills to the mouth of the river,\n" * 4 + "End",
    ],
)
def test_verse_keeps_its_lines(verse):
    assert unwrap(verse) == verse + "\n\n"


def test_chinese_prose_is_joined_without_spaces():
    prose = "早上我们走到河边，看着那条旧渡船把人们送到对岸去。" * 4
    verse = "河水向东流，\n渡船不回头。"
    assert unwrap(f"{textwrap.fill(prose, 35)}\n\n{verse}") == f"{prose}\n\n{verse}\n\n"
