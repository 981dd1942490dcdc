"""A script as a dataset: short exchanges to learn the show from, then the voices' own speeches."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from textgen.corpus.script import Script
from textgen.models.modes import Lines
from textgen.observer import Observer
from textgen.tokenizer.codec import Tokenizer
from textgen.training.dataset import Dataset, encode_dataset

_NEW_WORD_COUNT = 12  # sightings, for a token of its own
_MAX_NEW_WORDS = 100
_SPACED_WORD = re.compile(r"(?m)(?: |^)[^\W\d_]{3,}(?!\w)")


def encode_script(script: Script, tokenizer: Tokenizer, observer: Observer) -> Dataset:
    """Each speech of a voice is an item with the line before it. The other lines go in twos.

    In a private chat the others' lines are only read, so those that no voice answers are left out.
    """
    texts = ("".join(line.text + "\n" for line in scene) for scene in script.scenes)
    lines = encode_dataset(texts, tokenizer, Lines(), observer)
    voices = np.array([line.voice for line in script.lines()])
    follows = np.array([n > 0 for scene in script.scenes for n in range(len(scene))])
    is_own = voices > 0
    is_last = is_own.copy()  # of an item
    for n in reversed(range(len(voices))) if not script.is_private else ():
        is_last[n] |= n + 1 == len(voices) or not (is_last[n + 1] and follows[n + 1])
    last = np.flatnonzero(is_last)
    # The voice at a place is that of the token which is predicted there.
    by_place = np.append(np.repeat(voices, lines.ends - lines.starts), 0)
    learned = lines.tokens[1:][by_place[:-1] > 0] if script.is_private else lines.tokens[1:]
    own = np.flatnonzero(is_own)
    # The run ends on the voices' speeches: every other one alone, as a sample begins.
    closing = Dataset(
        tokens=lines.tokens,
        counts=np.bincount(learned, minlength=len(tokenizer)),
        starts=lines.starts[own - follows[own] * (np.arange(len(own)) % 2)],
        ends=lines.ends[own],
        voices=by_place,
        predicts_others=not script.is_private,
    )
    return replace(
        closing,
        starts=lines.starts[last - follows[last]],
        ends=lines.ends[last],
        closing=closing,
    )


def frequent_names(text: str, tokenizer: Tokenizer) -> list[str]:
    """The words that `text` uses often and the tokenizer spells, each with any space before it."""
    counts = Counter(_SPACED_WORD.findall(text))
    words = [word for word, count in counts.most_common() if count >= _NEW_WORD_COUNT]
    spellings = zip(words, tokenizer.encode_each(words), strict=True)
    return [word for word, tokens in spellings if len(tokens) > 1][:_MAX_NEW_WORDS]
