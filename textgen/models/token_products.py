"""An optimisation: the first layer's W x + b depends on the token alone, so it can be kept."""

from collections.abc import Callable
from functools import cache

from textgen.models.predictor import Floats
from textgen.tokenizer.codec import Tokens


def token_products(
    embedding: Floats, weigh: Callable[[Floats], Floats]
) -> Callable[[Tokens], Floats]:
    """A function that gives `weigh(embedding[tokens])`, and remembers it for single tokens."""
    of_one = cache(lambda token: weigh(embedding[token, None, None]))
    return lambda tokens: of_one(tokens.item()) if tokens.size == 1 else weigh(embedding[tokens])
