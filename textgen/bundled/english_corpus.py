"""Writes the text of `english`: python -m textgen.bundled.english_corpus OUT [FOLDER]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from textgen.corpus.blocks import split_lines
from textgen.corpus.reader import Document, ReadOptions, read_documents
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

# Slurs, and labels of the books' time that now read as slurs. "Chink" is left to mean a gap.
SLUR = re.compile(
    r"\b(?:nigg(?:er|ah|a|ur)|nig|negro|negroe|negress|negroid|dark(?:ey|y|ie)|coon|sambo"
    r"|pi[ck]+aninn(?:y|ie)|blackamoor|mulatto|quadroon|octoroon|hottentot|kaff?ir|coolie|cooly"
    r"|chinam[ae]n|chinee|(?-i:Chink)|jap|injun|redskin|squaw|half-breed|half-caste"
    r"|dago|wop|polack|bohunk|kike|yid|sheen(?:y|ie)|jewess|jew-?boy|wog|mick|greaser"
    r"|g[iy]ps(?:y|ie))(?:e?s)?\b|nigger",
    re.IGNORECASE,
)


def write_corpus(out: Path, folder: str | None) -> None:
    """Each book goes to OUT/gutenberg-books or OUT/test, less its paragraphs with a slur."""
    for number, book in _books(folder):
        path = out / ("test" if number in TEST_BOOKS else "gutenberg-books") / f"{number}.txt"
        kept = "\n".join(line for line in split_lines(book.blocks) if not SLUR.search(line))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub("\n{3,}", "\n\n", kept).strip("\n") + "\n", encoding="utf-8")


def _books(folder: str | None) -> Iterator[tuple[int | str, Document]]:
    """A file's Gutenberg number is the last in its name, as in pg120.txt or island.120-0.txt."""
    sources = [folder] if folder else [f"gutenberg:{n}" for n in (*BOOKS, *TEST_BOOKS)]
    for book in read_documents(sources, ReadOptions(), Observer()):
        name = Path(book.name).stem
        number = re.search(r"(\d+)(?:-[08])?$", name)
        yield int(number[1]) if number else name, book


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else None)
