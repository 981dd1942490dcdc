"""Stop criteria: where a completion ends. Each sees the text that the one before it has left."""

import re
from dataclasses import dataclass

from textgen.errors import UsageError
from textgen.generation.completion import Completion, StopCriterion
from textgen.options import LENGTH, SampleOptions
from textgen.tokenizer.words import SENTENCE_END, WRITTEN_WORD

_OPEN_LENGTH = 2000  # where another criterion is meant to end the sample
_LAST_STRETCH = 200  # characters in which to look for the end of a sentence or a word
_RUN_ON = 300  # characters
_PARAGRAPH_END = re.compile(r"\S(?=\n\n)")


class StopTexts:
    def __init__(self, texts: tuple[str, ...], least: int) -> None:
        self._least = least
        self._pattern = re.compile("|".join(map(re.escape, texts)))
        self._reach = max(map(len, texts)) - 1  # how far back an unfinished one may begin

    def end(self, completion: Completion, known: int) -> int | None:
        match = self._pattern.search(
            completion.text, max(known - self._reach, self._least - completion.forgotten)
        )
        return match.start() if match else None

    def settled(self, completion: Completion) -> int:
        return len(completion.text) - self._reach


@dataclass(frozen=True)
class MaxSentences:
    count: int
    least: int

    def end(self, completion: Completion, known: int) -> int | None:
        # The prompt's end tells "Mr" + "." from a sentence's end.
        before, text = "" if completion.forgotten else completion.prompt[-4:], completion.text
        start = len(before) + max(completion.sentence_end, known - 8)
        ends = [match.end() - len(before) for match in SENTENCE_END.finditer(before + text, start)]
        # Verse and lists may have no full stops, so a sentence that runs on ends with its line.
        last = ends[-1] if ends else completion.sentence_end
        if (line_end := text.find("\n", max(known, last + _RUN_ON))) >= 0:
            ends.append(line_end)
        for end in ends:
            completion.sentences, completion.sentence_end = completion.sentences + 1, end
            if completion.sentences >= self.count and completion.forgotten + end >= self.least:
                return end
        return None

    def settled(self, completion: Completion) -> int:
        return len(completion.text)


@dataclass(frozen=True)
class MaxLength:
    """A text that grows too long is cut back to the end of a sentence, or else of a word."""

    length: int
    least: int = 0

    def end(self, completion: Completion, known: int) -> int | None:
        text, room = completion.text, self.length - completion.forgotten
        if len(text) <= room:
            return None
        earliest = max(1, room - _LAST_STRETCH, self.least - completion.forgotten)
        half = max(earliest, self.length // 2 - completion.forgotten)
        choices = (SENTENCE_END, half), (_PARAGRAPH_END, half), (WRITTEN_WORD, earliest)
        for pattern, first in choices:
            start = max(0, first - 10)  # a match may begin a little before it ends
            if ends := [m.end() for m in pattern.finditer(text, start) if first <= m.end() <= room]:
                return ends[-1]
        return room

    def settled(self, completion: Completion) -> int:
        return self.length - completion.forgotten - _LAST_STRETCH


def stop_criteria(
    options: SampleOptions, texts: tuple[str, ...]
) -> tuple[tuple[StopCriterion, ...], int]:
    """The criteria that `options` and the stop `texts` ask for, and the greatest length.

    None of them ends a text that is shorter than `min_length`.
    """
    least = options.get("min_length") or 0
    length, sentences, beam = options.get("length"), options.get("sentences"), options.get("beam")
    if beam and not (texts or sentences or length):
        sentences = 1  # the likeliest long text only repeats itself
    if length is None:
        is_open = not beam and (texts or sentences)
        length = max(_OPEN_LENGTH, LENGTH * (sentences or 0)) if is_open else LENGTH
        length = max(length, least + _LAST_STRETCH)
    if least > length:
        raise UsageError(f"--min-length {least} is more than --length {length}.")
    criteria: list[StopCriterion] = [StopTexts(texts, least)] if texts else []
    if sentences:
        criteria.append(MaxSentences(sentences, least))
    return (*criteria, MaxLength(length, least)), length
