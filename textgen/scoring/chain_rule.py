"""The probability of a text by the chain rule: each token's, given all that came before."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.errors import TextgenError, UsageError
from textgen.generation.options import Breakdown
from textgen.generation.token_healing import read_line_start, split_last_word
from textgen.models.config import Mode
from textgen.models.predictor import Floats, Predictor, Streams, pad, score_in_windows
from textgen.models.seq2seq import input_tokens
from textgen.parallel import map_on_cores
from textgen.scoring.breakdown import NOTHING, Score, by_token, by_word
from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.tokenizer.words import needs_space

# A group is sorted by length, so that a batch has little padding. The first results come soon.
_GROUP_SIZES = 256, 768, 2048
_BATCH_ROWS = 128
_BATCH_TOKENS = 32_768
_PADDING_ROWS = 6  # more padding than would fill so many rows costs more than another batch
_EMPTY = "An empty text has no probability; give some text to score."


class _Text(NamedTuple):
    text: str
    lead: str = ""  # encoded along with the text, but not scored
    source: str = ""  # a pair's input


class _Item(NamedTuple):
    places: list[int]  # among all the texts: one that comes again in its group is read once
    text: _Text
    tokens: Tokens


@dataclass(frozen=True)
class Scorer:
    predictor: Predictor
    tokenizer: Tokenizer
    mode: Mode
    end: bool  # whether the line end after a text is scored too
    by: Breakdown | None = None
    workers: int = 1

    def score(self, texts: Iterable[str], context: str = "") -> Iterator[Score]:
        """Each text's score, in order. A pairs model with no context takes "input<tab>output"."""
        read: Callable[[list[_Item]], Floats]
        if self.mode == "pairs":
            read, prepare = self._read_pairs, partial(self._pair, context)
        else:
            head, tail = split_last_word(self.tokenizer.as_line_start(context))
            streams, last = read_line_start(self.predictor, self.tokenizer, head)
            first = streams.predict(np.array([last], np.int32))[0]
            read, prepare = partial(_read_on, streams, first), partial(self._text, context, tail)
        waiting: dict[int, Score] = {}
        turn = 0
        for batch, rows in map_on_cores(
            lambda batch: (batch, read(batch)), self._batches(texts, prepare), self.workers
        ):
            for item, row in zip(batch, rows.tolist(), strict=True):
                score = self._finish(item, row)
                for place in item.places:
                    waiting[place] = score
            while turn in waiting:
                yield waiting.pop(turn)
                turn += 1

    def score_whole(self, blocks: Iterable[str], context: str = "") -> Score:
        """One long text, a block at a time. To a model of items, it is the sum of its lines."""
        if self.mode != "text":
            return sum(self.score(filter(None, split_lines(blocks)), context), NOTHING)
        streams, last = read_line_start(self.predictor, self.tokenizer, context)
        total = NOTHING
        for block in itertools.chain(cut_blocks(blocks), ["\n"] * self.end):
            tokens = np.concatenate([[last], self.tokenizer.encode(block)], dtype=np.int32)
            log_probs = score_in_windows(streams, tokens[None])[0].tolist()
            total += _score_of(None, log_probs, len(block))
            last = int(tokens[-1])
        if not total.tokens:
            raise UsageError(_EMPTY)
        return total

    def _text(self, context: str, tail: str, text: str) -> _Text:
        if not context:
            return _Text(text, self.tokenizer.as_line_start(text).removesuffix(text))
        is_spelled = self.mode == "lines" and self.tokenizer.unit == "char"
        return _Text(text, tail + " " * (not is_spelled and needs_space(context, text)))

    def _pair(self, context: str, text: str) -> _Text:
        source, _, output = (context, "", text) if context else text.partition("\t")
        if not output:
            raise TextgenError(
                "This model scores an output given its input; put the input in --context, "
                "or before a tab."
            )
        return _Text(output, source=source)

    def _batches(
        self, texts: Iterable[str], prepare: Callable[[str], _Text]
    ) -> Iterator[list[_Item]]:
        remaining = enumerate(texts)
        sizes = itertools.chain(_GROUP_SIZES, itertools.repeat(_GROUP_SIZES[-1]))
        while group := list(itertools.islice(remaining, next(sizes))):
            places: dict[str, list[int]] = {}
            for place, text in group:
                places.setdefault(text, []).append(place)
            if "" in places:
                raise UsageError(_EMPTY)
            prepared = [prepare(text) for text in places]
            encoded = self.tokenizer.encode_each([text.lead + text.text for text in prepared])
            if self.end:
                encoded = [np.append(ids, np.int32(self.tokenizer.newline)) for ids in encoded]
            yield from _by_length(map(_Item, places.values(), prepared, encoded))

    def _read_pairs(self, batch: list[_Item]) -> Floats:
        inputs = [input_tokens(self.tokenizer, item.text.source) for item in batch]
        tokens = np.insert(pad([item.tokens for item in batch]), 0, self.tokenizer.newline, 1)
        return score_in_windows(self.predictor.start(len(batch), inputs), tokens)

    def _finish(self, item: _Item, log_probs: list[float]) -> Score:
        # Tokens within the lead are context. One that reaches into the text belongs to the text.
        (text, lead, _), tokens = item.text, item.tokens
        pieces, first, unscored = self.tokenizer.pieces, 0, len(lead.encode())
        while unscored and unscored >= len(pieces[tokens[first]]):
            unscored -= len(pieces[tokens[first]])
            first += 1
        log_probs = log_probs[first : len(tokens)]
        score = _score_of(text, log_probs, len(text) + self.end)
        if self.by is None:
            return score
        spelled = [pieces[token] for token in tokens[first:]]
        spelled[0] = spelled[0][unscored:]
        parts = by_token(spelled, log_probs)
        if self.by == "token":
            return replace(score, pieces=parts)
        body = len(parts) - self.end
        return replace(score, words=by_word(parts[:body]) + parts[body:])


def _score_of(text: str | None, log_probs: list[float], characters: int) -> Score:
    return Score(text=text, log_prob=sum(log_probs), tokens=len(log_probs), characters=characters)


def _read_on(start: Streams, first: Floats, batch: list[_Item]) -> Floats:
    """All texts begin alike, so `first` has the log-probability of each one's first token."""
    tokens = pad([item.tokens for item in batch])
    rest = score_in_windows(start.select([0] * len(batch)), tokens)
    return np.column_stack([first[tokens[:, 0]], rest])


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
