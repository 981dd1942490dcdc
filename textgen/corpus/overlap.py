"""Finding held-out text that the training text repeats, as a second edition of a book would."""

from collections.abc import Iterable

_SHORTEST = 25  # characters; a shorter sentence may come again by chance
_REPEATED_SHARE = 0.15


def unrepeated(held_out: list[str], training: Iterable[str], is_items: bool) -> list[str]:
    """The held-out items or passages that the training text does not have."""
    parts_of = _items if is_items else _sentences
    parts = [
        {part for part in parts_of(text) if is_items or len(part) >= _SHORTEST} for text in held_out
    ]
    sought, found = set().union(*parts), set()
    for text in training:
        found |= sought.intersection(parts_of(text))
    return [
        t
        for t, own in zip(held_out, parts, strict=True)
        if len(own & found) <= _REPEATED_SHARE * len(own)
    ]


def _items(text: str) -> list[str]:
    return text.split("\n")[:-1]


def _sentences(text: str) -> list[str]:
    """However they are wrapped; and the lines too, for a text without full stops."""
    return (
        " ".join(text.replace("。", ". ").split()).split(". ")
        if ". " in text or "。" in text
        else _items(text)
    )
