"""The words that a model has read, as hashes: it can say whether it knows a word, but list none."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from textgen.tokenizer.words import SPELLED_WORD

type Lexicon = NDArray[np.uint32]  # sorted

# In a large text, a word that comes no more than once in so many is taken for a slip of the finger.
_RAREST = 6_000_000
# In a script without spaces, the mean "word" is a single character or else a whole phrase.
_MEAN_LETTERS = 1.5, 14
_NUMBER_BEFORE_ENDING = re.compile(r"^\d+(?=[^\W\d]{1,2}$)")  # as in 5km or 1er


def fold(word: str) -> str:
    return word.casefold().replace("’", "'")


def has_word(lexicon: Lexicon, word: str) -> bool:
    wanted = np.uint32(_hash(word))
    return bool(lexicon.take(lexicon.searchsorted(wanted), mode="clip") == wanted)


def count_words(texts: Iterable[str]) -> Counter[str]:
    runs: Counter[str] = Counter()
    for text in texts:
        runs.update(text.split())  # far faster than a pattern, which then sees each run once
    words: Counter[str] = Counter()
    for run, count in runs.items():
        for word in SPELLED_WORD.findall(run):
            # Codes and numbers are few enough to be guessed from their hashes.
            if not any(map(str.isdigit, _NUMBER_BEFORE_ENDING.sub("", word))):
                words[word] += count
    return words


def make_lexicon(words: Counter[str]) -> Lexicon | None:
    """None for a text that is not made of words with spaces between them."""
    letters = sum(len(word) * count for word, count in words.items())
    if not _MEAN_LETTERS[0] * words.total() < letters < _MEAN_LETTERS[1] * words.total():
        return None
    hashes, places = np.unique(np.fromiter(map(_hash, words), np.uint32), return_inverse=True)
    return hashes[np.bincount(places, list(words.values())) > words.total() // _RAREST]


def _hash(word: str) -> int:
    """Any number before an ending counts as 0, so only the ending is kept."""
    return zlib.crc32(_NUMBER_BEFORE_ENDING.sub("0", fold(word)).encode())
