"""Word documents (.docx)."""

from textgen.corpus.content import Content, Input
from textgen.corpus.normalize import normalize

TAKEN_FOR = "a Word document; headers, footers and comments removed"


def matches(input: Input) -> bool:
    return "word/document.xml" in input.members or input.file.suffix == ".docx"


def read(input: Input) -> Content:
    import docx
    from docx.oxml.ns import qn

    with input.parsing("a Word document"):
        body = docx.Document(input.file.content).element.body
        return Content([normalize("".join(f"{p.text}\n" for p in body.iter(qn("w:p"))))])
