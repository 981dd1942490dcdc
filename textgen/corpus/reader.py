"""The one way in: sources to clean text, for every command that reads any."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.corpus.decoding import NotTextError, decode
from textgen.corpus.files import File, open_files
from textgen.corpus.gutenberg import strip_boilerplate
from textgen.corpus.normalize import straighten_quotes
from textgen.corpus.script import Script
from textgen.corpus.speakers import Cast, ChatLog, Speaker, Speech
from textgen.corpus.tables import pair_titles, table_pairs, table_speeches, table_texts
from textgen.corpus.unwrap import join_lines, unwrap
from textgen.errors import TextgenError, UsageError
from textgen.observer import Observer
from textgen.options import ReadOptions, Source, checked, listed, select

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
_NAMES_SHOWN = 3


@dataclass
class Document:
    """One file's text. Its blocks must be used up before the next document is asked for."""

    name: str
    blocks: Iterator[str]


def check_reading(sources: Sequence[Source], options: ReadOptions) -> None:
    if not sources or "" in sources:
        raise UsageError("No source was given; name a file, a folder, - or gutenberg:NUMBER.")
    checked(ReadOptions, select(ReadOptions, options))
    if options.get("pairs") and any(map(options.get, ("lines", "speaker", "speaker_column"))):
        raise UsageError(
            "--pairs does not go with --lines, --speaker or --speaker-column; leave one out."
        )
    if options.get("pairs") and [*map(bool, pair_titles(options))] not in ([], [True, True]):
        raise UsageError("With --pairs, --column names two columns: --column INPUT,OUTPUT.")


def read_documents(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> Iterator[Document]:
    """The clean text of each file. Where it is items, each line of it is one."""
    check_reading(sources, options)
    if options.get("speaker"):
        texts = (
            line.text for line in read_script(sources, options, observer).lines() if line.voice
        )
        return iter([Document(str(sources[0]), cut_blocks(_end_lines(texts)))])
    documents = _whole_documents(sources, options, observer)
    if options.get("straight_quotes"):  # last, since a table's own quotation marks are straight
        return (Document(d.name, map(straighten_quotes, d.blocks)) for d in documents)
    return documents


def read_script(sources: Sequence[Source], options: ReadOptions, observer: Observer) -> Script:
    """Every speech, with those of `options["speaker"]` marked."""
    files = _speeches_by_file(sources, options, observer)
    clean = straighten_quotes if options.get("straight_quotes") else str
    return Script.of(files, listed(options.get("speaker")), clean)


def read_lines(source: Source, options: ReadOptions, observer: Observer) -> Iterator[str]:
    """The lines that are not blank, without their line ends."""
    for document in read_documents([source], options, observer):
        yield from filter(str.strip, split_lines(document.blocks))


def count_speakers(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> list[Speaker]:
    """Who speaks in the sources, most speeches first."""
    check_reading(sources, options)
    cast = Cast()
    for speeches in _speeches_by_file(sources, options, observer):
        cast.add(speeches)
    return cast.speakers()


def _text_files(
    source: Source, options: ReadOptions, observer: Observer
) -> Iterator[tuple[File, Iterator[str]]]:
    passed_over: list[str] = []
    for file in open_files(source, passed_over, observer):
        try:
            blocks = _unless_blank(decode(file, options.get("encoding"), observer))
            if blocks is None:
                raise NotTextError(f"{_shown(source)} is empty; give a source with text in it.")
        except NotTextError:
            if file.named_by_user:
                raise
            passed_over.append(file.name)
        else:
            yield file, blocks
    if passed_over:
        count = len(passed_over)
        names = ", ".join(passed_over[:_NAMES_SHOWN]) + (", ..." if count > _NAMES_SHOWN else "")
        observer.remark(
            f"Passed over {count:,} hidden, empty or non-text file{'s' * (count > 1)} "
            f"in {_shown(source)} ({names})."
        )


def _clean(
    file: File, blocks: Iterator[str], options: ReadOptions, observer: Observer
) -> Iterable[str]:
    if options.get("pairs"):
        return _end_lines(table_pairs(file.name, blocks, options, observer))
    if _is_table(file, options):
        texts = table_texts(file.name, blocks, options)
        return _end_lines(join_lines(t.split("\n")) if options.get("lines") else t for t in texts)
    if not options.get("raw"):
        blocks = (unwrap(text) if is_book else text for text, is_book in strip_boilerplate(blocks))
    return _end_lines(map(str.strip, split_lines(blocks))) if options.get("lines") else blocks


def _whole_documents(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> Iterator[Document]:
    for source in sources:
        has_text = False
        for file, blocks in _text_files(source, options, observer):
            if clean := _unless_blank(cut_blocks(_clean(file, blocks, options, observer))):
                has_text = True
                yield Document(file.name, clean)
        if not has_text:
            wanted = "pairs" if options.get("pairs") else "text"
            raise TextgenError(f"{_shown(source)} has no {wanted} in it; give another source.")


def _speeches_by_file(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> Iterator[list[Speech]]:
    # Its many patterns take a while to compile, and most jobs read no play.
    from textgen.corpus.plays import play_speeches

    for source in sources:
        has_speeches = False
        for file, blocks in _text_files(source, options, observer):
            if _is_table(file, options) or file.suffix == ".json":
                speeches = table_speeches(file.name, blocks, options)
            else:
                # The lines stay wrapped, because where they break shows where speeches begin.
                parts = [play_speeches(text.split("\n")) for text, _ in strip_boilerplate(blocks)]
                is_log = any(isinstance(part, ChatLog) for part in parts)
                speeches = (ChatLog if is_log else list)(chain(*parts))
            has_speeches |= bool(speeches)
            yield speeches
        if not has_speeches:
            raise TextgenError(
                f"Found no speakers in {_shown(source)}; it needs lines such as 'Name: speech', "
                "or --speaker-column if it is a table."
            )


def _is_table(file: File, options: ReadOptions) -> bool:
    is_asked_for = bool(options.get("column") or options.get("speaker_column"))
    return is_asked_for or (file.suffix in _TABLE_SUFFIXES and not options.get("raw"))


def _unless_blank(blocks: Iterator[str]) -> Iterator[str] | None:
    """The same blocks, or None if they hold only white space."""
    seen = []
    for block in blocks:
        seen.append(block)
        if block.strip():
            return chain(seen, blocks)
    return None


def _end_lines(texts: Iterable[str]) -> Iterator[str]:
    return (text + "\n" for text in texts if text)


def _shown(source: Source) -> str:
    return "Standard input" if source == "-" else str(source)
