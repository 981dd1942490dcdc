"""An optimisation: the softmax at one token of each row, which is all that scoring needs.

It is 1 / sum(exp(logit - the target's logit)). With no largest logit to find first, the sum can go
through the vocabulary in blocks that stay in the processor's cache.
"""

import numpy as np

from textgen.models.predictor import Floats
from textgen.tokenizer.codec import Tokens

_BLOCK = 512  # tokens


class TargetSoftmax:
    """Called with x (n, size) and targets (n,), it gives softmax(x @ weight.T + bias) at each."""

    def __init__(self, weight: Floats, bias: Floats) -> None:
        # With two more columns, the product also adds the bias and subtracts the target's logit.
        self._weight = np.column_stack([weight, bias, -np.ones_like(bias)])

    @np.errstate(over="ignore")  # infinite odds against a target give it a probability of 0
    def __call__(self, x: Floats, targets: Tokens) -> Floats:
        x = np.column_stack([x, np.ones(len(x), x.dtype)])
        x = np.column_stack([x, np.vecdot(x, self._weight[targets, :-1])])
        total = np.zeros(len(x), x.dtype)
        for start in range(0, len(self._weight), _BLOCK):
            log_odds = self._weight[start : start + _BLOCK] @ x.T  # (tokens, n)
            total += np.ones(len(log_odds), x.dtype) @ np.exp(log_odds, out=log_odds)
        return 1 / np.maximum(total, 1)  # rounding must not take a probability above 1
