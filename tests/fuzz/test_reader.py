import json
import runpy
from pathlib import Path

import textgen
from textgen.corpus.reader import count_speakers, read_entries
from textgen.observer import Observer

CORPUS_TESTS = Path(__file__).parents[1] / "corpus"
DOCUMENTS, CHATS = (
    runpy.run_path(str(CORPUS_TESTS / f"test_{n}.py")) for n in ("documents", "chats")
)
SCENE = DOCUMENTS["SCENE"]
FILES = {
    **{f"a.{kind.lower()}": DOCUMENTS[kind] for kind in ("SRT", "VTT", "ASS", "HTML", "FOUNTAIN")},
    "a.xml": DOCUMENTS["TEI"],
    "screenplay.txt": DOCUMENTS["SCREENPLAY"],
    "telegram.json": json.dumps(CHATS["telegram"]()),
    "discord.json": json.dumps(CHATS["discord"]()),
    "tweets.js": 'window.YTD.tweets.part0 = [{"tweet": {"id_str": "1", "full_text": "A &amp; b"}}]',
    "a.jsonl": "".join(json.dumps({"speaker": who, "text": text}) + "\n" for who, text in SCENE),
    "a.csv": "speaker,text\n" + "".join(f'{who},"{text}"\n' for who, text in SCENE),
    "a.tsv": "".join(f"{who}\t{text}\n" for who, text in SCENE * 3),
    "chat.txt": "".join(f"3/1/24, 9:15 PM - {who}: {text}\n" for who, text in SCENE * 2),
    "irc.log": "".join(f"[21:15] <{who}> {text}\n" for who, text in SCENE * 2),
    "play.txt": "".join(f"{who.upper()}. [Aside.] {text}\n\n" for who, text in SCENE * 3),
    "book.txt": "*** START OF THE PROJECT GUTENBERG EBOOK A ***\n\n"
    + "It was a line of a book that had been wrapped at the usual width of\n" * 9
    + "\n*** END OF THE PROJECT GUTENBERG EBOOK A ***\n",
}  # fmt: skip
PIECES = [
    *"\n\r\t \"',;|:.()[]{}<>\\&#@*_=-0\0\x1b\x85\u2028\ufeff²İ字😀", "\n\n", "-->", "null", "[]",
    "{}", "\\ud800", "9" * 5000, "[" * 700, "<p>" * 300, "Ada: ", "text", '"text": ', '"type": 1, ',
    "(CONT'D)",
]  # fmt: skip
OPTIONS = [
    {}, {}, {"lines": True}, {"pairs": True}, {"speaker": "Ada"}, {"column": "text"},
    {"column": "2"}, {"raw": True},
]  # fmt: skip


def read_a_changed_file(random):
    name, text = random.choice([*FILES.items()])
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        start = random.randrange(len(text) + 1)
        end = start + random.choice([0, 0, 1, 1, 5, 30, 1000])
        text = (
            text[:start]
            + random.choice([random.choice(PIECES), "", text[start:end] * 2])
            + text[end:]
        )
    if random.random() < 0.1:
        name = random.choice([*FILES])
    Path(name).write_bytes(
        text.encode(random.choice(["utf-8"] * 8 + ["utf-16", "cp1252"]), "replace")
    )
    options, way = random.choice(OPTIONS), random.random()
    if way < 0.2:
        count_speakers([name], {}, Observer())
    elif way < 0.3:
        list(read_entries(name, {"column": "text"} if way < 0.25 else {}, Observer()))
    else:
        "".join(textgen.read(name, **options)).encode()


def test_a_changed_file_is_read_or_gets_a_clear_error(fuzz):
    fuzz(read_a_changed_file, 600)
