"""Keeping the neural cache from copying whole phrases.

A copied word makes the present look still more like the place it was copied from, so left alone
the cache ends in a loop. Its vote for a word is therefore blocked where the word or two before it
are the same as the last. It can still bring back a name, but not a sentence.

That leaves loops within a word, of punctuation or of blank lines, where each turn adds a vote for
the next. So a place that only repeats what stood just before it gets next to no vote.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.tokenizer.words import UNSPACED

# Hashes of the last four words and of the present, whether white space has come since, and the
# last tokens as characters, which can be searched quickly.
type Phrase = tuple[int, int, int, int, int, bool, str]
NO_PHRASE: Phrase = (0, 0, 0, 0, 0, True, "")
type Labels = NDArray[np.int64]
_NO_MARK = -1  # no hash has this value
_PAGE_WORDS = 700
_REPETITIVE = 0.02  # of the word trigrams on a page; news and refrains pass this
_REPEAT_TOKENS, _REPEAT_REACH = 2, 40
_CHARACTERS_A_TOKEN = 3
_BLANK, _INSIDE, _SPACED, _UNSPACED = range(4)


class RepeatBlocker:
    def __init__(self, tokenizer: Tokenizer, words: int) -> None:
        self.words, pieces = words, tokenizer.pieces
        self._kind = cache(lambda token: _kind_of(pieces[token]))
        scale = _CHARACTERS_A_TOKEN if tokenizer.unit == "char" else 1
        self._repeat = scale * _REPEAT_TOKENS, scale * _REPEAT_REACH

    def follow(self, phrases: list[Phrase], tokens: Tokens) -> tuple[Labels, list[tuple[int, int]]]:
        """Move each stream's phrase on. Returns each token, its mark and its hash, (n, time, 3),
        and the row and time of each token that ends a repeat.

        The hash is of the words up to the token. The mark is the hash before it, if it begins a
        word. A vote is blocked if its token's mark is the hash of the present.
        """
        labels, repeats, (length, reach) = [], [], self._repeat
        for row, row_tokens in enumerate(tokens.tolist()):
            fourth, third, before, last, present, is_after_space, recent = phrases[row]
            for time, token in enumerate(row_tokens):
                earlier = recent[-reach:]
                recent = earlier + chr(token)
                if recent[-length:] in earlier:
                    repeats.append((row, time))
                kind, mark = self._kind(token), _NO_MARK
                if kind == _INSIDE and not is_after_space:
                    last = hash((last, token)) | 1
                elif kind != _BLANK:
                    mark, fourth, third, before = present, third, before, last
                    last = 2 * token + (kind != _UNSPACED)
                is_after_space = kind == _BLANK
                # An even `last` is a token of a script without spaces, whose words span several.
                present = hash((fourth, third, before, last)[-self.words - 2 * (~last & 1) :])
                labels += [token, mark, present]
            phrases[row] = fourth, third, before, last, present, is_after_space, recent
        return np.array(labels, np.int64).reshape(*tokens.shape, 3), repeats


def _kind_of(piece: bytes) -> int:
    text = piece.decode(errors="replace")
    if text.isspace():
        return _BLANK
    return _UNSPACED if UNSPACED.search(text) else _SPACED if text[0].isspace() else _INSIDE


def words_to_match(text: str) -> int:
    """How many words must match: one, unless the real text itself often repeats its phrases."""
    words, repeated = text.split(), 0
    for start in range(0, len(words), _PAGE_WORDS):
        page = words[start : start + _PAGE_WORDS]
        trigrams = list(zip(page, page[1:], page[2:], strict=False))
        repeated += len(trigrams) - len(set(trigrams))
    return 2 if repeated > _REPETITIVE * len(words) else 1
