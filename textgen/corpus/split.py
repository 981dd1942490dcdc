"""A corpus: the sources' text, parted into passages to train on and text to hold out."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from textgen.corpus.overlap import unrepeated
from textgen.corpus.reader import Document, read_documents, read_script
from textgen.corpus.script import Script
from textgen.corpus.spool import Span, Spool
from textgen.errors import TextgenError
from textgen.observer import Observer
from textgen.options import Source, TrainOptions

MIN_CHARACTERS = 50
_PASSAGE_BYTES = 16_000
# Long enough for attention to have something to look back at.
_HELD_OUT_PASSAGE_BYTES = 6000
_MAX_VALID_BYTES = 1_000_000  # of a file given as held-out text
_MAX_SOURCES_APART = 256
_GLIMPSE_PASSAGES = 8
_GLIMPSE_CHARACTERS = 4000  # from all of them together
_SEARCHED_BYTES = 30_000_000  # for repeats; a larger text is not read often enough to be memorised
_FRESH_SHARE = 0.2
_PRIVATE = (
    "This may be a private chat, so the others' words are only context. "
    "To learn them too, add --whole-script."
)
_PUBLISHED = "The other speakers' words are learned too. If they are private, add --own-lines-only."
_LIST_BYTES = 10_000
_LIST_LINE_BYTES = 16  # on average; even verse has longer lines


@dataclass(frozen=True)
class Corpus:
    spool: Spool
    passages: list[Span]  # to train on, in an order that mixes the sources
    held_out: list[str]  # passages, or items, each with its line end
    characters: int  # of all the sources, held-out part included
    fingerprint: str
    is_held_out_seen: bool = False  # it repeats the training text, so its loss means nothing
    # With --speaker, all of the above are the voices' own speeches.
    script: Script | None = None  # what is learned from, which has no held-out speech
    voices: dict[str, int] = field(default_factory=dict)  # who gives each held-out speech

    @property
    def training_bytes(self) -> int:
        return sum(end - start for start, end in self.passages)

    def texts(self, limit: float = math.inf) -> Iterator[str]:
        """Training passages until they come to `limit` bytes: a fair sample of the whole."""
        for start, end in self.passages:
            if limit <= 0:
                return
            yield self.spool.read((start, end))
            limit -= end - start

    def part(self, index: int, parts: int) -> Corpus:
        """The corpus with only one of so many equal parts to train on."""
        return replace(self, passages=self.passages[index % parts :: parts])

    def learned_texts(self, limit: float = math.inf) -> Iterator[str]:
        """Like `texts`, but with the other speakers' lines where those are predicted too."""
        if self.script is None or self.script.is_private:
            yield from self.texts(limit)
            return
        for scene in self.script.scenes:
            if limit > 0:
                yield (text := "".join(line.text + "\n" for line in scene))
                limit -= len(text)

    def glimpse(self, is_items: bool) -> list[str]:
        """A few short passages, which are enough to tell how well a model suits the text."""
        passages = list(islice(self.texts(), _GLIMPSE_PASSAGES))
        size = _GLIMPSE_CHARACTERS // len(passages)
        return [p[: p.find("\n", size) + 1 or None if is_items else size] for p in passages]

    def held_out_sample(self, characters: float) -> list[str]:
        """An even sample of about that size, so that evaluating costs little of a run's time."""
        share = characters / sum(map(len, self.held_out))
        return spread(self.held_out, 1 if share > 0.7 else share)


def load_corpus(
    sources: Sequence[Source], options: TrainOptions, is_items: bool, observer: Observer
) -> Corpus:
    if options.get("speaker"):
        return _load_script(sources, options, observer)
    whole, documents = _read(read_documents(sources, options, observer), observer)
    given = None
    if (valid := options.get("valid")) is not None:
        given, _ = _read(read_documents([valid], options, observer), observer)
    corpus = _split(whole, documents, given, is_items, bool(options.get("pairs")))
    if not is_items and _is_list(corpus):
        observer.remark("This looks like a list. If each line is an item of its own, add --lines.")
    return corpus


def _load_script(sources: Sequence[Source], options: TrainOptions, observer: Observer) -> Corpus:
    script = tested = read_script(sources, options, observer)
    given = None
    if (valid := options.get("valid")) is not None:
        try:
            given = _own_lines(tested := read_script([valid], options, observer))
        except TextgenError as error:
            raise type(error)(f"In --valid: {error}") from None
    corpus = _split(_own_lines(script), [], given, True)
    held_out = {text.removesuffix("\n") for text in corpus.held_out}
    voices = {text + "\n": voice for voice, text in tested.lines() if voice and text in held_out}
    script = script.without(
        () if given or corpus.is_held_out_seen else held_out, options.get("own_lines_only", False)
    )
    script = replace(script, is_private=script.is_private and not options.get("whole_script"))
    if any(not line.voice for line in script.lines()):
        observer.remark(_PRIVATE if script.is_private else _PUBLISHED)
    fingerprint = hashlib.sha256(repr((corpus.fingerprint, script)).encode()).hexdigest()
    return replace(corpus, fingerprint=fingerprint, script=script, voices=voices)


def _own_lines(script: Script) -> Spool:
    spool = Spool()
    spool.append(["".join(line.text + "\n" for line in script.lines() if line.voice)])
    return spool


def _split(
    whole: Spool, documents: list[Span], given: Spool | None, is_items: bool, by_input: bool = False
) -> Corpus:
    """`given` is held-out text, in place of a part of the whole."""
    if whole.characters < MIN_CHARACTERS:
        raise TextgenError(
            f"There are only {whole.characters} characters to learn from; "
            f"training needs at least {MIN_CHARACTERS}, and does better with thousands."
        )
    spool, spans, fingerprint = whole, documents or [(0, whole.size)], whole.fingerprint
    if given is not None:
        held_out = _take_held_out(given, is_items)
        fingerprint += given.fingerprint
    elif is_items:
        spool, held_out = _split_items(whole, by_input)
        spans = [(0, spool.size)]
    else:
        spans, held_out = _split_text(whole, documents)
    passages = [
        passage
        for span in spans
        for passage in spool.passages(span, _PASSAGE_BYTES, whole_lines=is_items)
    ]
    order = np.random.default_rng(0).permutation(len(passages))
    corpus = Corpus(spool, [passages[i] for i in order], held_out, whole.characters, fingerprint)
    fresh = unrepeated(held_out, corpus.texts(_SEARCHED_BYTES), is_items)
    if sum(map(len, fresh)) < _FRESH_SHARE * sum(map(len, held_out)):
        return replace(corpus, is_held_out_seen=True)
    return replace(corpus, held_out=fresh)


def spread[T](things: Sequence[T], share: float) -> list[T]:
    """About that share of `things`, evenly spaced, and at least one."""
    count = min(len(things), max(1, round(len(things) * share)))
    return [things[(2 * i + 1) * len(things) // (2 * count)] for i in range(count)]


def _is_list(corpus: Corpus) -> bool:
    """Distinct lines are counted, since a play repeats its speakers' names and its blank lines."""
    glimpse = "".join(corpus.texts(_LIST_BYTES)).encode()
    return len(glimpse) < _LIST_LINE_BYTES * len(set(glimpse.split(b"\n")))


def _read(files: Iterable[Document], observer: Observer) -> tuple[Spool, list[Span]]:
    spool, documents = Spool(), []
    for document in files:
        start = spool.size
        for block in document.whole_lines():
            spool.append([block])
            observer.progress("Reading", spool.size, None)
        documents.append((start, spool.size))
    observer.progress("Reading", spool.size, spool.size)
    return spool, documents


def _held_out_share(size: int) -> float:
    """A tenth of a small corpus. A large one can be judged as well on less."""
    return min(0.1, max(0.04, 20_000 / size), 250_000 / size)


def _split_text(spool: Spool, documents: list[Span]) -> tuple[list[Span], list[str]]:
    """Hold out evenly spaced passages of every document, in proportion to its size."""
    share = _held_out_share(spool.size)
    if len(documents) > _MAX_SOURCES_APART or spool.size * share < 20 * len(documents):
        documents = [(0, spool.size)]
    kept, held_out = [], []
    for start, end in documents:
        size = (end - start) * share
        count = max(round(size / _HELD_OUT_PASSAGE_BYTES), min(4, int(size // 500)), 1)
        length, place = math.ceil(size / count), start
        for index in range(count):
            middle = start + (2 * index + 1) * (end - start) // (2 * count)
            first = min(end, spool.break_after(middle, length))
            last = min(end, spool.break_after(min(end, first + length), length // 2))
            kept.append((place, first))
            held_out.append(spool.read((first, last)))
            place = last
        kept.append((place, end))
    return kept, [text for text in held_out if text]


def _split_items(spool: Spool, by_input: bool) -> tuple[Spool, list[str]]:
    """Hold items out by a hash, so that equal items, and pairs with equal inputs, stay together."""

    def hashed(item: str) -> int:
        return zlib.crc32((item.partition("\t")[0] if by_input else item).encode())

    hashes = np.fromiter((hashed(item) for items in _items(spool) for item in items), np.uint32)
    distinct, counts = np.unique(hashes, return_counts=True)
    if len(distinct) < 2:
        raise TextgenError("There is only one distinct item; training needs several, one a line.")
    # Whatever is common must be learned, so only rare items are held out.
    usual = max(2, np.median(counts), len(hashes) / 1000)
    rare = distinct[counts <= min(usual, max(1, len(hashes) / 20))]
    if not len(rare):
        return spool, list(dict.fromkeys(item for items in _items(spool) for item in items))
    chosen = set(rare[: 1 + int(len(rare) * _held_out_share(spool.size))].tolist())
    kept, held_out = Spool(), []
    for items in _items(spool):
        kept.append(["".join(item for item in items if hashed(item) not in chosen)])
        held_out += [item for item in items if hashed(item) in chosen]
    return kept, held_out


def _take_held_out(spool: Spool, is_items: bool) -> list[str]:
    spans = [*spool.passages((0, spool.size), _HELD_OUT_PASSAGE_BYTES, whole_lines=is_items)]
    texts = [spool.read(span) for span in spread(spans, _MAX_VALID_BYTES / spool.size)]
    return [item for text in texts for item in _lines(text)] if is_items else texts


def _items(spool: Spool) -> Iterator[list[str]]:
    for span in spool.passages((0, spool.size), 1_000_000, whole_lines=True):
        yield _lines(spool.read(span))


def _lines(text: str) -> list[str]:
    return [line + "\n" for line in text.split("\n")[:-1]]
