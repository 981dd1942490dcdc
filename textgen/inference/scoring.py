"""The probability of a text by the chain rule: each token's, given all that came before."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.errors import TextgenError, UsageError
from textgen.inference.cores import map_on_cores
from textgen.inference.options import Breakdown
from textgen.inference.predictor import Floats, Predictor, Streams, pad, score_in_windows
from textgen.inference.predictors import predictor_for
from textgen.inference.prompt import encode_input, read_line_start, split_last_word
from textgen.inference.scores import NOTHING, Score, by_token, by_word
from textgen.model.saved import SavedModel
from textgen.model.settings import Mode
from textgen.tokenizer.codec import Tokenizer, Tokens
from textgen.tokenizer.words import needs_space

# A group is sorted by length, so that a batch has little padding. The first results come soon.
_GROUP_SIZES = 256, 768, 2048
_BATCH_ROWS = 128
_EMPTY = "An empty text has no probability; give some text to score."
_BATCH_TOKENS = 32_768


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
        remaining = iter(texts)
        if self.mode == "pairs":
            tail, start = context, None
        else:
            head, tail = split_last_word(self.tokenizer.as_line_start(context))
            start = read_line_start(self.predictor, self.tokenizer, head)
        sizes = itertools.chain(_GROUP_SIZES, itertools.repeat(_GROUP_SIZES[-1]))
        while group := list(itertools.islice(remaining, next(sizes))):
            if "" in group:
                raise UsageError(_EMPTY)
            if start is None:
                yield from self._score_pairs(group, context)
            else:
                leads = [self._lead(context, tail, text) for text in group]
                yield from self._score_group(group, leads, *start)

    def score_whole(self, blocks: Iterable[str], context: str = "") -> Score:
        """One long text, a block at a time. To a model of items, it is the sum of its lines."""
        if self.mode != "text":
            return sum(self.score(filter(None, split_lines(blocks)), context), NOTHING)
        streams, last = read_line_start(self.predictor, self.tokenizer, context)
        total = NOTHING
        for block in itertools.chain(cut_blocks(blocks), ["\n"] * self.end):
            tokens = np.concatenate([[last], self.tokenizer.encode(block)], dtype=np.int32)
            log_probs = score_in_windows(streams, tokens[None])[0]
            total += _score_of(None, log_probs, len(block))
            last = int(tokens[-1])
        if not total.tokens:
            raise UsageError(_EMPTY)
        return total

    def _lead(self, context: str, tail: str, text: str) -> str:
        """What is encoded along with `text` but not scored."""
        if not context:
            return self.tokenizer.as_line_start(text).removesuffix(text)
        is_spelled = self.mode == "lines" and self.tokenizer.unit == "char"
        return tail + " " * (not is_spelled and needs_space(context, text))

    def _score_pairs(self, texts: list[str], context: str) -> list[Score]:
        pairs = [(context, "", text) if context else text.partition("\t") for text in texts]
        if not all(output for _, _, output in pairs):
            raise TextgenError(
                "This model scores an output given its input; put the input in --context, "
                "or before a tab."
            )
        inputs = [encode_input(self.tokenizer, source) for source, _, _ in pairs]
        outputs = [output for _, _, output in pairs]
        return self._score_group(outputs, [""] * len(texts), None, self.tokenizer.newline, inputs)

    def _score_group(
        self,
        texts: list[str],
        leads: list[str],
        start: Streams | None,
        last: int,
        inputs: Sequence[Tokens] = (),
    ) -> list[Score]:
        encoded = self.tokenizer.encode_each([a + b for a, b in zip(leads, texts, strict=True)])
        end = [self.tokenizer.newline] * self.end
        sequences = [np.array([last, *tokens.tolist(), *end], np.int32) for tokens in encoded]

        def score_batch(batch: list[int]) -> Floats:
            if start is None:
                streams = self.predictor.start(len(batch), [inputs[i] for i in batch])
            else:
                streams = start.select([0] * len(batch))
            return score_in_windows(streams, pad([sequences[i] for i in batch]))

        scores, batches = {}, list(_batches(sequences))
        for batch, log_probs in zip(
            batches, map_on_cores(score_batch, batches, self.workers), strict=True
        ):
            for i, row in zip(batch, log_probs, strict=True):
                scores[i] = self._finish(texts[i], leads[i], sequences[i][1:], row)
        return [scores[i] for i in range(len(texts))]

    def _finish(self, text: str, lead: str, tokens: Tokens, log_probs: Floats) -> Score:
        # Tokens within the lead are context. One that reaches into the text belongs to the text.
        pieces, first, unscored = self.tokenizer.pieces, 0, len(lead.encode())
        while unscored >= len(pieces[tokens[first]]):
            unscored -= len(pieces[tokens[first]])
            first += 1
        log_probs = log_probs[first : len(tokens)]
        score = _score_of(text, log_probs, len(text) + self.end)
        if self.by is None:
            return score
        spelled = [pieces[token] for token in tokens[first:]]
        spelled[0] = spelled[0][unscored:]
        parts = by_token(spelled, log_probs.tolist())
        if self.by == "token":
            return replace(score, pieces=parts)
        body = len(parts) - self.end
        return replace(score, words=by_word(parts[:body]) + parts[body:])


def held_out_bits(model: SavedModel, texts: list[str], mode: Mode) -> float:
    """Bits per character on passages or items, each of which brings its own line end."""
    scorer = Scorer(predictor_for(model), model.tokenizer, mode, end=mode != "text")
    return scorer.score_whole(texts).bits_per_char


def _score_of(text: str | None, log_probs: Floats, characters: int) -> Score:
    log_prob = float(log_probs.sum(dtype=np.float64))
    return Score(text=text, log_prob=log_prob, tokens=len(log_probs), characters=characters)


def _batches(sequences: list[Tokens]) -> Iterator[list[int]]:
    """Indices of sequences of like length."""
    order = sorted(range(len(sequences)), key=lambda i: len(sequences[i]))
    batch: list[int] = []
    for index in order:
        padded = (len(batch) + 1) * len(sequences[index])
        if batch and (len(batch) == _BATCH_ROWS or padded > _BATCH_TOKENS):
            yield batch
            batch = []
        batch.append(index)
    yield batch
