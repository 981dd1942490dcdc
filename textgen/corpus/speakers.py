"""Speeches and who gives them, whether they come from a play or a table."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from textgen.corpus.normalize import normalize

# Persian is typed with the Arabic forms of these two letters about as often as with its own.
_SAME_LETTERS = str.maketrans("’يكё", "'یکе")


class Speech(NamedTuple):
    speaker: str
    text: str  # one line, never empty


class ChatLog(list[Speech]):
    """Speeches that a program took down, with their times or their senders."""


@dataclass(frozen=True)
class Speaker:
    name: str
    speeches: int
    characters: int


def name_key(name: str) -> str:
    """What the spellings of one name share: `MRS. LINDE:` and `Mrs_Linde` give `mrs linde`."""
    # NFKC folds the full-width letters of East Asian keyboards.
    folded = unicodedata.normalize("NFKC", normalize(name)).casefold().translate(_SAME_LETTERS)
    return " ".join(re.sub(r"[._:]", " ", folded).split())


class Cast:
    """A tally of the speeches heard so far."""

    def __init__(self) -> None:
        self._spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._characters: Counter[str] = Counter()

    def add(self, speeches: Iterable[Speech]) -> None:
        for speech in speeches:
            key = name_key(speech.speaker)
            self._spellings[key][speech.speaker] += 1
            self._characters[key] += len(speech.text)

    def speakers(self) -> list[Speaker]:
        """Most speeches first, each under the commonest spelling of the name."""
        speakers = [
            Speaker(spellings.most_common(1)[0][0], spellings.total(), self._characters[key])
            for key, spellings in self._spellings.items()
        ]
        return sorted(speakers, key=lambda speaker: (-speaker.speeches, -speaker.characters))

    def nearest(self, name: str, count: int = 3) -> list[str]:
        """Names that contain this one, abbreviate it or resemble it; else the main speakers."""
        wanted = name_key(name)
        names = {name_key(speaker.name): speaker.name for speaker in self.speakers()}
        related = [key for key in names if wanted in key or wanted.startswith(key)]
        similar = difflib.get_close_matches(wanted, names, n=count)
        return [names[key] for key in dict.fromkeys(related + similar or names)][:count]
