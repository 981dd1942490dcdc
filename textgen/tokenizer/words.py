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
# What clings to the text after it: an opening mark, a dash, a currency sign, or an elided word.
_CLINGS_ON = re.compile(
    r"""(?:[\s(\[{“‘«„¿¡#@/\\_\u200c\u2010-\u2015-]|(?:^|[\s(\[“‘"'—-])["']|(?<!\d)[$£€¥]"""
    r"""|\b(?i:[cdjlmnost]|qu|un|all|dell|nell)['’])\Z"""
)
# And to the text before it: a closing mark, a dash, or the end of a contraction.
_CLINGS_BACK = re.compile(
    r"""[\s)\]}”»,.;:!?…%°/\\_،؛؟۔।\u200c\u2010-\u2015\u0300-\u036f-]|["'’](?![\w"'“‘(\[])"""
    r"""|['’](?i:[dmst]|ll|re|ve)\b"""
)
_SPACED_DASH = re.compile(r"\S [-–—]+\Z")
_SIGNED = re.compile(r"[-.]\d")
_CONTRACTION = re.compile(r"(?i)\w['’]\|(?:[dmst]|ll|re|ve)\b")
_FULL_WIDTH = re.compile(rf"[{_UNSPACED}\u3000-\u303f\uff00-\uff65]")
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
    line, before, after = before.rpartition("\n")[2], before[-8:], after[:8]
    if before[-1].isspace() or after[0].isspace():
        return False
    # These marks look alike at both ends, so an odd number of them means that one is open.
    if before[-1] in '"_' and line.count(before[-1]) % 2 == 0:
        before = before[:-1] + ")"
    if after[0] in '"_' and line.count(after[0]) % 2 == 0 and after[1:].strip():
        after = "(" + after[1:]
    if _SPACED_DASH.search(before) or (_SIGNED.match(after) and before[-1].isalpha()):
        return True
    return not (
        _CLINGS_ON.search(before)
        or _CLINGS_BACK.match(after)
        or _CONTRACTION.match(f"{before[-2:]}|{after}")
        or _FULL_WIDTH.search(before[-1] + after[0])
    )
