"""What a model does at each token of a text, recorded from the step that samples."""

import math
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgen.errors import UsageError
from textgen.generation.beam import best_indices
from textgen.models.numpy_network import Trace
from textgen.models.predictor import Floats, score_in_parts
from textgen.models.saved import SavedModel
from textgen.models.seq2seq import input_tokens
from textgen.scoring.breakdown import Part, by_token
from textgen.tokenizer.codec import Tokenizer, Tokens

MAX_CHARACTERS = 2000
_GUESSES = 5


@dataclass(frozen=True, repr=False)
class TextTrace:
    """The bytes of one character count as one token here, and so does a letter with its marks."""

    tokens: list[Part]
    guesses: list[list[Part]]  # the likeliest tokens at each place; "" is any that is part of one
    gates: list[dict[str, Floats]]  # by layer and name: (tokens, hidden), just after each token
    attention: list[Floats]  # for each token, the weight that each of `attended` had in guessing it
    attended: list[str]  # the text's own tokens, or a pair's input
    bits_saved: list[float]  # for each token, by the neural cache
    source: str | None  # a pair's input

    def __repr__(self) -> str:
        return f"<TextTrace of {len(self.tokens)} tokens and {len(self.gates)} layers>"


def trace_text(model: SavedModel, text: str, source: str | None = None) -> TextTrace:
    """`source` is the input, if `text` is a pairs model's output."""
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise UsageError(
            f"A report shows 1 to {MAX_CHARACTERS:,} characters, and this text has {len(text):,}."
        )
    tokenizer, trace = model.tokenizer, Trace()
    inputs = [] if source is None else [input_tokens(tokenizer, source)]
    end = [tokenizer.newline] * model.config.mode.is_items
    tokens = np.array([*tokenizer.encode(tokenizer.as_line_start(text)), *end], np.int32)
    read = np.insert(tokens, 0, tokenizer.newline)[None]
    is_partial = np.array(
        [piece.decode(errors="ignore").encode() != piece for piece in tokenizer.pieces]
    )

    streams = model.predictor(trace=trace).start(1, inputs)
    log_probs, guesses = np.empty(len(tokens)), []
    for time, token in enumerate(tokens):
        predicted = streams.predict(read[:, time])[0]
        log_probs[time] = predicted[token]
        guesses.append(_guesses(predicted, tokenizer, is_partial))
    streams.predict(read[:, -1])  # for the gates after the last token
    alone = score_in_parts(model.predictor(use_cache=False).start(1, inputs), read)[0]

    texts, firsts = _merged(tokenizer, tokens)
    attended, columns = _merged(tokenizer, inputs[0]) if inputs else (texts, firsts)
    lasts = [*firsts[1:], len(tokens)]  # counted from 1, since a line end was read first
    # A language model's last weight is for its own place, which has no follower yet.
    weights = [step[0, : None if inputs else -1] for step in trace.attention]
    ends = [len(inputs[0]) if inputs else first for first in firsts]
    return TextTrace(
        tokens=[*map(Part, texts, np.add.reduceat(log_probs, firsts).tolist(), strict=True)],
        guesses=[guesses[first] for first in firsts],
        gates=[
            {name: np.concatenate([steps[last][name] for last in lasts]) for name in steps[0]}
            for steps in trace.gates.values()
        ],
        attention=[
            _merge_weights(weights[first], end, columns)
            for first, end in zip(firsts, ends, strict=True)
            if weights
        ],
        attended=attended,
        bits_saved=(np.add.reduceat(log_probs - alone, firsts) / math.log(2)).tolist(),
        source=source,
    )


def _guesses(log_probs: Floats, tokenizer: Tokenizer, is_partial: NDArray[np.bool_]) -> list[Part]:
    best = best_indices(np.where(is_partial, -np.inf, log_probs), _GUESSES)
    parts = [Part(tokenizer.decode([token]), float(log_probs[token])) for token in best]
    parts.append(Part("", float(np.logaddexp.reduce(log_probs[is_partial]))))
    return sorted(parts, key=lambda part: part.surprisal)[:_GUESSES]


def _merged(tokenizer: Tokenizer, tokens: Tokens) -> tuple[list[str], list[int]]:
    """The texts that a reader can point at, and the first token of each."""
    texts: list[str] = []
    firsts, first = [], 0
    pieces = [tokenizer.pieces[token] for token in tokens]
    for index, part in enumerate(by_token(pieces, [0.0] * len(pieces))):
        if not part.text:
            continue
        if texts and all(unicodedata.category(c) in ("Mn", "Me", "Cf") for c in part.text):
            texts[-1] += part.text
        else:
            texts.append(part.text)
            firsts.append(first)
        first = index + 1
    return texts, firsts


def _merge_weights(weights: Floats, end: int, firsts: list[int]) -> Floats:
    """`weights` are for the last tokens before `end`."""
    owners = np.searchsorted(firsts, np.arange(end - len(weights), end), "right") - 1
    return np.bincount(owners, weights).astype(np.float32)
