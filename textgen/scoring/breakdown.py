"""A text's log-probability, broken down by token or by word."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from textgen.models.predictor import Floats, Streams
from textgen.tokenizer.codec import Tokenizer, Tokens, split_finished
from textgen.tokenizer.words import WRITTEN_WORD


@dataclass(frozen=True)
class Part:
    """A word or token. The end of the text, where it is scored, is a last part "\\n"."""

    text: str
    log_prob: float

    @property
    def surprisal(self) -> float:
        """In bits."""
        return -self.log_prob / math.log(2)


def score_with_word_ends(
    streams: Streams, tokens: Tokens, tokenizer: Tokenizer, firsts: Sequence[int]
) -> Floats:
    """Like `score_in_parts`, but the probability that a word ends is moved to its last token.

    A token such as " cat" says two things: the word before is over, and "cat" comes next. The first
    belongs to the word before (Pimentel and Meister 2024; Oh and Schuler 2024). Nothing is moved
    out of the text, which begins at each row's place in `firsts`, so its total stays.
    """
    targets, is_spaced = tokens[:, 1:], tokenizer.begins_with_space
    log_probs, ends = np.empty(targets.shape), np.empty(targets.shape)
    rows, spaced = np.arange(len(tokens)), is_spaced.astype(np.float32)
    for time in range(targets.shape[1]):
        predicted = streams.predict(tokens[:, time])  # (n, vocab)
        log_probs[:, time] = predicted[rows, targets[:, time]]
        ends[:, time] = np.exp(predicted, out=predicted) @ spaced
    is_moved = is_spaced[targets] & (np.arange(targets.shape[1]) > np.array(firsts)[:, None])
    moved = np.maximum(np.log(ends + 1e-300), log_probs) * is_moved
    return log_probs - moved + np.roll(moved, -1, axis=1)


def by_token(pieces: Sequence[bytes], log_probs: Sequence[float]) -> list[Part]:
    """A character spelled in several tokens is shown at the last of them."""
    parts, pending = [], b""
    for piece, log_prob in zip(pieces, log_probs, strict=True):
        text, pending = split_finished(pending + piece)
        parts.append(Part(text, log_prob))
    return parts


def by_word(tokens: Sequence[Part]) -> list[Part]:
    """Each token goes to the word that it ends in; space goes to the word after it."""
    text = "".join(token.text for token in tokens)
    token_ends = list(accumulate(len(token.text) for token in tokens))
    # Where a token spans two words, as in Chinese, they cannot be told apart and stay together.
    ends = sorted({match.end() for match in WRITTEN_WORD.finditer(text)} & set(token_ends))
    if not ends:
        return [Part(text, sum(token.log_prob for token in tokens))]
    ends[-1] = len(text)
    totals = [0.0] * len(ends)
    for token, end in zip(tokens, token_ends, strict=True):
        totals[bisect_right(ends, end - len(token.text))] += token.log_prob
    words = (text[start:end] for start, end in zip([0, *ends], ends, strict=False))
    return [Part(word.strip(), total) for word, total in zip(words, totals, strict=True)]
