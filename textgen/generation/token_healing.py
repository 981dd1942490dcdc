"""Token healing: reading a prompt so that it continues naturally wherever it stops.

"th" is cut into other tokens than the "the" it may become, and "the " ends in a space that
belongs to the next word's token. So the end of a prompt is not fed as it is. Instead every way of
cutting it whose last token reaches at least to its end is weighed, and writing starts from those.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from textgen.generation.completion import LOOKBACK, Completion, StopCriterion
from textgen.generation.utf8 import is_writable
from textgen.models.predictor import Floats, Predictor, Streams, prefill, score_in_parts
from textgen.tokenizer.codec import BYTES, Tokenizer
from textgen.tokenizer.words import split_last_word, split_open_word


class Candidate(NamedTuple):
    """One way of getting past the end of the prompt."""

    tokens: tuple[int, ...]  # still to be read
    surplus: bytes = b""  # what the last of them spells beyond the prompt


class Start(NamedTuple):
    streams: Streams  # which have read all that the candidates share
    candidates: list[Candidate]
    log_probs: Floats  # of each candidate

    def begin(
        self, prompt: str, criteria: tuple[StopCriterion, ...], choice: int, row: int = 0
    ) -> Completion:
        """A completion that starts from one of the candidates."""
        self.restart(completion := Completion(prompt, criteria, row), choice)
        return completion

    def restart(self, completion: Completion, choice: int) -> None:
        tokens, surplus = self.candidates[choice]
        completion.tokens, completion.forced = [tokens[0]], tokens[1:]
        completion.text, completion.pending, completion.done = "", b"", False
        completion.word_start, completion.sentences, completion.sentence_end = None, 0, 0
        completion.write(surplus)
        completion.word = split_open_word(completion.prompt[-LOOKBACK:] + completion.text)[1]
        completion.tried_candidates += [choice] * bool(completion.word)


def heal(predictor: Predictor, tokenizer: Tokenizer, prompt: str, then: str = "") -> Start:
    """One stream, and the ways from the start of the prompt's last word through `then`."""
    front, tail = split_last_word(tokenizer.as_line_start(prompt))
    tail, pieces = tail + then, tokenizer.pieces
    streams, last = prefill(predictor, tokenizer, front)
    # A way of cutting is a prefix, its possible last tokens, and the number of their bytes given.
    # Those with prefixes of one length are read as a batch.
    ways: defaultdict[int, list[tuple[tuple[int, ...], list[int], int]]] = defaultdict(list)
    for cut in range(len(tail)):
        if finals := _final_tokens(tokenizer, tail[cut:]):
            prefix = (last, *tokenizer.encode(tail[:cut]).tolist())
            ways[len(prefix)].append((prefix, finals, len(tail[cut:].encode())))
    candidates: list[Candidate] = []
    log_probs: list[float] = []
    for group in ways.values():
        branches = streams.select([0] * len(group))
        tokens = np.array([prefix for prefix, _, _ in group], np.int32)
        so_far = score_in_parts(branches, tokens).sum(1, keepdims=True)
        totals = so_far + branches.predict(tokens[:, -1])
        for row, (prefix, finals, given) in zip(totals, group, strict=True):
            log_probs += row[finals].tolist()
            candidates += [Candidate((*prefix, token), pieces[token][given:]) for token in finals]
    if not candidates:  # the prompt ends at a line's start, or in a character spelled in bytes
        candidates, log_probs = [Candidate((last, *tokenizer.encode(tail).tolist()))], [0.0]
    return Start(streams, candidates, np.array(log_probs, np.float32))


def _final_tokens(tokenizer: Tokenizer, text: str) -> list[int]:
    """The tokens that spell `text`, and perhaps more."""
    given, pieces = text.encode(), tokenizer.pieces
    found = [t for t in tokenizer.starting_with(given) if is_writable(pieces[t][len(given) :])]
    # A character that has a token of its own is never spelled in its byte.
    has_token = found and found[0] < BYTES <= tokenizer.encode(text)[0]
    return found[1:] if has_token else found
