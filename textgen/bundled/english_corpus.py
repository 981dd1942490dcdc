"""Writes the text of `english`: python -m textgen.bundled.english_corpus OUT MODERN [BOOKS]"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from textgen.bundled.english_filters import CONTACT, SLUR
from textgen.corpus.blocks import split_lines
from textgen.corpus.normalize import straighten_quotes
from textgen.corpus.reader import Document, read_documents
from textgen.corpus.split import spread
from textgen.observer import Observer

# The Rise of Silas Lapham, Treasure Island and The Enchanted April. Their authors wrote none of
# the other books.
TEST_BOOKS = (154, 120, 16389)
BOOKS = (
    11, 24, 35, 36, 44, 45, 47, 51, 54, 55, 98, 103, 107, 108, 113, 122, 141, 144, 145, 157, 158,
    161, 177, 204, 205, 271, 284, 479, 514, 524, 541, 583, 766, 778, 805, 834, 969, 1023, 1245,
    1260, 1342, 1399, 1400, 1429, 1450, 1661, 1709, 1874, 1883, 2010, 2183, 2369, 2554, 2600,
    2701, 2726, 2833, 2852, 2870, 3409, 4274, 5116, 5231, 9182, 9830, 11052, 13415, 13505, 14474,
    28054,
)  # fmt: skip

# The share of a source that goes into the mix, so that none sets the tone. The rest go in whole.
SHARES = {
    "persuasion": 0.4, "casino": 0.2, "star": 0.2, "taskmaster": 0.25, "mts_dialog": 0.5,
    "whitehouse_obama": 0.35, "ami": 0.25, "icsi": 0.3, "spacelog": 0.5, "wordnet": 0.55,
    "blog_18f": 0.25, "elife_digests": 0.6, "medquad": 0.3, "presidents": 0.6,
    "state_of_the_union": 0.3, "travel_advice": 0.15, "factbook": 0.4, "social_iqa": 0.4,
    "jargon_file": 0.4,
}  # fmt: skip
_PASSAGE_CHARACTERS = 4000
_QUOTATION = re.compile(r'"([^"]+)"([^"]*)')  # and the narration after it


def write_corpus(out: Path, modern: str, books: str | None) -> None:
    """The books go to OUT/books and OUT/test. OUT/mix has its share of every source."""
    sources: dict[str, list[str]] = {"books": []}
    for number, book in _books(books):
        lines = [line for line in split_lines(book.blocks) if not SLUR.search(line)]
        _write(out / ("test" if number in TEST_BOOKS else "books") / f"{number}.txt", lines)
        if number not in TEST_BOOKS:
            sources["books"] += lines
    for document in read_documents([modern], {}, Observer()):
        lines = [straighten_quotes(line) for line in split_lines(document.blocks)]
        sources[Path(document.name).stem] = [
            line for line in lines if not (SLUR.search(line) or CONTACT.search(line))
        ]
    for name in [name for name in sources if name.startswith(("books", "fiction"))]:
        sources[f"{name}-dialogue"] = list(dialogue(sources[name]))
    for name, lines in sources.items():
        _write(out / "mix" / f"{name}.txt", spread(list(_passages(lines)), SHARES.get(name, 1)))


def dialogue(paragraphs: Iterable[str]) -> Iterator[str]:
    """What a story's people say, one turn a line. A stretch of narration ends a conversation."""
    narrated = 0
    for paragraph in map(straighten_quotes, filter(None, paragraphs)):
        # A comma before "he said." stands for the full stop of the speech.
        turn = " ".join(
            re.sub(",$", ".", said) if narration.rstrip().endswith(".") else said
            for said, narration in _QUOTATION.findall(paragraph)
        )
        if paragraph.count('"') % 2 == 0 and re.fullmatch(r"[A-Z].*[.?!—…-]", turn):
            narrated = 0
            yield turn.replace("_", "")  # italics, which transcripts do not mark
        elif (narrated := narrated + 1) == 3:
            yield ""


def _passages(lines: Iterable[str]) -> Iterator[str]:
    """Runs of lines that end where a document does, unless it is very long."""
    passage, size = [], 0
    for line in lines:
        passage.append(line)
        size += len(line)
        if size > _PASSAGE_CHARACTERS * (3 if line else 1):
            yield "\n".join(passage)
            passage, size = [], 0
    yield "\n".join(passage)


def _write(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(re.sub("\n{3,}", "\n\n", "\n".join(lines)).strip("\n") + "\n", encoding="utf-8")


def _books(folder: str | None) -> Iterator[tuple[int | str, Document]]:
    """A file's Gutenberg number is the last in its name, as in pg120.txt or island.120-0.txt."""
    sources = [folder] if folder else [f"gutenberg:{n}" for n in (*BOOKS, *TEST_BOOKS)]
    for book in read_documents(sources, {}, Observer()):
        name = Path(book.name).stem
        number = re.search(r"(\d+)(?:-[08])?$", name)
        yield int(number[1]) if number else name, book


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]), sys.argv[2], sys.argv[3] if sys.argv[3:] else None)
