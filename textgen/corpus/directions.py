"""What in a play is not spoken: headings and stage directions."""

import re
from collections.abc import Iterable, Iterator, Sequence

from textgen.corpus.speakers import Speech

_DIVISIONS = (
    "act|scene|chapter|episode|part|acte|scène|acto|escena|atto|akt"
    "|aufzug|auftritt|szene|действие|явление|сцена|картина|акт|پرده|پرده‌ی|صحنه|صحنه‌ی|الفصل|المشهد"
)
_HEADING = re.compile(
    rf"""[\s_*#=]*(?:
        (?=[^a-zа-я])(?i:{_DIVISIONS})(?:\s+(?:[IVXLC]+|\d+)\b(?!\s[a-z]|['’])|(?:\s+\w+)?\s*(?:[.:]?$|:))
      | (?:ACT|SCENE|FINIS|Actus|Sc[ao]?ena)\b
      | (?i:first|second|third|fourth|fifth)\ (?i:act|scene)\.?$
      | (?:\d+\.?\s+)?(?:INT|EXT|I/E)[./\ ]
      | (?:[A-Z]+\ )*(?:CUT|FADE|DISSOLVE)\ (?:TO|IN|OUT)\b
      | (?=[^a-zа-я])(?i:(?:the\ )?(?:end|curtain)|finis|занавес|contents|(?:act[-\ ])?drop|tableau
          |dramatis\ person\w+|persons\ represented|(?:cast\ of\ )?characters|cast|setting
          |commercial\ break|(?:opening|closing|end)\ credits)[.:_*\s]*$
      | (?i:title|setting|(?:written|directed|transcribed|teleplay|story)\ by):
      | (?:(?:Opening|Closing|End)\ )?[Cc]redits(?:\ sequence)?\.?$
      | (?:Written|Directed|Transcribed|Teleplay|Story|Transcript)\ (?:by|By)\ [A-Z]
      | (?:Like|Share)\ this: | Page\ \d+(?:\ of\ \d+)?$ | (?:Copyright\ )?©
      | (?:[A-Z][\w'’]+\ ){{1,3}}(?:[a-z]+\ ){{0,2}}[Ll]og[,.:]\ (?i:stardate|supplemental)
      | 第.{{1,4}}[幕场場](?:\s|[:：]|$)
    )""",
    re.VERBOSE,
)
_MOVEMENT = re.compile(
    r"[\s_]*(?:(?:Enters?|Re-enter|Exits?|Exeunt|Manet|ENTER|EXIT|EXEUNT)(?:[._]*$|\.?\s+(?!into|in\b))"
    r"|(?:Входит|Входят|Уходит|Уходят)\b|\(?(?:MORE|CONTINUED)\)?:?$"
    r"|(?:Пауза|Молчание|Pause|A pause)\.$)"
)
# Old editions leave `[Exit.` open, and a long direction closes only in a later paragraph.
_BRACKETED = re.compile(r"\[[^\[\]]*(?:\]|$)|^[^\[\]]*\]|【[^【】]*】|\{[^{}]*\}")
_PARENTHESISED = re.compile(r"[(（][^()（）]*[)）]")
# Directions do not ask, exclaim, trail off, or say "I" and "you".
SOUNDS_SPOKEN = re.compile(
    r"[?!？！؟…我你]|\b(?:I|[Mm][ey]|[Yy]our?|[Tt]h(?:ou|ee|y)|(?i:я|мне|меня|мы|ты|вы|вас|من|تو))\b"
)
_MUMBLED = re.compile(
    r"\((?=[^()]*(?:[?!]|\bI\b|\b[Yy]ou\b))[^()]+\)|\([A-ZА-Я]\S* [^()]+ [^()]+\.\)"
)
_BETWEEN_SENTENCES = re.compile(r"(?:^|[.?!…:—。？！：؟-])\s*[(（]|[.。][)）]")


def is_heading(line: str) -> bool:
    """An act, a scene, a screenplay's slug line, or the like. It ends the speech before it."""
    return _HEADING.match(line) is not None


def is_movement(line: str) -> bool:
    """An entrance or an exit, which many editions print without brackets."""
    return _MOVEMENT.match(line) is not None


def parentheses_are_directions(speeches: Iterable[str]) -> bool:
    """Directions stand between sentences; a speaker's own parentheses stand within them."""
    between = total = 0
    for speech in speeches:
        between += len(_BETWEEN_SENTENCES.findall(speech))
        total += len(_PARENTHESISED.findall(speech))
    return 2 * between >= total


def mumblers(speeches: Iterable[Speech]) -> set[str]:
    """Those whose every speech is a sentence in parentheses, which are then no directions."""
    speakers: dict[str, bool] = {}
    for speaker, text in speeches:
        speakers[speaker] = speakers.get(speaker, True) and bool(_MUMBLED.fullmatch(text))
    return {speaker for speaker, mumbles in speakers.items() if mumbles}


def without_directions(speeches: Sequence[Speech]) -> Iterator[Speech]:
    parentheses, unheard = parentheses_are_directions(s.text for s in speeches), mumblers(speeches)
    for speaker, text in speeches:
        yield Speech(
            speaker, text[1:-1] if speaker in unheard else drop_directions(text, parentheses)
        )


def drop_directions(paragraph: str, parentheses: bool) -> str:
    """What is spoken of a paragraph that has been joined into one line."""
    patterns = (_BRACKETED, _PARENTHESISED) if parentheses else (_BRACKETED,)
    spoken = paragraph
    for pattern in patterns * 2:  # the second round takes those that held another
        spoken = pattern.sub("\0", spoken)
    if spoken == paragraph:
        return paragraph
    spoken = re.sub(r"\0[\s\0]*\0", "\0", spoken)  # or the patterns below would try every one
    # The stop after `(aside).` belongs to the direction, as do the marks of its italics.
    spoken = re.sub(r"_\0_|\*\0\*", "\0", spoken)
    spoken = re.sub(r"(^|[.?!…])(?:\s*\0)+[.:,](?!\.)", r"\1 ", spoken)
    spoken = re.sub(r"\s*\0+(?=[.,;:?!])|(?<=[，。！？])\0+", "", spoken)
    return " ".join(spoken.replace("\0", " ").split())
