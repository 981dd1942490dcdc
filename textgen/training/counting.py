"""Training an n-gram model: interpolated modified Kneser-Ney (Chen and Goodman, 1998).

It is one pass of array operations, without torch. `textgen.models.ngram` describes the arrays
that come out.
"""

import numpy as np
import psutil
from numpy.typing import NDArray

from textgen.corpus.split import Corpus
from textgen.errors import TextgenError, UsageError
from textgen.models.config import Weights
from textgen.models.modes import mode_of
from textgen.models.ngram import UNSEEN, Level, NgramConfig
from textgen.models.predictor import Floats
from textgen.models.saved import History, SavedModel
from textgen.observer import Observer
from textgen.options import TrainOptions
from textgen.scoring.chain_rule import bits_per_char
from textgen.training import distributed
from textgen.training.dataset import Dataset, encode_dataset
from textgen.training.vocabulary import choose_lexicon, choose_tokenizer, measure

# Peak memory while counting, for each token and each order.
_BYTES_A_GRAM = 40
_DEFAULT_ORDERS = {"subword": 5, "word": 5, "char": 8}

type Counts = NDArray[np.int64]


def count_model(
    corpus: Corpus, options: TrainOptions, history: History, observer: Observer
) -> SavedModel:
    if distributed.world_size() > 1:
        raise UsageError("An n-gram model is counted by one process; run it without torchrun.")
    if len(history.speakers) > 1:
        raise UsageError("An n-gram model has one voice; give one --speaker, or another --arch.")
    tokenizer, mode = choose_tokenizer(corpus, options), mode_of(options)
    order = options.get("order") or _DEFAULT_ORDERS[tokenizer.unit]
    needed = _BYTES_A_GRAM * order * measure(corpus, tokenizer, mode).tokens
    if needed > (room := psutil.virtual_memory().available):
        raise TextgenError(
            f"Counting needs about {needed / 1e9:,.1f} GB and {room / 1e9:,.1f} GB are free; "
            "lower --order, or use less text."
        )
    dataset = encode_dataset(corpus.texts(), tokenizer, mode, observer, corpus.training_bytes)
    weights = count_ngrams(dataset, order, len(tokenizer))
    config = NgramConfig(mode=mode, vocab=len(tokenizer), order=len(weights) // len(Level._fields))
    lexicon = choose_lexicon(corpus, mode)
    model = SavedModel(
        config=config, tokenizer=tokenizer, weights=weights, history=history, lexicon=lexicon
    )
    history.valid_bits_per_char = bits_per_char(model, corpus.held_out, mode)
    return model


def count_ngrams(dataset: Dataset, order: int, vocab: int) -> Weights:
    """The levels up to `order`, or as many as the longest item fills."""
    tokens = dataset.tokens.astype(np.int64)
    # `grams` has the index of the gram that ends at each place, for the level being counted.
    keys, grams = np.arange(vocab), tokens
    levels: list[Level] = []
    for length in range(1, order + 1):
        if length == order:
            longer_keys, longer = keys[:0], np.full_like(grams, UNSEEN)
        else:
            longer_keys, longer = _extend(
                grams, tokens, vocab, dataset.starts if length > 1 else []
            )
        counts = _adjusted_counts(grams, len(keys), longer, len(longer_keys))
        contexts = len(levels[-1].keys) if levels else 1
        probability, backoff = _discount(counts, keys // vocab, contexts)
        if levels:
            levels[-1].backoff[:] = backoff
        else:
            probability += backoff / vocab  # below single tokens there is only guessing
        levels.append(Level(keys, probability, np.ones(len(keys), np.float32)))
        keys, grams = longer_keys, longer
        if not len(keys):
            break
    return {
        f"ngrams.{k}.{part}": array
        for k, level in enumerate(levels)
        for part, array in level._asdict().items()
    }


def _extend(
    grams: Counts, tokens: Counts, vocab: int, item_starts: Counts | list[int]
) -> tuple[Counts, Counts]:
    """The keys of the grams that are one token longer, and which of them ends at each place."""
    is_context = grams != UNSEEN
    is_context[item_starts] = False  # an item does not depend on the one before it
    places = np.flatnonzero(is_context[:-1])
    keys, indices = np.unique(grams[places] * vocab + tokens[places + 1], return_inverse=True)
    longer = np.full_like(grams, UNSEEN)
    longer[places + 1] = indices
    return keys, longer


def _adjusted_counts(grams: Counts, size: int, longer: Counts, longer_size: int) -> Counts:
    """How many different tokens came before each gram; where none can, how often it came.

    This is Kneser and Ney's idea: a short context is used when the long one was never seen, and
    what matters then is how readily a token follows new things. "Francisco" is common, but not so.
    """
    grams, longer = grams[1:], longer[1:]  # the first token is given, not predicted
    has_longer = longer != UNSEEN
    suffixes = np.empty(longer_size, np.int64)
    suffixes[longer[has_longer]] = grams[has_longer]
    alone = grams[~has_longer & (grams != UNSEEN)]
    return np.bincount(suffixes, minlength=size) + np.bincount(alone, minlength=size)


def _discount(counts: Counts, contexts: Counts, context_count: int) -> tuple[Floats, Floats]:
    """Each gram's discounted probability, and what each context has left over."""
    kinds = counts.clip(max=3)
    seen = np.bincount(counts.clip(max=5), minlength=6)  # how many grams came 0, 1, 2... times
    discounts = np.array([0, 0.5, 1, 1.5])  # for when there are too few grams to estimate them
    if seen[1:5].all():
        times = np.arange(1, 4)
        estimated = times - (times + 1) * seen[1] / (seen[1] + 2 * seen[2]) * seen[2:5] / seen[1:4]
        if (estimated > 0).all():
            discounts[1:] = estimated
    totals = np.bincount(contexts, counts, context_count)
    left_over = np.bincount(contexts, discounts[kinds], context_count)
    backoff = np.divide(left_over, totals, out=np.ones(context_count), where=totals > 0)
    probability = (counts - discounts[kinds]) / totals[contexts]
    return probability.astype(np.float32), backoff.astype(np.float32)
