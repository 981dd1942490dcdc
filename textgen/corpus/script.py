"""A script: every speech of a play, a transcript or a chat in order, and who gives it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textgen.corpus.speakers import Cast, ChatLog, Speech, name_key
from textgen.errors import TextgenError

_FEW_SPEAKERS = 2
# People who type to each other leave most messages without a capital or a closing mark.
_WRITTEN_UP_SHARE = 0.6
_CLOSING_MARKS = tuple(".?!…-—–\"'”’»)。？！」؟।:;,")


class Line(NamedTuple):
    voice: int  # from 1 for the chosen speakers, in the order that they were named; else 0
    text: str


@dataclass(frozen=True)
class Script:
    speakers: list[str]  # the chosen ones, as the script spells them
    scenes: list[list[Line]]  # runs of lines, in which each follows the one before
    is_private: bool  # a chat, whose other people have not published their words

    @classmethod
    def of(
        cls, files: Iterable[Sequence[Speech]], wanted: Sequence[str], clean: Callable[[str], str]
    ) -> Script:
        voices = {key: n for n, key in enumerate(dict.fromkeys(map(name_key, wanted)), 1)}
        cast, scenes, is_private = Cast(), [], False
        for speeches in files:
            cast.add(speeches)
            scenes.append(
                [Line(voices.get(name_key(s.speaker), 0), clean(s.text)) for s in speeches]
            )
            is_private |= _is_typed_chat(speeches)
        spellings = {name_key(speaker.name): speaker.name for speaker in cast.speakers()}
        for name in wanted:
            if name_key(name) not in spellings:
                nearest = ", ".join(cast.nearest(name))
                raise TextgenError(
                    f"Nobody called '{name}' speaks; try {nearest}, or see `textgen speakers`."
                )
        is_private |= len(spellings) <= _FEW_SPEAKERS
        return cls([spellings[key] for key in voices], scenes, is_private)

    def lines(self) -> Iterator[Line]:
        return (line for scene in self.scenes for line in scene)

    def without(self, texts: Collection[str], others: bool) -> Script:
        """Less these lines and, if `others`, all of the other speakers'. Each gap ends a scene."""
        scenes: list[list[Line]] = []
        for scene in self.scenes:
            scenes.append([])
            for line in scene:
                if line.text in texts or (others and not line.voice):
                    scenes.append([])
                else:
                    scenes[-1].append(line)
        return Script(self.speakers, [scene for scene in scenes if scene], self.is_private)


def _is_typed_chat(speeches: Sequence[Speech]) -> bool:
    written_up = sum(s.text.endswith(_CLOSING_MARKS) and not s.text[0].islower() for s in speeches)
    return isinstance(speeches, ChatLog) or written_up < _WRITTEN_UP_SHARE * len(speeches)
