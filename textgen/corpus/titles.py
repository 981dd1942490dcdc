"""The usual titles of a table's columns, and of the keys of JSON records."""

# Lists of words are easier to read as text.
# ruff: noqa: SIM905

import re

from textgen.corpus.normalize import normalize

SPEAKER_TITLES = frozenset(
    "character speaker name char person player role who author user username sender from".split()
)
TEXT_TITLES = frozenset(
    "line lines dialogue dialog text speech utterance quote sentence message content body words "
    "transcript tweet playerline tweets fulltext lyrics contents utterances messages post posts "
    "poem review comment sentences quotes".split()
)
INPUT_TITLES = frozenset("input source src prompt question".split())
OUTPUT_TITLES = frozenset("output target tgt trg response completion answer".split())
# These show that a row is a header, but not which way the user wants to convert.
PAIR_TITLES = INPUT_TITLES.union(
    OUTPUT_TITLES,
    "in out from to x y word spelling pronunciation phonemes phones ipa lemma form singular plural "
    "text label original translation transliteration date iso before after english french german "
    "spanish italian russian persian chinese latin en fr de es ru fa zh".split(),
)
SCENE_TITLES = frozenset("play act scene season episode chapter conversation".split())
SENDER_TITLES = frozenset("author user username sender from".split())  # of typed messages
LOG_TITLES = SENDER_TITLES.union("message date time datetime timestamp ts created sent".split())


def column_key(title: str) -> str:
    """`PlayerLine`, `player_line` and `Player Line` all give `player line`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", normalize(title))
    return " ".join(spaced.casefold().split())
