"""Any other text, such as a story, source code or music. It is left as it is."""

from textgen.corpus.content import Content, Input
from textgen.corpus.gutenberg import strip_boilerplate
from textgen.corpus.unwrap import unwrap

TAKEN_FOR = "plain text"


def matches(input: Input) -> bool:
    return True


def read(input: Input) -> Content:
    if input.options.get("raw"):
        return Content([input.text()] if input.wants_speeches else input.blocks())
    stretches = strip_boilerplate(input.blocks())
    # Speakers are sought in the wrapped lines, since their breaks show where speeches begin.
    if input.wants_speeches:
        return Content(text for text, _ in stretches)
    return Content(unwrap(text) if is_book else text for text, is_book in stretches)
