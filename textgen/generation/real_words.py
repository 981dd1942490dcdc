"""Writing only real words, and none that is banned, by backtracking.

A hashed lexicon cannot say which beginnings lead to a word. So a word is checked once it has ended,
and if it fails, the text and the model go back to where it began and draw again. Every real word
keeps its chance, however rare it is.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from textgen.errors import TextgenError
from textgen.generation.completion import Completion
from textgen.generation.filters import LogitsProcessor, Sampler
from textgen.generation.token_healing import Start
from textgen.models.predictor import Floats, Streams
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.lexicon import Lexicon, fold, has_word
from textgen.tokenizer.words import SPELLED_WORD, UNSPACED, split_open_word

_MAX_TRIES = 140  # at one word; fewer than the bytes that can begin a character
_TRIES_AFTER_HEALING = 16
_MAX_CANDIDATES = 12
_NUMERAL = re.compile(r"\d+(?:['’]?s|st|nd|rd|th|[ap]m)")  # 1st, 10am, 1960s


class WordCheck:
    def __init__(self, lexicon: Lexicon | None, banned: Sequence[str], given: str) -> None:
        """The words of the text `given` count as real too."""
        self._lexicon, self._given = lexicon, set(map(fold, SPELLED_WORD.findall(given)))
        self._banned = re.compile("|".join(map(_whole, banned))) if banned else None
        self._reach = max(map(len, banned), default=0)
        self._are_real = lru_cache(100_000)(self._look_up)

    def accepts(self, completion: Completion, added: str) -> bool:
        """Whether the words that `added` has ended may stand. This moves `completion.word` on."""
        ended, completion.word = split_open_word(completion.word + added)
        if completion.done:
            ended, completion.word = ended + completion.word, ""
        if not self._are_real(ended, completion.prompt):
            return False
        if not (self._banned and ended):
            return True
        recent = completion.prompt[-self._reach :] + completion.text[-self._reach - 200 :]
        recent = fold(recent.removesuffix(completion.word))
        unchecked = len(recent) - len(ended)
        # A banned word that stands whole in the prompt is the user's own.
        own = len(recent) - len(completion.text) + len(completion.word)
        return all(match.end() <= max(unchecked, own) for match in self._banned.finditer(recent))

    def _look_up(self, text: str, prompt: str) -> bool:
        return self._lexicon is None or all(
            has_word(self._lexicon, word)
            or _NUMERAL.fullmatch(word)
            or not any(map(str.isalpha, word))
            or fold(word) in self._given
            or fold(word) in map(fold, SPELLED_WORD.findall(prompt))
            for word in SPELLED_WORD.findall(text)
        )


class Backtracking:
    """Appends tokens to the completions of one batch, and takes back each word that fails."""

    def __init__(
        self,
        check: WordCheck,
        streams: Streams,
        starts: Sequence[Start],
        sampler: Sampler,
        random: np.random.Generator,
    ) -> None:
        self._check, self._starts, self._sampler, self._random = check, starts, sampler, random
        self._beginning = streams.snapshot()

    def append(
        self,
        completion: Completion,
        token: int,
        piece: bytes,
        streams: Streams,
        before: Any,
        row: int,
    ) -> None:
        """`before` is a snapshot of the streams from before they predicted `token`."""
        if completion.forced or completion.done:
            completion.append(token, piece)
            return
        here, known = completion.mark(before, row, token), len(completion.text)
        # A token that follows no letter, or is a second try, may begin a word.
        may_begin = not (here.word and completion.word_start) or len(here.failed_starts) > 1
        if may_begin and not here.pending:
            completion.word_start = here
        completion.append(token, piece)
        added = completion.text[known:]
        if len(completion.text) >= known and not self._check.accepts(completion, added):
            self._try_again(completion, streams, row)
        elif completion.word != here.word + added and not here.pending:  # a word has ended
            completion.word_start, completion.tried_candidates = here, []

    def _try_again(self, completion: Completion, streams: Streams, row: int) -> None:
        mark, tried = completion.word_start, completion.tried_candidates
        tries, start = len(mark.failed_starts) if mark else _MAX_TRIES, self._starts[completion.row]
        exact = [n for n, candidate in enumerate(start.candidates) if not candidate.surplus]
        can_restart = not (completion.taken or completion.forgotten or completion.closes_prompt)
        has_others = can_restart and 0 < len(tried) < min(len(start.candidates), _MAX_CANDIDATES)
        if mark and tries < (_TRIES_AFTER_HEALING if has_others else _MAX_TRIES):
            completion.go_back(mark)
            streams.restore(row, mark.snapshot, mark.row)
            return
        if has_others:  # token healing began this word, and another beginning may do better
            log_probs = start.log_probs[None].copy()
            log_probs[0, tried] = -np.inf
            start.restart(completion, self._sampler.draw(log_probs, self._random)[0])
        elif can_restart and exact:
            # The model cannot finish the prompt's last word, so that ends as it stands.
            start.restart(completion, max(exact, key=start.log_probs.__getitem__))
            completion.closes_prompt = True
        else:
            raise TextgenError("Found no word to go on with; add --invent, or leave out a --ban.")
        streams.restore(row, self._beginning, completion.row)


def _whole(word: str) -> str:
    pattern = re.escape(fold(word.strip()))
    return pattern if UNSPACED.search(word) else rf"(?<!\w){pattern}(?!\w)"


def ban_failed_starts(tokenizer: Tokenizer) -> LogitsProcessor:
    """A word that is drawn again does not begin as it did, or a cold sampler would never get on."""

    def ban(log_probs: Floats, completions: Sequence[Completion]) -> None:
        for row, completion in enumerate(completions):
            if completion.failed_starts:
                log_probs[row, completion.failed_starts] = -np.inf
            if completion.closes_prompt and not completion.text:
                log_probs[row, ~tokenizer.begins_with_space] = -np.inf

    return ban
