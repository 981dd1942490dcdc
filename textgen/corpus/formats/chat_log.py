"""WhatsApp and IRC logs. A chat has no stage directions, so a message is kept whole."""

import re

from textgen.corpus.blocks import split_lines
from textgen.corpus.content import Content, Input
from textgen.corpus.speakers import ChatLog, Speech
from textgen.corpus.unwrap import join_lines

TAKEN_FOR = "a chat log; times, notices and attachments removed"

_LINES_SEEN = 150
# Every locale has three numbers for the date and two for the time, with a word or two among them.
_DATE = r"\d{1,4}[-/.]\s?\d\d?[-/.]\s?\d{1,4}"
_CLOCK = r"\d\d?(?:[:.]| h )\d\d(?:[:.]\d\d)?"
_WORDS = r"[^\d\[\]\n]{0,16}?"
_STAMP = rf"(?:{_DATE}{_WORDS}{_CLOCK}|{_CLOCK}{_WORDS}{_DATE}){_WORDS}"
_WHATSAPP = re.compile(rf"(?:\[{_STAMP}\]|{_STAMP}\s[-–])\s(?:(?P<name>[^:]{{1,60}}):(?:\s|$))?")
_IRC = re.compile(r"(?:[\[(]?[\d:./ T-]{4,25}[\])]? *)?<[@+%~& ]?(?P<name>[^\s<>/]{1,30})>[ \t]")
_MARKS = "\u200e\u200f\u202a\u202c"  # of the direction of writing
_PLACEHOLDER = re.compile(
    # An iPhone begins whatever it writes itself with U+200E, in any language.
    r"\u200e.*|<[^<>]{4,}>|\S+\.\w{3,4} \([^()]+\)|null|(?:live )?location(?: shared|: http\S+)"
    r"|(?:This message was|You) deleted(?: this message)?\.?|Missed (?:voice|video) call"
    r"|(?:image|video|audio|sticker|GIF|document) omitted"
)
_EDITED = re.compile(r"\u200e<[^<>]+>$|<This message was edited>$")


def matches(input: Input) -> bool:
    lines = [_unmarked(line) for line in input.opening.split("\n")[:_LINES_SEEN] if line.strip()]
    said = [m for line in lines if (m := _WHATSAPP.match(line) or _IRC.match(line)) and m["name"]]
    # Lines of markup begin like those of IRC, and a program's log like those of WhatsApp.
    is_other = "</" in input.opening and not any(
        line[0].isdigit() or line[0] == "[" for line in lines
    )
    is_other |= any(m["name"] in ("INFO", "DEBUG", "WARNING", "ERROR") for m in said)
    return len(said) >= max(2, len(lines) / 4) and not is_other


def read(input: Input) -> Content:
    messages: list[tuple[str, list[str]]] = []
    parts: list[str] = []  # of the message that an unstamped line would go on with
    for line in split_lines(input.blocks()):
        line = line.lstrip(_MARKS + " \t")
        if stamped := _WHATSAPP.match(line):
            text, parts = line[stamped.end() :].strip(), []
            if stamped["name"]:  # or else it is a notice
                messages.append((_unmarked(stamped["name"]).lstrip("~\u202f "), parts))
                parts.append("" if _PLACEHOLDER.fullmatch(text) else text)
        elif said := _IRC.match(line):
            messages.append((said["name"], [line[said.end() :]]))
        else:
            parts.append(line)
    spoken = (Speech(name, _EDITED.sub("", join_lines(texts)).strip()) for name, texts in messages)
    return Content.of_speeches(ChatLog(speech for speech in spoken if all(speech)))


def _unmarked(text: str) -> str:
    return re.sub(f"[{_MARKS}]", "", text).strip()
