"""One text as it is being written."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from textgen.tokenizer.codec import split_finished

LOOKBACK = 300  # characters that a completion always remembers
RECENT_TOKENS = 64  # and tokens


class StopCriterion(Protocol):
    def end(self, completion: Completion, known: int) -> int | None:
        """Where to cut its text, if that is over. The first `known` characters are not new."""

    def settled(self, completion: Completion) -> int:
        """How much of its text this criterion can no longer cut off."""


class Mark(NamedTuple):
    """A place that a completion can go back to. Places count from the start of its whole text."""

    snapshot: Any  # of the model's streams
    row: int
    length: int
    last_token: int
    pending: bytes
    word: str
    sentences: int
    sentence_end: int
    failed_starts: list[int]  # the tokens that have been tried from here, the present one last


@dataclass(slots=True)
class Completion:
    prompt: str
    criteria: tuple[StopCriterion, ...]
    row: int = 0  # that it had when its batch began
    tokens: list[int] = field(default_factory=list)  # the model is about to read the last
    forced: tuple[int, ...] = ()  # what token healing has already chosen to come next
    text: str = ""
    pending: bytes = b""  # of a character that is still being spelled
    done: bool = False
    sentences: int = 0
    sentence_end: int = 0  # of the last one
    word: str = ""  # the last, while it may still go on
    word_start: Mark | None = None
    failed_starts: list[int] = field(default_factory=list)  # not to be drawn next
    tried_candidates: list[int] = field(default_factory=list)  # of healing, until a word has ended
    closes_prompt: bool = False  # a space must come first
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

    def branch(self) -> Completion:
        """A copy for a beam, which never goes back and so needs no earlier tokens."""
        copy = Completion(self.prompt, self.criteria, forced=self.forced, text=self.text)
        copy.pending, copy.done, copy.word = self.pending, self.done, self.word
        copy.sentences, copy.sentence_end = self.sentences, self.sentence_end
        return copy

    def mark(self, snapshot: Any, row: int, token: int) -> Mark:
        """The present place, from which `token` is about to be appended."""
        length, sentence_end = self.forgotten + len(self.text), self.forgotten + self.sentence_end
        tried, self.failed_starts = [*self.failed_starts, token], []
        place = length, self.tokens[-1], self.pending, self.word, self.sentences, sentence_end
        return Mark(snapshot, row, *place, tried)

    def go_back(self, mark: Mark) -> None:
        self.text, self.done = self.text[: mark.length - self.forgotten], False
        self.pending, self.word, self.failed_starts = mark.pending, mark.word, mark.failed_starts
        self.sentences, self.sentence_end = mark.sentences, mark.sentence_end - self.forgotten
        self.tokens.append(mark.last_token)

    def take(self) -> str:
        """The text that has not been taken yet and can no longer be cut off."""
        end = len(self.text)
        if not self.done:
            end = min(end, *(criterion.settled(self) for criterion in self.criteria))
            if self.word_start:  # a word that fails is taken back
                end = min(
                    end, 0 if self.tried_candidates else self.word_start.length - self.forgotten
                )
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
