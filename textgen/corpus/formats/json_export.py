"""JSON of any shape, such as what Telegram, Discord or Twitter exports."""

import html
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from textgen.corpus.content import Content, Input
from textgen.corpus.rows import Record, cell_text, object_rows
from textgen.corpus.titles import SPEAKER_TITLES, TEXT_TITLES, column_key
from textgen.errors import TextgenError

TAKEN_FOR = "JSON; only its text is kept, without service messages or retweets"

_TWITTER = re.compile(r"window\.YTD\.[\w.]+\s*=")
# Discord has a type of its own for each kind of notice.
_SERVICE_TYPE = re.compile(r"service|Call|Recipient.*|Channel.*|Guild.*|Thread.*")
_OF_MESSAGE = {"id", "date", *SPEAKER_TITLES}


def matches(input: Input) -> bool:
    suffix = input.file.suffix
    return suffix == ".json" or (suffix == ".js" and bool(_TWITTER.match(input.opening)))


def read(input: Input) -> Content:
    name, options = input.file.name, input.options
    documents = list(_documents(name, _TWITTER.sub("", input.text(), 1)))
    asked = [
        column_key(title).replace(" ", "") for title in (options.get("column") or "").split(",")
    ]
    records = [*_records(documents, {*asked} - {""} or TEXT_TITLES)]
    if input.wants_table and (options.get("pairs") or not records):
        records = [*_records(documents, ())]
    if not records:
        return Content(
            ["".join(f"{text}\n" for text in map(cell_text, _strings(documents)) if text)]
        )
    kept = [(n, _decoded(r)) for n, r in enumerate(records, 1) if not _is_service(r)]
    if passed_over := len(records) - len(kept):
        input.observer.remark(f"{name}: service messages or retweets left out: {passed_over:,}.")
    return Content(tables=[object_rows(lambda: iter(kept))])


def _documents(name: str, text: str) -> Iterator[Any]:
    """Some programs write JSON Lines under this suffix."""
    decoder, place, next_value = json.JSONDecoder(strict=False), 0, re.compile(r"[^\s;]")
    while found := next_value.search(text, place):
        try:
            document, place = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise TextgenError(
                f"{name}, line {line}: not valid JSON; mend it, or add --raw."
            ) from None
        yield document


def _walk(value: Any, stops_at: Any) -> Iterator[Any]:
    """Each value for which `stops_at` holds, in order, without looking within those."""
    stack = [value]
    while stack:
        if stops_at(value := stack.pop()):
            yield value
        elif isinstance(value, dict | list):
            stack += reversed(value.values() if isinstance(value, dict) else value)


def _records(documents: list[Any], titles: Collection[str]) -> Iterator[Record]:
    """The objects with text under one of `titles`; without any, those that hold no others."""

    def is_record(value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        if not titles:
            return not any(
                isinstance(v, dict | list) and any(_walk(v, _is_object)) for v in value.values()
            )
        return any(
            column_key(k).replace(" ", "") in titles and _is_text(v) for k, v in value.items()
        )

    return _walk(documents, is_record)


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _is_text(value: Any) -> bool:
    """A string, or a list of its styled pieces. A list of messages is not."""
    pieces = value if isinstance(value, list) else [value]
    return all(isinstance(piece, str) or _is_styled(piece) for piece in pieces)


def _is_styled(piece: Any) -> bool:
    return _is_object(piece) and {"type", "text"} <= piece.keys() and not _OF_MESSAGE & piece.keys()


def _strings(documents: list[Any]) -> Iterator[str]:
    return _walk(documents, lambda value: isinstance(value, str))


def _is_service(record: Record) -> bool:
    is_retweet = str(record.get("full_text")).startswith("RT @") or "retweeted_status" in record
    is_notice = _SERVICE_TYPE.fullmatch(str(record.get("type"))) or "subtype" in record
    return bool(is_retweet or is_notice)


def _decoded(record: Record) -> Record:
    if "id_str" in record:  # Twitter escapes its text as if for a web page
        return {k: html.unescape(v) if isinstance(v, str) else v for k, v in record.items()}
    if "from_id" in record and isinstance(pieces := record.get("text"), list):  # Telegram's styles
        return record | {"text": "".join(p if isinstance(p, str) else p["text"] for p in pieces)}
    return record
