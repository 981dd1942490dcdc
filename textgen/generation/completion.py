"""A sample as it is being written: its text so far, where it ends, and how much can be shown."""

import re
from dataclasses import dataclass

from textgen.errors import UsageError
from textgen.generation.avoid import LOOKBACK
from textgen.generation.utf8 import split_finished
from textgen.tokenizer.words import SENTENCE_END, WRITTEN_WORD

# A sample that reaches its length is cut back to a sentence or word within this many characters.
_LAST_STRETCH = 200
_RUN_ON = 300  # characters
_LINE_END = re.compile(r"\S(?=\n\n)")


@dataclass(frozen=True, kw_only=True)
class Ending:
    length: int  # new characters, at most
    stop: tuple[str, ...] = ()
    sentences: int | None = None

    def __post_init__(self) -> None:
        if self.length < 1:
            raise UsageError(f"--length must be 1 or more, not {self.length}.")
        if self.sentences is not None and self.sentences < 1:
            raise UsageError(f"--sentences must be 1 or more, not {self.sentences}.")
        if "" in self.stop:
            raise UsageError("--stop needs some text to stop at.")


@dataclass(slots=True)
class Draft:
    ending: Ending
    prompt: str = ""
    pending: bytes = b""  # of a character that is still being spelled
    done: bool = False
    # Text that has been taken is forgotten, all but its end, so memory stays flat.
    text: str = ""
    _forgotten: int = 0
    _taken: int = 0
    _sentences: int = 0
    _last_sentence_end: int = 0

    def add(self, piece: bytes) -> None:
        added, self.pending = split_finished(self.pending + piece)
        known, ending = len(self.text), self.ending
        self.text += added
        ends = []
        for stop in ending.stop:
            if (place := self.text.find(stop, max(0, known - len(stop) + 1))) >= 0:
                ends.append(place)
        if ending.sentences is not None:
            ends += self._count_sentences(known)
        room = ending.length - self._forgotten
        if ends and min(ends) <= room:
            self.text, self.done = self.text[: min(ends)], True
        elif len(self.text) > room:
            self.text, self.done = self.text[: self._natural_end(room)], True

    def take(self) -> str:
        """The text that has not been taken yet and can no longer be cut off."""
        end = len(self.text)
        if not self.done:
            unsure = max(map(len, self.ending.stop)) - 1 if self.ending.stop else 0
            end = min(end - unsure, self.ending.length - self._forgotten - _LAST_STRETCH)
        if end <= self._taken:
            return ""
        taken, self._taken = self.text[self._taken : end], end
        if end > 2 * LOOKBACK:
            old = end - LOOKBACK
            self.text = self.text[old:]
            self._forgotten += old
            self._taken -= old
            self._last_sentence_end -= old
        return taken

    def _count_sentences(self, known: int) -> list[int]:
        """Where the last sentence asked for ends, if it has."""
        # The prompt's end tells "Mr" + "." from a sentence's end.
        before = "" if self._forgotten else self.prompt[-4:]
        start = len(before) + max(self._last_sentence_end, known - 8)
        for match in SENTENCE_END.finditer(before + self.text, start):
            self._sentences += 1
            self._last_sentence_end = match.end() - len(before)
            if self._sentences == self.ending.sentences:
                return [self._last_sentence_end]
        # Verse and lists may have no full stops, so a sentence that runs on ends with its line.
        if (end := self.text.find("\n", max(known, self._last_sentence_end + _RUN_ON))) >= 0:
            self._sentences, self._last_sentence_end = self._sentences + 1, end
        return [end] if self._sentences == self.ending.sentences else []

    def _natural_end(self, room: int) -> int:
        earliest = max(1, room - _LAST_STRETCH)
        second_half = max(earliest, self.ending.length // 2 - self._forgotten)
        choices = ((SENTENCE_END, second_half), (_LINE_END, second_half), (WRITTEN_WORD, earliest))
        for pattern, first in choices:
            start = max(0, first - 10)  # a match may begin a little before it ends
            ends = [m.end() for m in pattern.finditer(self.text, start) if first <= m.end() <= room]
            if ends:
                return ends[-1]
        return room
