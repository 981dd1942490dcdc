"""Subword dropout: each pass cuts the text into tokens a little differently.

A network that now and then meets "light" as "l" and "ight" cannot memorise runs of tokens so
easily, and it learns to spell words that it has no token for.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgen.tokenizer.codec import Tokenizer, Tokens


def halves_of(tokenizer: Tokenizer) -> Tokens:
    """(vocab, 2): the two tokens that spell each, or -1 for one that is never cut."""
    ids = {piece.decode(errors="replace"): token for token, piece in enumerate(tokenizer.pieces)}
    ids.pop("\N{REPLACEMENT CHARACTER}")  # the bytes that are parts of characters
    halves = np.full((len(tokenizer), 2), -1, np.int32)
    for text, token in ids.items():
        cuts = [(text[:at], text[at:]) for at in range(1, len(text))]
        pairs = [(ids[left], ids[right]) for left, right in cuts if left in ids and right in ids]
        halves[token] = min(pairs, key=max, default=-1)  # those that were learned first
    return halves


def drop_subwords(
    tokens: NDArray[Any], halves: Tokens, chance: float, random: np.random.Generator
) -> NDArray[Any]:
    """The same text, with some tokens cut in two, and some of their halves again."""
    has_halves, is_new = halves[:, 0] >= 0, np.ones(len(tokens), bool)
    while is_new.any():
        is_cut = is_new & has_halves[tokens] & (random.random(len(tokens), np.float32) < chance)
        parts = halves[tokens[is_cut]].ravel()
        tokens, is_new = np.repeat(tokens, 1 + is_cut), np.repeat(is_cut, 1 + is_cut)
        tokens[is_new] = parts
    return tokens
