"""The ways in which a line of a play or a transcript can begin with a speaker's name."""

import re

_TITLE = r"(?i:mr|mrs|ms|messrs|dr|prof|rev|st|sr|sra|jr|mme|mlle|capt|col|gen|lt|sgt|hon|gov|sen)"
# Not \w, which lacks the vowel signs of Indian scripts and the joiner of Persian.
_WORD = r"""[^\s.,:;!?()\[\]<>"“”„«»*…—|=：，。！？；、（）【】「」،؟]{1,30}"""
# A, I and Q are no initials: they are the answer, the pronoun and the question.
_ABBREVIATION = rf"(?:{_TITLE}|[B-HJ-PR-Z]|\d|{_WORD}(?=\. (?:and|&) {_WORD}\.))\. ?"
_NAME = rf"(?P<name>(?:{_ABBREVIATION}|{_WORD} ){{0,5}}(?!(?i:mrs?)\.){_WORD})"
# Before a colon, a stop cannot be the end of the label.
_FREE_NAME = rf"(?P<name>(?:{_WORD}(?:\.|[.,]? )){{0,5}}{_WORD})\.?"
ASIDE = r"(?:\s*[(\[（][^()\[\]（）]*[)\]）])"
_FRENCH_ASIDE = r"(?<=[A-ZÀ-Þ]{2}), [^.!?]+\."
_DATE = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[\sT]+|\w+day at )"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?(?i:[ap]\.?m\b\.?))?(?:Z|[+-]\d\d:?\d\d)?"
_TIME = rf"[\[(]?{_DATE}?{_CLOCK}[\])]?"
CLOCK = re.compile(_CLOCK)
TIMESTAMP = re.compile(rf"\u200e?{_TIME}(?:\s+(?:[-–|]\s)?|(?<=[\])]))")
# On a tie, the earlier style wins.
STYLES = {
    # Name: speech
    "colon": re.compile(rf"[*_]*{_FREE_NAME}\**{ASIDE}*\s?(?::(?!//|\d\d)|：)(?:[*_]+(?!\S))?"),
    # NAME (V.O.), above a speech
    "bare": re.compile(rf"[*_]*{_NAME}\**(?:{ASIDE}*|{_FRENCH_ASIDE})$"),
    # NAME. speech, or NAME [aside] speech
    "stop": re.compile(rf"[*_]*{_NAME}\**(?:\.[*_]*(?!\S)(?! \.)|\.?(?=\s*[(\[])|\.(?=[-—]))"),
    # Name 10:32, above a message
    "timed": re.compile(rf"{_NAME}\s+(?:[-—] )?{_TIME}$"),
    # NAME, then a tab, spaces or a dash
    "gap": re.compile(rf"{_NAME}(?:[\t\u3000]|  +| ?[—–] | -+ )"),
    # <name> speech
    "enclosed": re.compile(r"[<【\[][@+ ]?(?P<name>[^<>【】\[\]/]{1,30})[>】\]]:?(?=.)"),
}
# No sentence begins like these, so any name will do. They are the styles of transcripts.
TRANSCRIPT_STYLES = ("colon", "timed", "enclosed")
