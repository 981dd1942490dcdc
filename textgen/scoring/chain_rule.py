"""The probability of a text by the chain rule: each token's, given all that came before."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.errors import TextgenError, UsageError
from textgen.models.modes import Mode
from textgen.models.predictor import Floats, Predictor, pad, prefill, score_in_parts
from textgen.models.saved import SavedModel
from textgen.models.seq2seq import input_tokens
from textgen.options import Breakdown
from textgen.parallel import map_on_cores
from textgen.scoring.breakdown import by_token, by_word
from textgen.scoring.result import NOTHING, Score
from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.tokenizer.words import needs_space, split_last_word

# A group is sorted by length, so that a batch has little padding. The first results come soon.
_GROUP_SIZES = 256, 768, 2048
_BATCH_ROWS = 128
_BATCH_TOKENS = 32_768
_PADDING_ROWS = 6  # more padding than would fill so many rows costs more than another batch
_EMPTY = "An empty text has no probability; give some text to score."


class _Text(NamedTuple):
    text: str
    prefix: str = ""  # encoded along with the text, but not scored
    source: str = ""  # a pair's input


class _Item(NamedTuple):
    given: str
    text: _Text
    tokens: Tokens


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
            rows = zip(batch, read(batch).tolist(), strict=True)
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
            return sum(self.score(filter(None, map(str.strip, split_lines(blocks)))), NOTHING)
        streams, last = prefill(self.predictor, self.tokenizer, self.context)
        total = NOTHING
        for block in itertools.chain(cut_blocks(blocks), ["\n"] * self.end):
            tokens = np.concatenate([[last], self.tokenizer.encode(block)], dtype=np.int32)
            log_probs = score_in_parts(streams, tokens[None])[0].tolist()
            total += _score_of(None, log_probs, len(block))
            last = int(tokens[-1])
        if not total.tokens:
            raise UsageError(_EMPTY)
        return total

    def _reader(self) -> Callable[[list[_Item]], Floats]:
        """A function that gives the log-probability of each token of a batch."""
        front, _ = split_last_word(self.tokenizer.as_line_start(self.context))
        streams, last = prefill(self.predictor, self.tokenizer, front)
        first = streams.predict(np.array([last], np.int32))[0]  # all texts begin alike

        def read(batch: list[_Item]) -> Floats:
            tokens = pad([item.tokens for item in batch])
            rest = score_in_parts(streams.select([0] * len(batch)), tokens)
            return np.column_stack([first[tokens[:, 0]], rest])

        return read

    def _prepare(self, text: str) -> _Text:
        if not self.context:
            return _Text(text, self.tokenizer.as_line_start(text).removesuffix(text))
        _, tail = split_last_word(self.tokenizer.as_line_start(self.context))
        is_spelled = self.mode.is_items and self.tokenizer.unit == "char"
        return _Text(text, tail + " " * (not is_spelled and needs_space(self.context, text)))

    def _encode(self, texts: list[str]) -> Iterator[_Item]:
        if "" in texts:
            raise UsageError(_EMPTY)
        prepared = [self._prepare(text) for text in texts]
        encoded = self.tokenizer.encode_each([text.prefix + text.text for text in prepared])
        if self.end:
            encoded = [np.append(ids, np.int32(self.tokenizer.newline)) for ids in encoded]
        return map(_Item, texts, prepared, encoded)

    def _finish(self, item: _Item, log_probs: list[float]) -> Score:
        # Tokens within the prefix are context. One that reaches into the text belongs to the text.
        (text, prefix, _), tokens = item.text, item.tokens
        pieces, first, unscored = self.tokenizer.pieces, 0, len(prefix.encode())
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


class PairScorer(Scorer):
    """Scores an output given its input, which is the context or else stands before a tab."""

    def _reader(self) -> Callable[[list[_Item]], Floats]:
        def read(batch: list[_Item]) -> Floats:
            inputs = [input_tokens(self.tokenizer, item.text.source) for item in batch]
            tokens = np.insert(pad([item.tokens for item in batch]), 0, self.tokenizer.newline, 1)
            return score_in_parts(self.predictor.start(len(batch), inputs), tokens)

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


def _score_of(text: str | None, log_probs: list[float], characters: int) -> Score:
    return Score(text=text, log_prob=sum(log_probs), tokens=len(log_probs), characters=characters)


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
