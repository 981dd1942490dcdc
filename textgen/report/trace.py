"""What a model does at each token of a text, recorded from the step that samples."""

from dataclasses import dataclass

import numpy as np

from textgen.errors import UsageError
from textgen.generation.beam import best_indices
from textgen.models.numpy_network import Trace
from textgen.models.predictor import Floats
from textgen.models.saved import SavedModel
from textgen.models.seq2seq import input_tokens
from textgen.scoring.breakdown import Part, by_token
from textgen.tokenizer.codec import Tokenizer, Tokens

MAX_CHARACTERS = 2000
_GUESSES = 5


@dataclass(frozen=True)
class TextTrace:
    tokens: list[Part]
    guesses: list[list[Part]]  # the likeliest tokens at each place
    gates: list[dict[str, Floats]]  # by layer and name: (tokens, hidden), just after each token
    attention: list[Floats]  # for each token, the weight that each of `attended` had in guessing it
    attended: list[str]  # the text's own tokens, or a pair's input


def trace_text(model: SavedModel, text: str, source: str | None = None) -> TextTrace:
    """`source` is the input, if `text` is a pairs model's output."""
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise UsageError(
            f"A report shows 1 to {MAX_CHARACTERS:,} characters, and this text has {len(text):,}."
        )
    tokenizer, trace = model.tokenizer, Trace()
    inputs = [] if source is None else [input_tokens(tokenizer, source)]
    streams = model.predictor(trace=trace).start(1, inputs)
    end = [tokenizer.newline] * model.config.mode.is_items
    tokens = np.array([*tokenizer.encode(tokenizer.as_line_start(text)), *end], np.int32)
    log_probs = streams.predict(np.array([tokenizer.newline], np.int32))[0]
    chosen, guesses = [], []
    for token in tokens:
        chosen.append(float(log_probs[token]))
        likeliest = best_indices(log_probs, _GUESSES)
        guesses.append([Part(tokenizer.shown(t), float(log_probs[t])) for t in likeliest])
        log_probs = streams.predict(token[None])[0]
    gates = [
        {name: np.concatenate([step[name] for step in steps[1:]]) for name in steps[0]}
        for steps in trace.gates.values()
    ]
    # A language model's last weight is for its own place, which has no follower yet.
    attention = [weights[0, : None if inputs else -1] for weights in trace.attention[:-1]]
    parts = by_token([tokenizer.pieces[token] for token in tokens], chosen)
    return TextTrace(
        parts, guesses, gates, attention, _texts(tokenizer, inputs[0] if inputs else tokens)
    )


def _texts(tokenizer: Tokenizer, tokens: Tokens) -> list[str]:
    pieces = [tokenizer.pieces[token] for token in tokens]
    return [part.text for part in by_token(pieces, [0.0] * len(pieces))]
