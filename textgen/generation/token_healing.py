"""Reading a prompt so that it continues naturally wherever it stops.

"th" is cut into other tokens than the "the" it may become, and "the " ends in a space that
belongs to the next word's token. So the end of a prompt is not fed as it is. Instead every way of
cutting it whose last token reaches at least to its end is weighed, and writing starts from those.
"""

import re
from dataclasses import dataclass

import numpy as np

from textgen.generation.utf8 import Spelling, is_writable
from textgen.models.predictor import Floats, Predictor, Streams, pad, score_in_windows
from textgen.tokenizer.codec import Tokenizer

_LAST_WORD = re.compile(r" *[^ \n]*\Z")
_LONGEST_TAIL = 32


@dataclass(frozen=True)
class Opening:
    """One way of getting past the end of the prompt."""

    tokens: tuple[int, ...]  # still to be fed
    surplus: bytes = b""  # what the last of them spells beyond the prompt


@dataclass(frozen=True)
class Start:
    streams: Streams  # one stream, which has read what all the openings share
    openings: list[Opening]
    log_probs: Floats  # of each opening


def split_last_word(text: str) -> tuple[str, str]:
    """`text` up to a place that no token spans, and the rest."""
    match = _LAST_WORD.search(text, max(0, len(text) - _LONGEST_TAIL))
    cut = match.start() if match else len(text)
    return text[:cut], text[cut:]


def read_line_start(predictor: Predictor, tokenizer: Tokenizer, text: str) -> tuple[Streams, int]:
    """One stream that has read `text` from the start of a line, all but the token returned."""
    tokens = np.concatenate([[tokenizer.newline], tokenizer.encode(text)], dtype=np.int32)
    streams = predictor.start(1)
    score_in_windows(streams, tokens[None])
    return streams, int(tokens[-1])


def open_prompt(
    streams: Streams, last: int, tail: str, tokenizer: Tokenizer, spelling: Spelling
) -> Start:
    """The ways on from `streams`, which has yet to read the token `last` and the text `tail`."""
    openings: list[Opening] = []
    log_probs: list[float] = []
    for cut in range(max(0, len(tail) - spelling.longest), len(tail)):
        rest = tail[cut:].encode()
        finals = [
            token
            for token in spelling.starting_with(rest)
            if is_writable(tokenizer.pieces[token][len(rest) :])
        ]
        # A character that has a token of its own is never spelled in its byte.
        finals = [
            token for token in finals if token >= 256 or tokenizer.encode(tail[cut:])[0] < 256
        ]
        if not finals:
            continue
        lead = (last, *tokenizer.encode(tail[:cut]).tolist())
        branch, tokens = streams.select([0]), pad([np.array(lead)])
        so_far = score_in_windows(branch, tokens).sum()
        log_probs += (so_far + branch.predict(tokens[:, -1])[0, finals]).tolist()
        openings += [Opening((*lead, t), tokenizer.pieces[t][len(rest) :]) for t in finals]
    if not openings:  # the prompt ends at a line's start, or in a character spelled in bytes
        openings, log_probs = [Opening((last, *tokenizer.encode(tail).tolist()))], [0.0]
    return Start(streams, openings, np.array(log_probs, np.float32))
