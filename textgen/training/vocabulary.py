"""A run's tokenizer, and how large the corpus is in its tokens."""

from dataclasses import dataclass, replace

import numpy as np

from textgen.corpus.split import Corpus
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.learn import MIN_COUNT, common_characters, learn_tokenizer
from textgen.training.plan import Workload, choose_merges, choose_unit
from textgen.training.request import Request

_MEASURED_BYTES = 100_000
_WORD_SAMPLE_BYTES = 20_000_000
_MIN_SAMPLE_BYTES = 2_000_000
_SAMPLE_BYTES_A_MERGE = 1000
_MIN_SYMBOL_COUNT = 20
# Fewer sightings than this teach a fresh token less than the base knows of its bytes.
_MIN_NEW_CHARACTER_COUNT = 4


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    work: Workload


def choose_vocabulary(request: Request, corpus: Corpus) -> Vocabulary:
    options, size = request.options, corpus.training_bytes
    glimpse = "".join(corpus.texts(_MEASURED_BYTES))
    unit = choose_unit(options, len(glimpse), glimpse.count("\n"), request.mode)
    merges = choose_merges(options, unit, size)
    limit = max(_MIN_SAMPLE_BYTES, _SAMPLE_BYTES_A_MERGE * min(options.vocab or merges, 20_000))
    sample = _sample(request, corpus, _WORD_SAMPLE_BYTES if unit == "word" else limit)
    # In short pairs a word gets a token only if it is a symbol, such as a phoneme or a month.
    is_spelled = request.mode == "pairs" and options.unit is None
    min_count = max(_MIN_SYMBOL_COUNT, sample.count("\n") // 200) if is_spelled else MIN_COUNT
    tokenizer = learn_tokenizer(sample, unit, options.vocab, merges, min_count)
    tokenizer = replace(tokenizer, straight_quotes=request.reading.straight_quotes)
    return _measure(request, corpus, tokenizer)


def adapt_vocabulary(request: Request, corpus: Corpus, base: Tokenizer) -> Vocabulary:
    """The base's tokens, and one more for each common character that it spells in bytes."""
    if request.options.vocab:
        options = replace(request.options, unit=base.unit)
        return choose_vocabulary(replace(request, options=options), corpus)
    sample = _sample(request, corpus, _MIN_SAMPLE_BYTES)
    tokenizer = base.with_characters(common_characters(sample, _MIN_NEW_CHARACTER_COUNT))
    return _measure(request, corpus, tokenizer)


def _sample(request: Request, corpus: Corpus, limit: int) -> str:
    sample = "".join(corpus.texts(limit))
    return sample.replace("\t", "\n") if request.mode == "pairs" else sample


def _measure(request: Request, corpus: Corpus, tokenizer: Tokenizer) -> Vocabulary:
    texts = list(corpus.texts(_MEASURED_BYTES))
    tokens, text = np.concatenate(tokenizer.encode_each(texts)), "".join(texts)
    work = Workload(
        mode=request.mode,
        unit=tokenizer.unit,
        vocab=len(tokenizer),
        bytes=corpus.training_bytes,
        tokens=round(len(tokens) * corpus.training_bytes / len(text.encode())),
        tokens_per_char=len(tokens) / len(text),
        item_tokens=len(tokens) / max(1, text.count("\n")),
    )
    return Vocabulary(tokenizer, work)
