"""One text as it is being written."""

from dataclasses import dataclass
from typing import Protocol

from textgen.tokenizer.codec import split_finished

LOOKBACK = 300  # characters that a completion always remembers
RECENT_TOKENS = 64  # and tokens


class StopCriterion(Protocol):
    def end(self, completion: "Completion", known: int) -> int | None:
        """Where to cut its text, if that is over. The first `known` characters are not new."""

    def settled(self, completion: "Completion") -> int:
        """How much of its text this criterion can no longer cut off."""


@dataclass(slots=True)
class Completion:
    prompt: str
    criteria: tuple[StopCriterion, ...]
    tokens: list[int]  # the latest, of which the model is about to read the last
    forced: tuple[int, ...] = ()  # what token healing has already chosen to come next
    text: str = ""
    pending: bytes = b""  # of a character that is still being spelled
    done: bool = False
    sentences: int = 0
    sentence_end: int = 0  # of the last one
    # Text that has been taken is forgotten, all but its end, so that memory stays flat.
    taken: int = 0
    forgotten: int = 0

    def append(self, token: int, piece: bytes) -> None:
        if self.forced:
            token, self.forced = self.forced[0], self.forced[1:]
        elif not self.done:
            self.write(piece)
        self.tokens.append(token)

    def write(self, piece: bytes) -> None:
        known = len(self.text)
        added, self.pending = split_finished(self.pending + piece)
        self.text += added
        for criterion in self.criteria:
            if (end := criterion.end(self, known)) is not None:
                self.text, self.done = self.text[:end], True

    def take(self) -> str:
        """The text that has not been taken yet and can no longer be cut off."""
        end = len(self.text)
        if not self.done:
            end = min(end, *(criterion.settled(self) for criterion in self.criteria))
        if end <= self.taken:
            return ""
        taken, self.taken = self.text[self.taken : end], end
        if end > 2 * LOOKBACK:
            old = end - LOOKBACK
            self.text = self.text[old:]
            del self.tokens[:-RECENT_TOKENS]
            self.forgotten += old
            self.taken -= old
            self.sentence_end -= old
        return taken
