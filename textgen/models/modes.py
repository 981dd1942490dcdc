"""What a model learns from: running text, items on lines of their own, or pairs."""

import re
from dataclasses import dataclass
from typing import ClassVar

from textgen.errors import TextgenError
from textgen.options import TEMPERATURE, ReadOptions, Unit

MAX_PAIR_CHARACTERS = 500  # on either side


@dataclass(frozen=True)
class Text:
    """One long stream, in which the state is carried from line to line."""

    name = "text"
    description = "running text"
    is_items = False
    has_encoder = False
    has_cache = True
    network_suffix = ""
    temperature = TEMPERATURE
    two_layer_width = 500  # a wider network is given two layers
    lines_an_item = 1
    stacks_a_token = 1  # how many stacks of layers read an average token
    reading: ClassVar[ReadOptions] = {}  # how a text for such a model is read

    def default_unit(self, line_length: float) -> Unit:
        return "subword"

    def as_lines(self, text: str) -> str:
        """A part of the corpus, as the tokenizer is given it."""
        return text

    def predicted(self, text: str) -> str:
        """What the loss counts of a part of the corpus."""
        return text


class Lines(Text):
    """Each line is an item, which is read from a fresh state and predicted with its end."""

    name = "lines"
    description = "items, one a line"
    is_items = True
    reading: ClassVar[ReadOptions] = {"lines": True}

    def default_unit(self, line_length: float) -> Unit:
        return "char" if line_length < 16 else "subword"  # names are spelled


class Pairs(Lines):
    """Each line is an input, a tab and an output. An encoder reads the input."""

    name = "pairs"
    description = "pairs"
    has_encoder = True
    has_cache = False  # it attends to its input instead
    network_suffix = " encoder-decoder"
    temperature = 0.0
    two_layer_width = 200
    lines_an_item = 2
    stacks_a_token = 2  # roughly, since an input is read in both directions
    reading: ClassVar[ReadOptions] = {"pairs": True}

    def default_unit(self, line_length: float) -> Unit:
        return "word" if line_length < 60 else "subword"  # spelled, but for their commonest words

    def as_lines(self, text: str) -> str:
        sides = text.replace("\t", "\n")
        if len(longest := max(sides.split("\n"), key=len)) > MAX_PAIR_CHARACTERS:
            raise TextgenError(
                f"The pair with '{longest[:30]}...' is too long: each side may have "
                f"{MAX_PAIR_CHARACTERS} characters. Shorten or remove it."
            )
        return sides

    def predicted(self, text: str) -> str:
        return re.sub(r"(?m)^.*?\t", "", text)


Mode = Text
MODES = {mode.name: mode for mode in (Text(), Lines(), Pairs())}


def mode_of(options: ReadOptions) -> Mode:
    if options.get("pairs"):
        return Pairs()
    return Lines() if options.get("lines") or options.get("speaker") else Text()
