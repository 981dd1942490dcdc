"""How new a text is to a base model, which decides how hard fine-tuning has to work."""

import math
import re
from collections import Counter
from itertools import islice

from textgen.corpus.split import Corpus
from textgen.models.config import Mode
from textgen.models.saved import SavedModel
from textgen.training.scored_loss import bits_per_char

_PASSAGES = 8
_CHARACTERS = 4000  # from all of them together


def novelty(base: SavedModel, corpus: Corpus, mode: Mode) -> float:
    """The base's loss over the characters' entropy. Above 1, counting them predicts better."""
    passages = list(islice(corpus.texts(), _PASSAGES))
    size = _CHARACTERS // len(passages)
    glimpse = [p[: size if mode == "text" else p.find("\n", size) + 1 or None] for p in passages]
    predicted = "".join(glimpse)
    if mode == "pairs":
        predicted = re.sub(r"(?m)^.*?\t", "", predicted)
    total = len(predicted)
    entropy = sum(n * math.log2(total / n) for n in Counter(predicted).values()) / total
    return bits_per_char(base, glimpse, mode) / (entropy + 1e-9)
