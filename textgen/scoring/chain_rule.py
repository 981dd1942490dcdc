"""The probability of a text by the chain rule: each token's, given all that came before."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.errors import TextgenError, UsageError
from textgen.models.modes import Mode
from textgen.models.predictor import Floats, Predictor, Streams, pad, prefill, score_in_parts
from textgen.models.saved import SavedModel
from textgen.models.seq2seq import input_tokens
from textgen.options import Breakdown
from textgen.parallel import map_on_cores
from textgen.scoring.breakdown import by_token, by_word, score_with_word_ends
from textgen.scoring.pipeline import score_tokens
from textgen.scoring.result import NOTHING, Score
from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.tokenizer.words import needs_space, split_last_word

# A group is sorted by length, so that a batch has little padding. The first results come soon.
_GROUP_SIZES = 256, 768, 2048
_BATCH_ROWS = 128
_BATCH_TOKENS = 32_768
_PADDING_ROWS = 6  # more padding than would fill so many rows costs more than another batch
_BLOCK_CHARACTERS = 50_000  # sentencepiece takes fifty times the memory of what it is given
_EMPTY = "An empty text has no probability; give some text to score."


class _Text(NamedTuple):
    text: str
    prefix: str = ""  # encoded along with the text, but not scored
    source: str = ""  # a pair's input


class _Item(NamedTuple):
    given: str
    text: _Text
    tokens: Tokens
    first: int  # the first token that is scored
    overhang: int  # how many of its bytes belong to the prefix


@dataclass(frozen=True)
class Scorer:
    predictor: Predictor
    tokenizer: Tokenizer
    mode: Mode
    end: bool  # whether the line end after a text is scored too
    by: Breakdown | None = None
    context: str = ""

    def score(self, texts: Iterable[str]) -> Iterator[Score]:
        """Each text's score, in order. One that comes again in its group is read once."""
        read, remaining = self._reader(), iter(texts)

        def score_batch(batch: list[_Item]) -> list[tuple[str, Score]]:
            rows = zip(batch, read(batch), strict=True)
            return [(item.given, self._finish(item, log_probs)) for item, log_probs in rows]

        sizes = itertools.chain(_GROUP_SIZES, itertools.repeat(_GROUP_SIZES[-1]))
        while group := list(itertools.islice(remaining, next(sizes))):
            # The longest go first, so that no core is left waiting at the end.
            batches = list(_by_length(self._encode(list(dict.fromkeys(group)))))[::-1]
            scored = map_on_cores(score_batch, batches, self.predictor.workers)
            yield from map(dict(itertools.chain(*scored)).__getitem__, group)

    def score_whole(self, blocks: Iterable[str]) -> Score:
        """One long text, a block at a time. To a model of items, it is the sum of its lines."""
        if self.mode.is_items:
            return sum(self.score(filter(None, map(self.trim, split_lines(blocks)))), NOTHING)
        (streams, last), total = self._after_context(), NOTHING
        for block in cut_blocks(blocks, _BLOCK_CHARACTERS):
            prefix = "" if total.characters else self._prepare(block).prefix
            tokens = np.insert(self.tokenizer.encode(prefix + block), 0, last)
            first, _ = self._start_of_text(tokens[1:], prefix)
            total += _score_of(None, score_tokens(streams, tokens[None])[0, first:], len(block))
            last = int(tokens[-1])
        if not total.tokens:
            raise UsageError(_EMPTY)
        if self.end:
            ending = np.array([[last, self.tokenizer.newline]], np.int32)
            total += _score_of(None, score_in_parts(streams, ending)[0], 1)
        return total

    def trim(self, text: str) -> str:
        """Items were trimmed when the model learned them."""
        if not self.mode.is_items:
            return text
        return text.rstrip() if self.context else text.strip()

    def _after_context(self) -> tuple[Streams, int]:
        """The context's last word is left unread, since a token may span it and the text."""
        front, _ = split_last_word(self.tokenizer.as_line_start(self.context))
        streams, (last,) = prefill(self.predictor, self.tokenizer, [front])
        return streams, last

    def _prepare(self, text: str) -> _Text:
        """How a text is joined to its context, for every way of scoring it."""
        if not self.context:
            return _Text(text, self.tokenizer.as_line_start(text[:1])[:-1])
        _, tail = split_last_word(self.tokenizer.as_line_start(self.context))
        is_spelled = self.mode.is_items and self.tokenizer.unit == "char"
        return _Text(text, tail + " " * (not is_spelled and needs_space(self.context, text)))

    def _reader(self) -> Callable[[list[_Item]], Floats]:
        """A function that gives the log-probability of each token of a batch."""
        streams, last = self._after_context()
        if self.by == "word":
            return lambda batch: self._read(streams.select([0] * len(batch)), last, batch)
        first = streams.predict(np.array([last], np.int32))[0]  # all texts begin alike

        def read(batch: list[_Item]) -> Floats:
            tokens = pad([item.tokens for item in batch])
            rest = score_tokens(streams.select([0] * len(batch)), tokens)
            return np.column_stack([first[tokens[:, 0]], rest])

        return read

    def _read(self, streams: Streams, last: int, batch: list[_Item]) -> Floats:
        tokens = np.insert(pad([item.tokens for item in batch]), 0, last, 1)
        if self.by == "word":
            return score_with_word_ends(streams, tokens, self.tokenizer, [i.first for i in batch])
        return score_in_parts(streams, tokens)

    def _encode(self, texts: list[str]) -> Iterator[_Item]:
        if "" in texts:
            raise UsageError(_EMPTY)
        prepared = [self._prepare(text) for text in texts]
        short = [p.prefix + p.text if len(p.text) <= _BLOCK_CHARACTERS else "" for p in prepared]
        for given, text, ids in zip(
            texts, prepared, self.tokenizer.encode_each(short), strict=True
        ):
            tokens = ids if len(ids) else self._encode_long(text)
            if self.end:
                tokens = np.append(tokens, np.int32(self.tokenizer.newline))
            yield _Item(given, text, tokens, *self._start_of_text(tokens, text.prefix))

    def _encode_long(self, text: _Text) -> Tokens:
        blocks = cut_blocks([text.text], _BLOCK_CHARACTERS)
        blocks = itertools.chain([text.prefix + next(blocks)], blocks)
        return np.concatenate([self.tokenizer.encode(block) for block in blocks])

    def _start_of_text(self, tokens: Tokens, prefix: str) -> tuple[int, int]:
        """Tokens within the prefix are context. One that reaches into the text belongs to it."""
        pieces, first, overhang = self.tokenizer.pieces, 0, len(prefix.encode())
        while overhang and overhang >= len(pieces[tokens[first]]):
            overhang -= len(pieces[tokens[first]])
            first += 1
        return first, overhang

    def _finish(self, item: _Item, log_probs: Floats) -> Score:
        text, log_probs = item.text.text, log_probs[item.first : len(item.tokens)]
        score = _score_of(text, log_probs, len(text) + self.end)
        if self.by is None:
            return score
        spelled = [self.tokenizer.pieces[token] for token in item.tokens[item.first :]]
        spelled[0] = spelled[0][item.overhang :]
        parts = by_token(spelled, log_probs.tolist())
        if self.by == "token":
            return replace(score, pieces=parts)
        body = len(parts) - self.end
        return replace(score, words=by_word(parts[:body]) + parts[body:])


class PairScorer(Scorer):
    """Scores an output given its input, which is the context or else stands before a tab."""

    def _reader(self) -> Callable[[list[_Item]], Floats]:
        def read(batch: list[_Item]) -> Floats:
            inputs = [input_tokens(self.tokenizer, item.text.source) for item in batch]
            streams = self.predictor.start(len(batch), inputs)
            return self._read(streams, self.tokenizer.newline, batch)

        return read

    def _prepare(self, text: str) -> _Text:
        source, _, output = (self.context, "", text) if self.context else text.partition("\t")
        if not output:
            raise TextgenError(
                "This model scores an output given its input; put the input in --context, "
                "or before a tab."
            )
        return _Text(output, source=source)


def scorer_class(mode: Mode) -> type[Scorer]:
    return PairScorer if mode.has_encoder else Scorer


def bits_per_char(model: SavedModel, texts: list[str], mode: Mode) -> float:
    """The loss on passages or items, each of which brings its own line end."""
    scorer = scorer_class(mode)(model.predictor(), model.tokenizer, mode, end=mode.is_items)
    return scorer.score_whole(texts).bits_per_char


def _score_of(text: str | None, log_probs: Floats, characters: int) -> Score:
    total = float(np.add.reduce(log_probs, dtype=np.float64))
    return Score(text=text, log_prob=total, tokens=len(log_probs), characters=characters)


def _by_length(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """Batches of like length."""
    batch: list[_Item] = []
    tokens = 0
    for item in sorted(items, key=lambda item: len(item.tokens)):
        rows, length = len(batch), len(item.tokens)
        is_full = rows == _BATCH_ROWS or (rows + 1) * length > _BATCH_TOKENS
        if batch and (is_full or rows * length - tokens > _PADDING_ROWS * length):
            yield batch
            batch, tokens = [], 0
        batch.append(item)
        tokens += length
    yield batch
