"""A run's tokenizer, and how large the corpus is in its tokens."""

import math
from dataclasses import replace

from textgen.corpus.split import Corpus
from textgen.models.modes import Mode, mode_of
from textgen.options import TrainOptions
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.learn import MIN_COUNT, learn_tokenizer
from textgen.tokenizer.lexicon import Lexicon, count_words, make_lexicon
from textgen.training.plan import SPEECH_TOKENS, Workload, given_seconds

SAMPLE_BYTES = 2_000_000  # at least, to learn tokens from
_SAMPLE_BYTES_A_MERGE = 1000
_BYTES_A_SUBWORD = 20  # at least, or a tiny text would get a token for each of its words
_MEASURED_BYTES = 100_000
_MAX_WORDS = 20_000
_MIN_SYMBOL_COUNT = 20
_NAME_WORDS = 3  # items of fewer words than this, on average, are names


def choose_tokenizer(corpus: Corpus, options: TrainOptions) -> Tokenizer:
    mode, glimpse = mode_of(options), "".join(corpus.texts(_MEASURED_BYTES))
    unit = options.get("unit") or mode.default_unit(len(glimpse) / max(1, glimpse.count("\n")))
    # Learn no more subwords than the run will meet often enough.
    reached = min(corpus.training_bytes, 250_000 * (given_seconds(options) or math.inf))
    subwords = max(32, min(8000, 4400 * (reached / 1e6) ** 0.3, reached / _BYTES_A_SUBWORD))
    merges = _MAX_WORDS if unit == "word" else int(subwords)
    wanted = merges if unit == "word" else min(options.get("vocab") or merges, _MAX_WORDS)
    sample = mode.as_lines(
        "".join(corpus.learned_texts(max(SAMPLE_BYTES, _SAMPLE_BYTES_A_MERGE * wanted)))
    )
    # Words that nobody asked for are those of short pairs: symbols, such as phonemes or months.
    symbol_count = max(_MIN_SYMBOL_COUNT, sample.count("\n") // 200)
    min_count = MIN_COUNT if options.get("unit") else symbol_count
    tokenizer = learn_tokenizer(sample, unit, options.get("vocab"), merges, min_count)
    return replace(tokenizer, straight_quotes=options.get("straight_quotes", False))


def measure(corpus: Corpus, tokenizer: Tokenizer, mode: Mode) -> Workload:
    texts = list(corpus.texts(_MEASURED_BYTES))
    text, tokens = "".join(texts), sum(map(len, tokenizer.encode_each(texts)))
    predicted = [mode.predicted(passage) for passage in texts]
    predicted_tokens = sum(map(len, tokenizer.encode_each(predicted)))
    work = Workload(
        mode=mode,
        unit=tokenizer.unit,
        vocab=len(tokenizer),
        bytes=corpus.training_bytes,
        tokens=round(tokens * corpus.training_bytes / len(text.encode())),
        tokens_per_char=tokens / len(text),
        predicted_tokens_per_char=predicted_tokens / sum(map(len, predicted)),
        item_tokens=tokens / max(1, text.count("\n")),
    )
    if corpus.script is None:
        return work
    characters = sum(len(line.text) + 1 for line in corpus.script.lines())
    return replace(
        work,
        # In a private chat, about one line of another's is read for each that is predicted.
        tokens=round(
            min(
                characters * work.tokens_per_char,
                2 * work.tokens if corpus.script.is_private else math.inf,
            )
        ),
        item_tokens=SPEECH_TOKENS,
        voices=len(corpus.script.speakers),
        own_tokens=work.tokens,
    )


def choose_lexicon(corpus: Corpus, mode: Mode) -> Lexicon | None:
    """The words that a model may write. One of names or of pairs is meant to invent."""
    glimpse = "".join(corpus.texts(_MEASURED_BYTES))
    are_names = mode.is_items and len(glimpse.split()) < _NAME_WORDS * glimpse.count("\n")
    if mode.has_encoder or (are_names and not corpus.script):
        return None
    return make_lexicon(count_words(corpus.learned_texts()))
