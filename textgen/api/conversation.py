"""Several speeches in a row, each of which answers those before it."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from textgen.models.predictor import Turn
from textgen.options import SampleOptions, check_count
lazy from textgen.api.model import Model

_REMEMBERED_TURNS = 8  # the state has forgotten what came before these
_NAMELESS = "A", "B"


class Speech(NamedTuple):
    speaker: str
    text: str


class Conversation:
    """A chat with a model. `Model.chat` begins one."""

    def __init__(self, model: Model, options: SampleOptions) -> None:
        self._model, self._options = model, options
        self._random = np.random.default_rng(options.get("seed"))
        self._turns: deque[Turn] = deque(maxlen=_REMEMBERED_TURNS)

    def reply(self, message: str) -> str:
        """The model's answer."""
        return "".join(self.stream(message))

    def stream(self, message: str) -> Iterator[str]:
        """What `reply` returns, a little at a time. After an empty message, it speaks again."""
        self._turns.extend(self._model.turns_in(message))
        return self._speak("", self._options.get("speaker"))

    def scene(self, prompt: str, count: int, speakers: Sequence[str]) -> Iterator[Speech]:
        """`count` speeches. The first begins with `prompt`, and nobody speaks twice in a row."""
        check_count("--turns", count)
        known = self._model.speakers
        cast = [known[self._model.voice_of(name) - 1] for name in speakers] or known or _NAMELESS
        self._turns.extend(self._model.turns_in(self._options.pop("reply_to", None) or ""))
        speaker = cast[0]
        for _ in range(count):
            yield Speech(speaker, "".join(self._speak(prompt, speaker if known else None)))
            others = [other for other in cast if other != speaker] or cast
            speaker, prompt = others[self._random.integers(len(others))], ""

    def _speak(self, prompt: str, speaker: str | None) -> Iterator[str]:
        model, seed = self._model, int(self._random.integers(2**31))
        options = self._options | {"seed": seed, "speaker": speaker}
        texts = [model.lead(prompt)]
        yield from filter(None, texts.copy())
        for chunk in model.write([prompt], 1, options, turns=list(self._turns)):
            texts.append(chunk.text)
            yield chunk.text
        self._turns.append(Turn(model.voice_of(speaker), "".join(texts)))
