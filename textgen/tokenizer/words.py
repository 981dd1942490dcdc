"""Where words and sentences end, in any script."""

import re

# Listing punctuation, not letters, keeps vowel signs and zero-width joiners inside their words.
_PUNCTUATION = r"!-/:-@\[-`{-~¡«»¿،؛؟۔।॥\u2010-\u2027\u2030-\u205e\u3001-\u303f！-／：-？"
# Scripts that are written without spaces. Each of their characters counts as a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_LETTERS = rf"[^\s{_PUNCTUATION}{_UNSPACED}]"
_WORD = rf"(?:[{_UNSPACED}]|{_LETTERS}+(?:['’-]{_LETTERS}+)*)"

# Everything that a terminal might obey, apart from the line end and the tab.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
WORD = re.compile(_WORD)
UNSPACED = re.compile(f"[{_UNSPACED}]")
# What a dictionary would list: a hyphen parts two of these, and an apostrophe does not.
_SPELLED = rf"{_LETTERS}+(?:['’]{_LETTERS}+)*"
SPELLED_WORD = re.compile(rf"{_SPELLED}|[{_UNSPACED}]")
_OPEN_WORD = re.compile(rf"(?<!{_LETTERS}){_SPELLED}['’]?\Z")
# A word or any other single character, with the space before it. Matches cover the whole text.
WORD_OR_MARK = re.compile(rf" ?(?:{_WORD}|\S)|\s")
# What stands between spaces, with the space before it. Matches cover the whole text.
SPACED_RUN = re.compile(r" ?(?:\S+|\n)|\s")
# A word with the punctuation that clings to it, as a reader would point at it.
WRITTEN_WORD = re.compile(
    rf"\s*(?:[{_PUNCTUATION}]*[{_UNSPACED}][{_PUNCTUATION}]*|[^\s{_UNSPACED}]+)"
)

SENTENCE_MARKS = ".?!…。？！؟।\n"
_CLOSERS = r"""["'”’»)\]」』]*"""
_NOT_A_TITLE = r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\b[A-HJ-Z])"
# A full stop counts only once the space after it is there: "3." may yet become "3.14".
SENTENCE_END = re.compile(
    rf"(?:{_NOT_A_TITLE}\.|[!?…؟۔।]){_CLOSERS}(?=\s)|[。！？]{_CLOSERS}(?=[^”’」』。！？])"
)
_ENDS_WORD = re.compile(r"""(?:[^\W_]|[\u0300-\u036f\u0900-\u0dff.,;:!?…،؛؟)\]”»]|\S["'’])\Z""")
_BEGINS_WORD = re.compile(r"""[^\W_]|[(\[“‘«]|"\w""")
_LAST_WORD = re.compile(r" *[^ \n]*\Z")
_LONGEST_TAIL = 32


def split_last_word(text: str) -> tuple[str, str]:
    """`text` up to a place that no token spans, and the rest."""
    match = _LAST_WORD.search(text, max(0, len(text) - _LONGEST_TAIL))
    cut = match.start() if match else len(text)
    return text[:cut], text[cut:]


def split_open_word(text: str) -> tuple[str, str]:
    """`text` up to the word that one more letter would belong to, and that word."""
    match = _OPEN_WORD.search(text)
    return (text[: match.start()], match[0]) if match else (text, "")


def needs_space(before: str, after: str) -> bool:
    """Whether a reader would take the two as separate words that have lost the space between."""
    is_apostrophe = before[-1] in "'’" and before[-2:-1].isalpha()
    if is_apostrophe or UNSPACED.search(before[-1] + after[0]):
        return False
    return bool(_ENDS_WORD.search(before[-2:]) and _BEGINS_WORD.match(after))
