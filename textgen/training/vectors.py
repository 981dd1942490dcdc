"""Starting word embeddings from word2vec, fastText or GloVe text vectors."""

import codecs
from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np

from textgen.corpus.files import File, explain_damage, open_files
from textgen.corpus.normalize import normalize
from textgen.errors import TextgenError
from textgen.models.predictor import Floats
from textgen.models.saved import SavedModel
from textgen.observer import Observer
from textgen.options import Source
from textgen.paths import shown_name
from textgen.tokenizer.codec import BYTES, SPACE_MARK

# Larger than a random start, since these are worth keeping.
_SCALE = 0.3
_MAX_LINE_BYTES = 1 << 20

type Vectors = dict[int, Floats]  # by token


def read_vectors(source: Source | None, model: SavedModel, observer: Observer) -> Vectors:
    """The vector of each token that has one. Only those are kept, so the file may be any size."""
    if source is None:
        return {}
    tokenizer, name = model.tokenizer, shown_name(source)
    words = {
        token: word
        for token, piece in enumerate(tokenizer.pieces)
        if (word := piece.decode(errors="ignore").strip())
    }
    # Vectors of subwords mark the space before a word as sentencepiece does.
    keys = {
        token: (tokenizer.shown(token).replace(" ", SPACE_MARK), word, word.lower())
        for token, word in words.items()
    }
    found = _find(source, set(chain(*keys.values())), model.network_config().embedding, observer)
    vectors = {
        token: found[key]
        for token in words
        if (key := next(filter(found.__contains__, keys[token]), None))
    }
    learned = {word for token, word in words.items() if token >= BYTES}
    covered = {words[token] for token in vectors} & learned
    if not covered:
        raise TextgenError(f"{name} has none of the corpus's words; is it for another language?")
    observer.remark(
        f"{name} covers {len(covered):,} of the {len(learned):,} words in the vocabulary "
        f"({len(covered) / len(learned):.0%})."
    )
    return vectors


def embed_vectors(embedding: Floats, vectors: Vectors) -> None:
    """Write the vectors into their tokens' rows; if too long, only their main directions."""
    rows, width = np.stack(list(vectors.values())), embedding.shape[1]
    if rows.shape[1] > width:
        rows = rows @ np.linalg.eigh(rows.T @ rows)[1][:, -width:]
    embedding[list(vectors)] = 0  # or noise would fill what a short vector leaves
    embedding[list(vectors), : rows.shape[1]] = _SCALE * rows / (np.sqrt((rows**2).mean()) + 1e-12)


def _find(
    source: Source, wanted: Collection[str], width: int, observer: Observer
) -> dict[str, Floats]:
    """Where an archive has several sizes, the shortest that fills `width`, or else the longest."""
    found: dict[str, Floats] = {}
    best = 0
    for file in open_files(source, [], observer, is_streamed=True):
        with explain_damage(file.name):
            size, lines = _size_and_lines(file)
            if size > best < width or width <= size < best:
                best, found = size, {}
            for line in lines if size == best > 0 else ():
                start, *rest = line.split(maxsplit=1) or [b""]
                word = (
                    start.decode() if start.isascii() else normalize(start.decode(errors="replace"))
                )
                # Rows of another length are odd tokens, such as GloVe's ". . .".
                vector = _numbers(rest[0].split()) if rest and word in wanted else None
                if vector is not None and len(vector) == size:
                    found.setdefault(word, vector)
    if not best:
        raise TextgenError(
            f"{shown_name(source)} does not begin with a word and its numbers; "
            "--vectors takes word2vec, fastText or GloVe vectors as text."
        )
    return found


def _size_and_lines(file: File) -> tuple[int, Iterator[bytes]]:
    """How many numbers a word has, or 0 if the file holds no vectors."""
    lines = iter(lambda: file.content.readline(_MAX_LINE_BYTES), b"")
    first = next(filter(bytes.strip, lines), b"").removeprefix(codecs.BOM_UTF8)
    if len(first.split()) == 2 and all(map(bytes.isdigit, first.split())):
        first = next(lines, b"")  # that was word2vec's header
    numbers = _numbers(first.split()[1:])
    return 0 if numbers is None else len(numbers), chain([first], lines)


def _numbers(fields: list[bytes]) -> Floats | None:
    try:
        numbers = np.array(fields, np.float32)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None
