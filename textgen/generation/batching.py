"""Around the decoding loop: many samples at once, and their text handed out as it comes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from textgen.errors import TextgenError
from textgen.generation.avoid import Avoided, item_key
from textgen.generation.completion import Completion
from textgen.parallel import map_on_cores

BATCH = 128
# More samples than this, unless they are long, are written on all cores and shown when whole.
_STREAMED = 48
_LONGEST_UNSTREAMED = 5000
_STEPS_A_CHUNK = 16
_TRIES_FOR_A_NEW_ITEM = 1000


class Chunk(NamedTuple):
    """More text of a sample. One sample's chunks all come before the next one's."""

    prompt: str
    text: str
    is_last: bool


# Writes a sample for each of these prompts, with these random numbers.
type WriteBatch = Callable[[list[str], np.random.Generator], Iterator[Chunk]]


def as_chunks(completions: list[Completion], steps: Iterator[None]) -> Iterator[Chunk]:
    """The text of each completion in turn, while `steps` adds to them all."""
    for completion in completions:
        while not completion.done:
            for _ in islice(steps, _STEPS_A_CHUNK):
                if completion.done:
                    break
            if text := completion.take():
                yield Chunk(completion.prompt, text, False)
        yield Chunk(completion.prompt, completion.take(), True)


def whole_samples(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """One chunk for each sample."""
    texts = []
    for chunk in chunks:
        texts.append(chunk.text)
        if chunk.is_last:
            yield chunk._replace(text="".join(texts))
            texts = []


def _in_parallel(batches: Iterator[Iterator[Chunk]], workers: int) -> Iterator[Chunk]:
    """Each batch needs its own random numbers, or the text would depend on the cores."""
    rounds = chain([workers], repeat(4 * workers))  # a small one first, to show something soon
    while jobs := list(islice(batches, next(rounds))):
        for samples in map_on_cores(lambda job: list(whole_samples(job)), jobs, workers):
            yield from samples


def in_batches(
    write: WriteBatch,
    prompts: Iterable[str],
    count: int,
    length: int,
    workers: int,
    random: np.random.Generator,
) -> Iterator[Chunk]:
    """`count` samples of each prompt, of at most `length` characters."""
    wanted = chain.from_iterable(repeat(prompt, count) for prompt in prompts)
    first = list(islice(wanted, 2 * BATCH))
    is_few = len(first) <= _STREAMED
    size = len(first) if is_few else -(-len(first) // 2)  # half each for two cores
    every = chain(first, wanted)
    batches = iter(lambda: list(islice(every, size)), [])
    if is_few or length > _LONGEST_UNSTREAMED:
        for batch in batches:
            yield from write(batch, random)
    else:
        yield from _in_parallel((write(batch, random.spawn(1)[0]) for batch in batches), workers)


def new_items(
    write: WriteBatch,
    prompts: Iterable[str],
    count: int,
    avoided: Avoided,
    random: np.random.Generator,
) -> Iterator[Chunk]:
    """For each prompt, `count` different items, none of which is among those avoided."""
    for prompt in prompts:
        yield from _new_items(write, prompt, count, avoided, random)


def _new_items(
    write: WriteBatch, prompt: str, count: int, avoided: Avoided, random: np.random.Generator
) -> Iterator[Chunk]:
    found: set[str] = set()
    tries = 0
    while tries < _TRIES_FOR_A_NEW_ITEM:
        size = min(BATCH, count - len(found) + tries)
        for sample in whole_samples(write([prompt] * size, random)):
            tries, item = tries + 1, sample.prompt + sample.text
            if not avoided.has_item(item) and item_key(item) not in found:
                found.add(item_key(item))
                tries = 0
                yield sample
                if len(found) == count:
                    return
    raise TextgenError(
        f"Found only {len(found)} of {count} new items: the last {tries:,} tries were all "
        "copies. Raise --temp, or train on more text."
    )
