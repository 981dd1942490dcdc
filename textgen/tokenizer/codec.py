"""The tokenizer. Every token stands for a run of bytes, so decoding is concatenation."""

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sentencepiece
from numpy.typing import NDArray

from textgen.options import Unit
from textgen.tokenizer.words import SPACED_RUN, WORD_OR_MARK

type Tokens = NDArray[np.int32]

BYTES = 256
SPACE_MARK = "\u2581"  # sentencepiece's stand-in for a space


def split_finished(data: bytes) -> tuple[str, bytes]:
    """The whole characters in `data`, and the bytes of one that is still being spelled."""
    text, used = codecs.utf_8_decode(data, "strict", False)
    return text, data[used:]


@dataclass(frozen=True, kw_only=True)
class Tokenizer:
    """Ids 0-255 are bytes, then come the subwords, the words and the `characters`.

    Text is first cut into subwords or words, with bytes for whatever they do not cover. Bytes
    that spell one of `characters` are then joined. So a character model is this with no subwords
    or words, and fine-tuning can add a script by appending to `characters`, or names by
    appending to `words`.
    """

    unit: Unit
    subwords: bytes = b""  # a serialised sentencepiece model
    words: tuple[str, ...] = ()
    characters: str = ""
    # Corpora such as Penn Treebank have a space at both ends of every line.
    padded_lines: bool = False
    # Its corpus had its curly quotes straightened, and so must any text that it is given.
    straight_quotes: bool = False

    @cached_property
    def pieces(self) -> list[bytes]:
        """The bytes that each token stands for."""
        texts = [*self.words, *self.characters]
        if self.subwords:
            learned = self._processor.id_to_piece(list(range(BYTES + 1, len(self._processor))))
            texts[:0] = [piece.replace(SPACE_MARK, " ") for piece in learned]
        return [bytes([byte]) for byte in range(BYTES)] + [text.encode() for text in texts]

    def __len__(self) -> int:
        return len(self.pieces)

    @cached_property
    def newline(self) -> int:
        """The token that ends a line or an item, and so is read before the first of a text."""
        return int(self.encode(" \n" if self.padded_lines else "\n")[-1])

    def as_line_start(self, text: str) -> str:
        """`text` as the corpus would have had it at the start of a line."""
        return " " + text if self.padded_lines and text[:1].strip() else text

    def with_characters(self, characters: Iterable[str]) -> Tokenizer:
        """This tokenizer with a token for each of `characters` that it spells in several bytes."""
        candidates = list(characters)
        spellings = self.encode_each(candidates)
        added = "".join(c for c, ids in zip(candidates, spellings, strict=True) if len(ids) > 1)
        return replace(self, characters=self.characters + added)

    def with_words(self, words: Iterable[str]) -> Tokenizer:
        """This tokenizer with a token for each of `words`, unless it is one of characters."""
        return self if self.unit == "char" else replace(self, words=(*self.words, *words))

    def encode(self, text: str) -> Tokens:
        return self.encode_each([text])[0]

    def encode_each(self, texts: Sequence[str]) -> list[Tokens]:
        """Encode many texts; subwords are cut on all cores."""
        if self.subwords:
            cut = self._cut_subwords(texts)
        elif self.words:
            cut = [self._cut_words(text) for text in texts]
        else:
            cut = [np.frombuffer(text.encode(), np.uint8).astype(np.int32) for text in texts]
        if not self.characters:
            return cut
        return [
            ids if text.isascii() else self._join_characters(ids)
            for text, ids in zip(texts, cut, strict=True)
        ]

    def decode(self, tokens: Iterable[int]) -> str:
        return b"".join(self.pieces[token] for token in tokens).decode(errors="replace")

    def shown(self, token: int) -> str:
        """One token's text, with a lone byte spelled out."""
        return self.pieces[token].decode(errors="backslashreplace")

    def starting_with(self, prefix: bytes) -> list[int]:
        """The tokens whose bytes begin with `prefix`."""
        return [t for t in self._by_first_byte[prefix[0]] if self.pieces[t].startswith(prefix)]

    def ending_with(self, characters: str) -> list[int]:
        endings = tuple(character.encode() for character in characters)
        return [token for token, piece in enumerate(self.pieces) if piece.endswith(endings)]

    @cached_property
    def begins_with_space(self) -> NDArray[np.bool_]:
        """For each token, whether it shows that the word before it has ended."""
        return np.array([piece.decode(errors="ignore")[:1].isspace() for piece in self.pieces])

    @cached_property
    def _by_first_byte(self) -> list[list[int]]:
        index: list[list[int]] = [[] for _ in range(BYTES)]
        for token, piece in enumerate(self.pieces):
            index[piece[0]].append(token)
        return index

    @cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.subwords)

    def _cut_subwords(self, texts: Sequence[str]) -> list[Tokens]:
        split = [self._set_apart.split(text) for text in texts]
        parts = [part for pieces in split for part in pieces[::2]]
        threads = -1 if len(parts) > 1 else 1
        # Its id 0 is the unknown piece, which byte fallback never emits.
        cut = (ids - 1 for ids in self._processor.encode_as_numpy(parts, num_threads=threads))
        results = []
        for pieces in split:
            runs = [next(cut)]
            for apart in pieces[1::2]:
                ids = [self._word_ids[apart]] if apart in self._word_ids else list(apart.encode())
                runs += [np.array(ids, np.int32), next(cut)]
            results.append(np.concatenate(runs) if len(runs) > 1 else runs[0])
        return results

    @cached_property
    def _set_apart(self) -> re.Pattern[str]:
        """What sentencepiece is not given: whole words, and U+2581, which is its space.

        If it has no piece for a space, it would spell that as U+2581, so spaces are set apart too.
        """
        start = r"(?<![\w ])"  # of a line, or after a mark
        words = [start * (word[0] != " ") + re.escape(word) + r"(?!\w)" for word in self.words]
        spaces = [] if b" " in self.pieces[BYTES:] else [" "]
        return re.compile(f"({'|'.join([SPACE_MARK, *words, *spaces])})")

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        first = len(self) - len(self.characters) - len(self.words)
        return {word: first + index for index, word in enumerate(self.words)}

    def _cut_words(self, text: str) -> Tokens:
        known, ids = self._word_ids, []
        for run in SPACED_RUN.findall(text):
            for word in [run] if run in known else WORD_OR_MARK.findall(run):
                if word in known:
                    ids.append(known[word])
                else:
                    ids.extend(word.encode())
        return np.array(ids, np.int32)

    @cached_property
    def _character_table(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """Each character's UTF-8 read as a number, sorted, and the token of each."""
        codes = np.array([int.from_bytes(c.encode(), "little") for c in self.characters])
        order = codes.argsort()
        return codes[order], order + len(self) - len(codes)

    def _join_characters(self, ids: Tokens) -> Tokens:
        starts = np.flatnonzero((ids >= 0xC0) & (ids < BYTES))
        lengths = 2 + (ids[starts] >= 0xE0) + (ids[starts] >= 0xF0)
        places = starts[:, None] + np.arange(4)  # (characters, 4)
        inside = np.arange(4) < lengths[:, None]
        codes = (ids.take(places, mode="clip") * inside) @ 256 ** np.arange(4, dtype=np.int64)
        known_codes, tokens = self._character_table
        found = known_codes.searchsorted(codes).clip(max=len(tokens) - 1)
        known = known_codes[found] == codes
        ids[starts[known]] = tokens[found[known]]
        return np.delete(ids, places[known, 1:][inside[known, 1:]])
