"""Subtitles, web pages, books and the files of office programs give their text alone."""

import io

import docx
import openpyxl
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from tests.corpus.packing import as_zip
from textgen.corpus import files
from textgen.errors import TextgenError

SPOKEN = "The tide is out, so we can walk.\nIn these shoes?\nTake them off & carry them.\n"
SRT = """1
00:00:01,000 --> 00:00:03,000
<i>The tide is out,</i>
so we can walk.

2
00:00:04,000 --> 00:00:05,000
[GULLS CRY]

3
00:00:06,000 --> 00:00:08,500
{\\an8}- In these shoes?
- Take them off & carry them.
"""
VTT = """WEBVTT - Episode 1

NOTE timed by ear

opening
00:01.000 --> 00:03.000 align:left
<v Ada>The tide is out,
so we can <b>walk</b>.</v>

00:06.000 --> 00:08.500
<v.loud Tom>In these shoes?</v>
<v Ada>Take them off &amp; carry them.
"""
ASS = """[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:03.00,Default,Ada,0,0,0,,{\\i1}The tide is out,{\\i0}\\Nso we can walk.
Comment: 0,0:00:04.00,0:00:05.00,Default,,0,0,0,,check this timing
Dialogue: 0,0:00:06.00,0:00:07.00,Default,Tom,0,0,0,,In these shoes?
Dialogue: 0,0:00:07.00,0:00:08.50,Default,Ada,0,0,0,,Take them off & carry them.
"""
TEI = """<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><title>Low Water</title></teiHeader>
<text><body><div><head>Act I</head><stage>A beach.</stage>
<sp who="#ada"><speaker>Ada.</speaker><l>The tide is out,</l><l>so we can walk.</l></sp>
<sp who="#tom"><speaker>Tom</speaker><p><stage>(Aghast.)</stage> In these shoes?</p></sp>
<sp><speaker>Ada.</speaker><p>Take them off<note>Cut in 1902.</note> &amp; carry them.</p></sp>
</div></body></text></TEI>"""
HTML = """<!DOCTYPE html><html><head><title>Low Water</title><style>p {color: red}</style></head>
<body><nav><a href="/">Home</a></nav><script>var x = "Ada: no";</script>
<p align="left"><b>Ada:</b> The tide is out,
so we can walk.<br><b>Tom:</b>&nbsp;In these shoes?<!-- Tom: cut -->
<br><b>Ada</b>: Take them off &amp; carry them.<footer>Page 1</footer>"""
SCENE = list(zip(["Ada", "Tom", "Ada"], SPOKEN.splitlines(), strict=True))


def epub(chapters):
    """The chapters' names run against the order of reading."""
    names = [f"part {len(chapters) - n}.xhtml" for n in range(len(chapters))]
    items = (f'<item id="c{n}" href="{name.replace(" ", "%20")}"/>' for n, name in enumerate(names))
    spine = (f'<itemref idref="c{n}"/>' for n in range(len(names)))
    package = (
        '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
        f'<item id="toc" href="toc.xhtml" properties="nav"/>{"".join(items)}</manifest>'
        f'<spine><itemref idref="toc"/>{"".join(spine)}</spine></package>'
    )
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="a/book.opf"/></container>',
        "a/book.opf": package,
        "a/toc.xhtml": "<html><body><p>Contents</p></body></html>",
    }
    pages = (f"<html><body><p>{chapter}</p></body></html>" for chapter in chapters)
    return as_zip(members | {f"a/{name}": page for name, page in zip(names, pages, strict=True)})


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(paragraphs):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft 3"
    for text in paragraphs:
        document.add_paragraph(text[:7]).add_run(text[7:]).bold = True
    return saved(document)


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return saved(book)


def pdf(*pages):
    """Typed in Courier at ten characters and six lines an inch."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.use14corefonts": True}), PdfPages(file) as document:
        for page in pages:
            figure = Figure((8.5, 11))
            for n, line in enumerate(page.split("\n")):
                x, y = (10 + len(line) - len(line.lstrip())) / 85, 1 - (6 + n) / 66
                figure.text(x, y, line.strip(), family="Courier", size=12, weight="medium")
            document.savefig(figure)
    return file.getvalue()


@pytest.mark.parametrize("suffix", [None, ".txt", ".SRT"])
@pytest.mark.parametrize("text", [SRT, VTT, ASS], ids=["srt", "vtt", "ass"])
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_subtitles_give_the_spoken_words(reading, text, suffix, encoding, line_end):
    content = ("\n" + text).replace("\n", line_end).encode(encoding)
    assert reading.text(content, f"film{suffix or ''}") == SPOKEN
    assert reading.taken_for.startswith("subtitles; times")


def test_rolling_captions_give_each_line_once(reading):
    captions = (
        "WEBVTT\n\n00:00.000 --> 00:02.000\n \nthe<00:00.500><c> tide</c>\n\n"
        "00:02.000 --> 00:02.010\nthe tide\n \n\n"
        "00:02.010 --> 00:04.000\nthe tide\nis<00:02.500><c> out</c>\n"
    )
    assert reading.text(captions, "talk.vtt") == "the tide\nis out\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vtt", VTT),
        ("a.ass", ASS),
        ("a.xml", TEI),
        ("a.html", HTML),
        ("a.txt", HTML),
        ("a.docx", word(f"{who}: {text}" for who, text in SCENE)),
        (
            "a.xlsx",
            workbook([["Low Water"], [], ["No.", "Character", "Line"], *[(1, *s) for s in SCENE]]),
        ),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_every_format_that_names_speakers_gives_the_same_scene(reading, name, content):
    assert reading.speeches(content, name) == SCENE


def test_raw_keeps_the_markup(reading):
    assert reading.text(SRT, "film.srt", raw=True) == SRT
    assert reading.text(HTML, "page.html", raw=True) == HTML


def test_a_book_is_read_in_the_order_of_its_spine(reading):
    assert reading.text(epub(["One &amp; two.", "Three."]), "a.epub") == "One & two.\n\nThree.\n\n"


def test_a_word_file_gives_its_paragraphs(reading):
    assert reading.text(word(SPOKEN.splitlines()), "a.docx") == SPOKEN


def test_every_sheet_of_a_workbook_is_read(reading):
    book = workbook([["text"], ["One."], [1984]], [["id", "text"], [1, "Two."]])
    assert reading.text(book, "a.xlsx") == "One.\n1984\nTwo.\n"


SCREENPLAY = """\
EXT. BEACH - DAY

Ada studies the water. Tom studies his feet.

                      ADA
          The tide is out,
               (PAUSE)
          so we can walk.

CLOSE ON TOM

His shoes are new.

                      TOM (O.S.)
          In these shoes?
\f                                                   2.

                      ADA (CONT'D)
          Take them off & carry them.

She wades in.
"""
FOUNTAIN = """\
Title: Low Water
Author: Nobody

EXT. BEACH - DAY

ADA
The tide is out,
(PAUSE)
so we can *walk*. [[too calm?]]

CLOSE ON TOM

His shoes are new. /* ADA
Cut this. */

@Tom (O.S.)
In these shoes?

!SPLASH
A wave.

ADA (CONT'D) ^
Take them off & carry them.
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", SCREENPLAY.replace("\f", "\n")),
        ("a.html", "<pre>" + SCREENPLAY.replace("\f", "\n").replace("TOM", "<b>TOM</b>")),
        ("a.pdf", pdf(*SCREENPLAY.split("\f"))),
        ("a.fountain", FOUNTAIN),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_screenplay_has_only_speech(reading, name, content):
    assert [(who.title(), text) for who, text in reading.speeches(content, name)] == SCENE


def test_a_pdf_without_text_says_so(reading):
    with pytest.raises(TextgenError, match="OCR"):
        reading.text(pdf(""), "scan.pdf")


@pytest.mark.parametrize("name", ["a.pdf", "a.epub", "a.docx", "a.xlsx"])
def test_a_damaged_document_gets_a_clear_error(reading, name):
    content = b"%PDF-1.4 and no more" if name == "a.pdf" else as_zip({"mimetype": "none"})
    with pytest.raises(TextgenError, match=f"{name} cannot be read as"):
        reading.text(content, name)


def test_entities_are_neither_fetched_nor_expanded(reading):
    secret = reading.save("secret.txt", "hidden")
    entities = f'<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY a "long"><!ENTITY b "&a;&a;">'
    play = TEI.replace("<TEI ", f"<!DOCTYPE TEI [{entities}]><TEI ").replace(
        "?</p>", "?&file;&b;</p>"
    )
    assert reading.speeches(play, "a.xml") == SCENE


def test_the_limit_on_unpacked_size_holds_for_documents(reading, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(TextgenError, match="unpacks to more than"):
        reading.text(epub(["a" * 2_000_000]), "a.epub")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", 'def tag(x):\n    return f"<b>{x[0]}</b>"  # &amp;\n'),
        ("a.js", 'const x = {"text": "one"};\n'),
        ("a.abc", "X:1\nT:The Kettle\nK:G\n|:GAB [CEG]2 (3cde:|\n"),
        ("a.xml", "<note>\n<to> Ada</to>\n<from> Tom</from>\n</note>\n"),
        ("a.log", "2024-03-01 09:15:02 - INFO: started\n2024-03-01 09:15:03 - ERROR: failed\n"),
    ],
)
def test_code_and_music_stay_untouched(reading, name, text):
    assert reading.text(text, name) == text
    assert reading.taken_for == "plain text"
