"""Token healing: reading a prompt so that it continues naturally wherever it stops.

"th" is cut into other tokens than the "the" it may become, and "the " ends in a space that
belongs to the next word's token. So the end of a prompt is not fed as it is. Instead every way of
cutting it whose last token reaches at least to its end is weighed, and writing starts from those.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from textgen.generation.completion import LOOKBACK, Completion, StopCriterion
from textgen.generation.utf8 import is_writable
from textgen.models.predictor import Floats, Predictor, Streams, prefill, score_in_parts
from textgen.tokenizer.codec import BYTES, Tokenizer
from textgen.tokenizer.words import split_last_word, split_open_word

_CUTS_AT_ONCE = 128


class Candidate(NamedTuple):
    """One way of getting past the end of the prompt."""

    tokens: tuple[int, ...]  # still to be read
    surplus: bytes = b""  # what the last of them spells beyond the prompt


class Start(NamedTuple):
    streams: Streams  # of the whole batch; this prompt's has read all that its candidates share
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


class _Cut(NamedTuple):
    """One way of cutting the end of a prompt."""

    row: int  # which prompt
    prefix: tuple[int, ...]
    finals: list[int]  # the tokens that may come last
    given: int  # how many of their bytes are in the prompt


def heal(
    predictor: Predictor, tokenizer: Tokenizer, prompts: Sequence[str], then: str = ""
) -> list[Start]:
    """For each prompt, the ways from the start of its last word through `then`."""
    parts = [split_last_word(tokenizer.as_line_start(prompt)) for prompt in prompts]
    streams, lasts = prefill(predictor, tokenizer, [front for front, _ in parts])
    tails, pieces = [tail + then for _, tail in parts], tokenizer.pieces
    cuts: defaultdict[int, list[_Cut]] = defaultdict(list)  # those of one length are a batch
    for row, (last, tail) in enumerate(zip(lasts, tails, strict=True)):
        for at in range(len(tail)):
            if finals := _final_tokens(tokenizer, tail[at:]):
                prefix = (last, *tokenizer.encode(tail[:at]).tolist())
                cuts[len(prefix)].append(_Cut(row, prefix, finals, len(tail[at:].encode())))
    found: list[dict[Candidate, float]] = [{} for _ in prompts]
    for group in chain(*(batched(alike, _CUTS_AT_ONCE, strict=False) for alike in cuts.values())):
        branches = streams.select([cut.row for cut in group])
        tokens = np.array([cut.prefix for cut in group], np.int32)
        so_far = score_in_parts(branches, tokens).sum(1, keepdims=True)
        totals = so_far + branches.predict(tokens[:, -1])
        for log_probs, (row, prefix, finals, given) in zip(totals, group, strict=True):
            for token, log_prob in zip(finals, log_probs[finals].tolist(), strict=True):
                found[row][Candidate((*prefix, token), pieces[token][given:])] = log_prob
    for ways, last, tail in zip(found, lasts, tails, strict=True):
        if not ways:  # the prompt ends at a line's start, or in a character spelled in bytes
            ways[Candidate((last, *tokenizer.encode(tail).tolist()))] = 0.0
    return [Start(streams, [*ways], np.array([*ways.values()], np.float32)) for ways in found]


def _final_tokens(tokenizer: Tokenizer, text: str) -> list[int]:
    """The tokens that spell `text`, and perhaps more."""
    given, pieces = text.encode(), tokenizer.pieces
    found = [t for t in tokenizer.starting_with(given) if is_writable(pieces[t][len(given) :])]
    # A character that has a token of its own is never spelled in its byte.
    has_token = found and found[0] < BYTES <= tokenizer.encode(text)[0]
    return found[1:] if has_token else found
