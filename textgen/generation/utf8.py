"""Which tokens may be written next, so that the output is valid UTF-8 and safe to show."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from textgen.generation.completion import Completion
from textgen.models.predictor import Floats
from textgen.tokenizer.codec import BYTES, Tokenizer, split_finished
from textgen.tokenizer.words import CONTROL


def is_writable(data: bytes) -> bool:
    try:
        text, pending = split_finished(data)
    except UnicodeDecodeError:
        return False
    # Python's decoder lets the first two bytes of a surrogate pass.
    return not CONTROL.search(text) and not b"\xed\xa0" <= pending < b"\xee"


class ValidUtf8:
    """A logits processor that rules out what cannot follow each row's text."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.pieces = tokenizer.pieces
        # Longer tokens are whole characters, and as a rule none of those is a control character.
        is_clean = is_writable(b"".join(self.pieces[BYTES:]))
        suspects = self.pieces[:BYTES] if is_clean else self.pieces
        self._usual_bans = _zero_or_ban([is_writable(piece) for piece in suspects])[None]

    def __call__(self, log_probs: Floats, completions: Sequence[Completion]) -> None:
        suspects = log_probs[:, : self._usual_bans.shape[1]]
        pending = [completion.pending for completion in completions]
        if not any(pending):
            suspects += self._usual_bans
            return
        for row, unfinished in enumerate(pending):
            if unfinished:  # only a single byte can go on with a character
                log_probs[row, :BYTES] += _bans_after(unfinished)
                log_probs[row, BYTES:] = -np.inf
            else:
                suspects[row] += self._usual_bans[0]


@cache
def _bans_after(pending: bytes) -> Floats:
    return _zero_or_ban([is_writable(pending + bytes([byte])) for byte in range(BYTES)])


def _zero_or_ban(is_allowed: list[bool]) -> Floats:
    return np.where(is_allowed, 0, -np.inf).astype(np.float32)
