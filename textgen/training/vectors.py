"""Starting word embeddings from word2vec, fastText or GloVe text vectors."""

from itertools import chain
from pathlib import Path

import numpy as np

from textgen.corpus.blocks import split_lines
from textgen.corpus.reader import read_documents
from textgen.errors import TextgenError
from textgen.models.predictor import Floats
from textgen.observer import Observer
from textgen.options import Source
from textgen.tokenizer.codec import BYTES, SPACE_MARK, Tokenizer

# Larger than a random start, since these are worth keeping.
_SCALE = 0.3


def read_vectors(
    source: Source | None, tokenizer: Tokenizer, observer: Observer
) -> dict[int, Floats]:
    """The vector of each token that has one. Only those are kept, so the file may be any size."""
    if source is None:
        return {}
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
    wanted, name = set(chain(*keys.values())), Path(source).name
    documents = read_documents([source], {"raw": True}, observer)
    lines = (line for document in documents for line in split_lines(document.blocks))
    found: dict[str, Floats] = {}
    size = 0
    for number, line in enumerate(lines, 1):
        fields = line.replace("\t", " ").strip(" ").split(" ")
        if fields == [""]:
            continue
        if number == 1 and len(fields) == 2 and all(map(str.isdecimal, fields)):
            size = int(fields[1])  # word2vec's header: how many words, how many numbers each
            continue
        size = size or len(fields) - 1
        # GloVe has a few words with spaces in them, but no word ends in a number.
        is_too_long = len(fields) > size + 1 and _numbers(fields[-size - 1 : -size]) is not None
        word, vector = " ".join(fields[:-size]), _numbers(fields[-size:])
        if not word or vector is None or is_too_long:
            raise TextgenError(
                f"Line {number} of {name} is not a word and {size or 'some'} numbers; "
                "--vectors takes word2vec, fastText or GloVe vectors as text."
            )
        if word in wanted:
            found.setdefault(word, vector)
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


def embed_vectors(embedding: Floats, vectors: dict[int, Floats]) -> None:
    """Write the vectors into their tokens' rows; if too long, only their main directions."""
    rows, width = np.stack(list(vectors.values())), embedding.shape[1]
    if rows.shape[1] > width:
        rows = rows @ np.linalg.eigh(rows.T @ rows)[1][:, -width:]
    embedding[list(vectors), : rows.shape[1]] = _SCALE * rows / (np.sqrt((rows**2).mean()) + 1e-12)


def _numbers(fields: list[str]) -> Floats | None:
    try:
        numbers = np.array(fields, np.float32)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None
