"""Which tokens may be written next, so that the output is valid UTF-8 and safe to show."""

import codecs
from functools import cache, cached_property

import numpy as np

from textgen.models.predictor import Floats
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.words import CONTROL


def split_finished(data: bytes) -> tuple[str, bytes]:
    """The whole characters in `data`, and the bytes of one that is still being spelled."""
    text, used = codecs.utf_8_decode(data, "strict", False)
    return text, data[used:]


class Spelling:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._pieces = tokenizer.pieces
        self.bans = cache(self._bans)

    def starting_with(self, prefix: bytes) -> list[int]:
        """The tokens whose bytes begin with `prefix`."""
        return [
            t for t in self._by_first_byte.get(prefix[0], ()) if self._pieces[t].startswith(prefix)
        ]

    @cached_property
    def opening_bans(self) -> Floats:
        """The bans between characters, up to the last: as a rule they all lie among the bytes."""
        bans = self.bans(b"")
        return bans[:, : np.flatnonzero(bans)[-1] + 1]

    @cached_property
    def longest(self) -> int:
        return max(map(len, self._pieces))

    @cached_property
    def _by_first_byte(self) -> dict[int, list[int]]:
        index: dict[int, list[int]] = {}
        for token, piece in enumerate(self._pieces):
            index.setdefault(piece[0], []).append(token)
        return index

    def _bans(self, pending: bytes) -> Floats:
        """0 for each token that can follow an unfinished character's bytes, else minus infinity."""
        candidates = range(0x80, 0xC0) if pending else range(len(self._pieces))
        bans = np.full(len(self._pieces), -np.inf, np.float32)
        bans[[token for token in candidates if is_writable(pending + self._pieces[token])]] = 0
        return bans[None]


def is_writable(data: bytes) -> bool:
    try:
        text, pending = split_finished(data)
    except UnicodeDecodeError:
        return False
    # Python's decoder lets the first two bytes of a surrogate pass.
    return not CONTROL.search(text) and not b"\xed\xa0" <= pending < b"\xee"
