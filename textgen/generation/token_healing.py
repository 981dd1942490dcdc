"""Token healing: reading a prompt so that it continues naturally wherever it stops.

"th" is cut into other tokens than the "the" it may become, and "the " ends in a space that
belongs to the next word's token. So the end of a prompt is not fed as it is. Instead every way of
cutting it whose last token reaches at least to its end is weighed, and writing starts from those.
"""

from typing import NamedTuple

import numpy as np

from textgen.generation.completion import LOOKBACK, Completion, StopCriterion
from textgen.generation.utf8 import is_writable
from textgen.models.predictor import Floats, Predictor, Streams, pad, prefill, score_in_parts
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

    def begin(self, prompt: str, criteria: tuple[StopCriterion, ...], choice: int) -> Completion:
        """A completion that starts from one of the candidates."""
        self.restart(completion := Completion(prompt, criteria), choice)
        return completion

    def restart(self, completion: Completion, choice: int) -> None:
        tokens, surplus = self.candidates[choice]
        completion.tokens, completion.forced = [tokens[0]], tokens[1:]
        completion.text, completion.pending, completion.done = "", b"", False
        completion.word_start, completion.sentences, completion.sentence_end = None, 0, 0
        completion.write(surplus)
        completion.word = split_open_word(completion.prompt[-LOOKBACK:] + completion.text)[1]
        completion.tried_candidates += [choice] * bool(completion.word)

    def repeat(self, count: int) -> "Start":
        return self._replace(streams=self.streams.select([0] * count))


def heal(predictor: Predictor, tokenizer: Tokenizer, prompt: str, then: str = "") -> Start:
    """One stream, and the ways from the start of the prompt's last word through `then`."""
    front, tail = split_last_word(tokenizer.as_line_start(prompt))
    tail, pieces = tail + then, tokenizer.pieces
    streams, last = prefill(predictor, tokenizer, front)
    candidates: list[Candidate] = []
    log_probs: list[float] = []
    for cut in range(len(tail)):
        rest = tail[cut:].encode()
        # A character that has a token of its own is never spelled in its byte.
        lowest = 0 if tokenizer.encode(tail[cut:])[0] < BYTES else BYTES
        finals = [
            token
            for token in tokenizer.starting_with(rest)
            if token >= lowest and is_writable(pieces[token][len(rest) :])
        ]
        if not finals:
            continue
        prefix = (last, *tokenizer.encode(tail[:cut]).tolist())
        branch, tokens = streams.select([0]), pad([np.array(prefix)])
        so_far = score_in_parts(branch, tokens).sum()
        log_probs += (so_far + branch.predict(tokens[:, -1])[0, finals]).tolist()
        candidates += [Candidate((*prefix, token), pieces[token][len(rest) :]) for token in finals]
    if not candidates:  # the prompt ends at a line's start, or in a character spelled in bytes
        candidates, log_probs = [Candidate((last, *tokenizer.encode(tail).tolist()))], [0.0]
    return Start(streams, candidates, np.array(log_probs, np.float32))
