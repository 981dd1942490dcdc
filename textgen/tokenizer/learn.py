"""Choosing a vocabulary from a sample of the training text."""

import io
import re
from collections import Counter
from dataclasses import replace

import sentencepiece

from textgen.options import Unit
from textgen.tokenizer.codec import BYTES, SPACE_MARK, Tokenizer
from textgen.tokenizer.words import SPACED_RUN, WORD_OR_MARK

# A token seen once teaches nothing, and leaving those out shows the model how to spell in bytes.
MIN_COUNT = 2
# sentencepiece skips sentences of more than 4,192 bytes.
_SENTENCE_CHARACTERS = 1000
_RESERVED = "\0\u2585" + SPACE_MARK  # by sentencepiece, which skips any line with U+2585
_CLINGING = re.compile(r"\w[,;?!]\s|\w\.\n")


def learn_tokenizer(
    sample: str, unit: Unit, size: int | None, merges: int = 0, min_word_count: int = MIN_COUNT
) -> Tokenizer:
    """A tokenizer of at most `size` tokens, or else of the alphabet and `merges` more."""
    room = None if size is None else size - BYTES
    is_padded = sample.count(" \n ") > 0.9 * sample.count("\n") > 0
    tokenizer = Tokenizer(unit=unit, padded_lines=is_padded)
    if unit == "word":
        common = _learn_words(sample, min_word_count)[: merges if room is None else room]
        characters = "".join(word for word in common if len(word) == 1)
        return replace(
            tokenizer, words=tuple(w for w in common if len(w) > 1), characters=characters
        )
    alphabet = common_characters(sample)
    if unit == "subword" and (subwords := _learn_subwords(sample, alphabet, room, merges)):
        return replace(tokenizer, subwords=subwords)
    return replace(tokenizer, characters="".join([c for c in alphabet if c > "\x7f"][:room]))


def common_characters(sample: str, min_count: int = MIN_COUNT) -> list[str]:
    """The characters worth a token, commonest first."""
    return [char for char, count in Counter(sample).most_common() if count >= min_count]


def _learn_subwords(sample: str, alphabet: list[str], room: int | None, merges: int) -> bytes:
    """A byte-pair model, or nothing if the sample has no character to build on."""
    # Line ends stay tokens of their own, so a sentence scores the same whatever follows it.
    kept = [char for char in alphabet if char != "\n" and char not in _RESERVED][:room]
    # sentencepiece gives every character that it sees a piece, so it must not see the rest.
    visible = sample.translate(dict.fromkeys(map(ord, set(sample) - set(kept)), "\n"))
    sentences = [
        line[start : start + _SENTENCE_CHARACTERS]
        for line in visible.split("\n")
        for start in range(0, len(line), _SENTENCE_CHARACTERS)
    ]
    if not visible.strip():
        return b""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        model_type="bpe",
        vocab_size=1 + BYTES + (len(kept) + merges if room is None else room),
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        bos_id=-1,
        eos_id=-1,
        # These keep the text exactly as it is.
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=False,
        allow_whitespace_only_pieces=True,
        # A literal "<unk>" in the text must not pass for the unknown piece.
        unk_piece="<\n>",
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def _learn_words(sample: str, min_count: int) -> list[str]:
    """The words and characters worth a token, commonest first."""
    runs = Counter(SPACED_RUN.findall(sample))
    words: Counter[str] = Counter()
    for run, count in runs.items():
        for word in WORD_OR_MARK.findall(run):
            words[word] += count
    # Where no punctuation clings to a word, and cutting at the rest gains little, the text is
    # already cut into words such as "n't" and "u.s.", and they are kept.
    is_cut = len(_CLINGING.findall(sample)) < runs.total() / 1000
    counts = runs if is_cut and 0.9 < len(words) / len(runs) < 1.1 else words
    # Characters compete for places too: unknown words are spelled with them.
    counts.update({char: n for char, n in Counter(sample).items() if char not in counts})
    return [
        word
        for word, count in counts.most_common()
        if count >= (min_count if len(word) > 1 else MIN_COUNT) and len(word.encode()) > 1
    ]
