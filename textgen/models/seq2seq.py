"""What an encoder-decoder adds to a language model: an encoder, and cross-attention to it.

Both networks call this, so it uses only what NumPy and torch have in common. `xp` is either module.
"""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple

from textgen.errors import TextgenError, UsageError
from textgen.models.modes import MAX_PAIR_CHARACTERS
from textgen.tokenizer.codec import Tokenizer, Tokens

Array = Any  # of NumPy or of torch
type Transform = Callable[[Array], Array]  # of (time, batch, features)


class Encoded(NamedTuple):
    """The inputs, as the decoder sees them."""

    states: Array  # (batch, places, hidden)
    padding: Array  # (batch, 1, places): minus infinity past an input's end, else 0


def encode(
    xp: ModuleType,
    x: Array,
    lengths: Array,
    layers: Iterable[tuple[Transform, Transform]],
    norm: Transform,
) -> Encoded:
    """Read the embedded inputs (places, batch, features) in both directions."""
    places = xp.arange(len(x), device=x.device)[:, None]
    # Each input is reversed within its own length, so padding is read last in both directions.
    mirror = (lengths - 1 - places) % len(x), xp.arange(len(lengths), device=x.device)
    for depth, (forwards, backwards) in enumerate(layers):
        output = forwards(x) + backwards(x[mirror])[mirror]
        x = norm(output + x if depth else output)
    padding = xp.where(places < lengths, xp.zeros_like(x[..., 0]), -xp.inf)
    return Encoded(x.swapaxes(0, 1), padding.T[:, None])


def first_state(xp: ModuleType, encoded: Encoded) -> Array:
    """The backward direction reaches the first place last, so that place knows the whole input."""
    return xp.tanh(encoded.states[:, 0])


def cross_attend(xp: ModuleType, queries: Array, encoded: Encoded) -> tuple[Array, Array]:
    """Each query's weighted mean of the encoder's states, and its weights (batch, time, places)."""
    scores = queries.swapaxes(0, 1) / queries.shape[-1] ** 0.5 @ encoded.states.mT + encoded.padding
    weights = xp.exp(scores - xp.amax(scores, axis=-1, keepdims=True))
    weights = weights / weights.sum(-1, keepdims=True)
    return (weights @ encoded.states).swapaxes(0, 1), weights


def input_tokens(tokenizer: Tokenizer, text: str) -> Tokens:
    """What the encoder reads."""
    if not text.strip():
        raise UsageError("This model converts an input to an output, and the input is empty.")
    check_input(text, f"The input '{text[:20]}...'")
    return tokenizer.encode(text.strip() + "\n")


def check_input(text: str, name: str) -> None:
    if len(text) > MAX_PAIR_CHARACTERS:
        raise TextgenError(
            f"{name} has {len(text):,} characters; pairs may have at most {MAX_PAIR_CHARACTERS}."
        )
