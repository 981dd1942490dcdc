"""Word documents (.docx)."""

lazy import docx
lazy from docx.oxml.ns import qn

from textgen.corpus.content import Content, Input
from textgen.corpus.normalize import normalize

TAKEN_FOR = "a Word document; headers, footers and comments removed"


def matches(input: Input) -> bool:
    return "word/document.xml" in input.members or input.file.suffix == ".docx"


def read(input: Input) -> Content:
    with input.parsing("a Word document"):
        body = docx.Document(input.file.content).element.body
        return Content([normalize("".join(f"{p.text}\n" for p in body.iter(qn("w:p"))))])
