"""PDF files that have a text layer."""

import re

lazy import pypdf

from textgen.corpus.content import Content, Input
from textgen.corpus.decoding import NotTextError
from textgen.corpus.normalize import normalize
from textgen.corpus.screenplay import screenplay_speeches
from textgen.corpus.unwrap import unwrap

TAKEN_FOR = "a PDF file; page numbers removed"

_PAGE_NUMBER = re.compile(r"\A\s*\d+\.? *\n|\n *(?:- )?\d+(?: -|\.)?\s*\Z")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def matches(input: Input) -> bool:
    return input.magic.startswith(b"%PDF-")


def read(input: Input) -> Content:
    with input.parsing("a PDF file"):
        # The layout keeps a screenplay's margins, and the gaps between paragraphs.
        pages = [
            page.extract_text(extraction_mode="layout", layout_mode_strip_rotated=False)
            for page in pypdf.PdfReader(input.file.content).pages
            if "/Contents" in page
        ]
    text = "\n".join(_PAGE_NUMBER.sub("", page).strip("\n") for page in pages)
    text = normalize(text.translate(_LIGATURES).encode(errors="replace").decode())
    if not text.strip():
        raise NotTextError(
            f"{input.file.name} has only pictures of text; run it through OCR first."
        )
    if input.wants_speeches or screenplay_speeches(text.split("\n")):
        return Content([text + "\n"])
    return Content([unwrap("\n".join(" ".join(line.split()) for line in text.split("\n")))])
