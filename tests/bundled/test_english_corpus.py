"""The recipe of `english`. Every person and address here is made up."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from textgen.bundled.english_corpus import BOOKS, SHARES, TEST_BOOKS, dialogue, write_corpus
from textgen.bundled.english_filters import CONTACT, SLUR
from textgen.bundled.english_vectors import write_vectors


def written(books, modern):
    for folder, files in (("books", books), ("modern", modern)):
        Path(folder).mkdir()
        for name, text in files.items():
            Path(folder, name).write_text(text, "utf-8")
    write_corpus(Path("out"), "modern", "books")
    paths = Path("out").rglob("*.txt")
    return {path.relative_to("out").as_posix(): path.read_text("utf-8") for path in paths}


def test_the_mix_has_no_test_book_slur_or_contact():
    texts = written(
        {
            "pg11.txt": "A chink of light.\n\nThe two Squaws.\n\n“Good night,” she said.\n",
            "island.120-0.txt": "“Pieces of eight,” said the parrot.\n",
        },
        {"chat.txt": "It’s late\ncall 555-0100\nthat is retarded\nokay\n\nHello\n"},
    )
    kept = "A chink of light.\n\n“Good night,” she said.\n"
    assert texts == {
        "test/120.txt": "“Pieces of eight,” said the parrot.\n",
        "books/11.txt": kept,
        "mix/books.txt": kept,
        "mix/books-dialogue.txt": "Good night.\n",
        "mix/chat.txt": "It's late\nokay\n\nHello\n",
    }
    assert not set(BOOKS) & set(TEST_BOOKS)


def test_a_source_is_cut_to_its_share_in_whole_conversations():
    talks = [f"Is this talk {n}?\nYes, this is talk {n}." for n in range(10_000)]
    text = written({"a.txt": "A book."}, {"ami.txt": "\n\n".join(talks)})["mix/ami.txt"]
    kept = text.strip().split("\n\n")
    assert set(kept) < set(talks)
    assert len(kept) / len(talks) == pytest.approx(SHARES["ami"], abs=0.02)


def test_dialogue_is_one_turn_a_line_without_its_narration():
    story = [
        '"Well," said Ann, "it is _late_."',
        '"So it is," he said. "Go home!"',
        'They called it a "lamp" there.',
        "Night fell.",
        "Day broke.",
        '"Who is there?"',
    ]
    assert list(dialogue(story)) == [
        "Well, it is late.",
        "So it is. Go home!",
        "",
        "Who is there?",
    ]


@pytest.mark.parametrize(
    ("pattern", "caught", "harmless"),
    [
        (
            SLUR,
            ["Faggots", "a tranny", "so retarded", "wetbacks", "the Japs"],
            "A niggardly raccoon of Japan, spick and span; Homo sapiens, honky-tonk, retardant.",
        ),
        (
            CONTACT,
            ["a@example.org", "(555) 555-0100", "my snap is x", "at 12 Elm Street", "ask @someone"],
            "In 1999 I paid $4,500 for 12 cars. Call me at 5. My name is Ann.",
        ),
    ],
)
def test_the_filters_catch_their_kind_and_nothing_else(pattern, caught, harmless):
    assert [text for text in caught if not pattern.search(text)] == []
    assert not pattern.search(harmless)


def test_gpt2s_embedding_is_written_with_sentencepieces_space():
    safetensors.numpy.save_file({"wte.weight": np.eye(3, 2, dtype="f")}, "model.safetensors")
    Path("vocab.json").write_text(json.dumps({"Ġthe": 1, "ing": 0, "Ã©": 2}))
    write_vectors(Path(), Path("out.vec"))
    assert Path("out.vec").read_text("utf-8") == "▁the 0.000 1.000\ning 1.000 0.000\n"
