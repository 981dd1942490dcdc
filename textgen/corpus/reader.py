"""The one way in: sources to clean text, for every command that reads any."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from textgen.corpus.blocks import cut_blocks, split_lines
from textgen.corpus.content import Content, Input
from textgen.corpus.decoding import NotTextError
from textgen.corpus.files import open_files
from textgen.corpus.formats import format_of
from textgen.corpus.normalize import straighten_quotes
from textgen.corpus.plays import play_speeches
from textgen.corpus.script import Script
from textgen.corpus.speakers import Cast, ChatLog, Speaker, Speech
from textgen.corpus.tables import (
    Entry,
    pair_titles,
    table_entries,
    table_pairs,
    table_speeches,
    table_texts,
)
from textgen.corpus.unwrap import join_lines
from textgen.errors import TextgenError, UsageError
from textgen.observer import Observer
from textgen.options import ReadOptions, Source, checked, listed, select

_NAMES_SHOWN = 3


@dataclass
class Document:
    """One file's text. Its blocks must be used up before the next document is asked for."""

    name: str
    blocks: Iterator[str]

    def whole_lines(self) -> Iterator[str]:
        """The blocks, and a last line end if they lack one: the next file starts a line."""
        block = ""
        for block in self.blocks:
            yield block
        if not block.endswith("\n"):
            yield "\n"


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


def read_entries(
    source: Source, options: ReadOptions, observer: Observer, columns: Sequence[str] = ()
) -> Iterator[Entry]:
    """Each row of a table, and each line of another file up to the last that is not blank."""
    if options.get("speaker"):
        yield from (Entry([line], [], []) for line in read_lines(source, options, observer))
        return
    check_reading([source], options)
    options = options | {"column": ",".join(columns)} if columns else options
    for name, content in _contents(source, options, observer):
        if columns and content.tables is None:
            raise TextgenError(f"{name} is not a table; save it as CSV or as a spreadsheet.")
        for rows in content.tables or ():
            yield from table_entries(name, rows, options, columns)
        blank = 0
        for line in split_lines(content.text):
            if line.strip():
                yield from [Entry([""], [], [])] * blank
                yield Entry([line], [], [])
            blank = 0 if line.strip() else blank + 1


def count_speakers(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> list[Speaker]:
    """Who speaks in the sources, most speeches first."""
    check_reading(sources, options)
    cast = Cast()
    for speeches in _speeches_by_file(sources, options, observer):
        cast.add(speeches)
    return cast.speakers()


def _contents(
    source: Source, options: ReadOptions, observer: Observer, wants_speeches: bool = False
) -> Iterator[tuple[str, Content]]:
    """Each file's name and content. Afterwards, the observer hears what they were taken for."""
    passed_over: list[str] = []
    kinds: Counter[str] = Counter()
    for file in open_files(source, passed_over, observer):
        try:
            kind = format_of(input := Input(file, options, observer, wants_speeches))
            content = kind.read(input)
            if content.tables is None and content.speeches is None:
                if (text := _unless_blank(iter(content.text))) is None:
                    raise NotTextError(f"{_shown(source)} is empty; give a source with text in it.")
                content = Content(text)
        except NotTextError:
            if file.named_by_user:
                raise
            passed_over.append(file.name)
        else:
            kinds[kind.TAKEN_FOR] += 1
            yield file.name, content
    if kinds:
        counted = (f"{count:,} as {kind}" for kind, count in kinds.items())
        observer.source_read(
            _shown(source), ". ".join(counted) if kinds.total() > 1 else next(iter(kinds))
        )
    if passed_over:
        count = len(passed_over)
        names = ", ".join(passed_over[:_NAMES_SHOWN]) + (", ..." if count > _NAMES_SHOWN else "")
        observer.remark(
            f"Passed over {count:,} hidden, empty or non-text file{'s' * (count > 1)} "
            f"in {_shown(source)} ({names})."
        )


def _clean(name: str, content: Content, options: ReadOptions, observer: Observer) -> Iterable[str]:
    if content.tables is None:
        lines = map(str.strip, split_lines(content.text))
        return _end_lines(lines) if options.get("lines") else content.text
    cells = table_pairs if options.get("pairs") else table_texts
    texts = (text for rows in content.tables for text in cells(name, rows, options, observer))
    is_joined = options.get("lines") and not options.get("pairs")
    return _end_lines(join_lines(text.split("\n")) if is_joined else text for text in texts)


def _whole_documents(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> Iterator[Document]:
    for source in sources:
        has_text = False
        for name, content in _contents(source, options, observer):
            if clean := _unless_blank(cut_blocks(_clean(name, content, options, observer))):
                has_text = True
                yield Document(name, clean)
        if not has_text:
            wanted = "pairs" if options.get("pairs") else "text"
            raise TextgenError(f"{_shown(source)} has no {wanted} in it; give another source.")


def _speeches_by_file(
    sources: Sequence[Source], options: ReadOptions, observer: Observer
) -> Iterator[list[Speech]]:
    for source in sources:
        has_speeches = False
        for name, content in _contents(source, options, observer, wants_speeches=True):
            if content.speeches is not None:
                parts = [content.speeches]
            elif content.tables is not None:
                parts = [table_speeches(name, rows, options, observer) for rows in content.tables]
            else:
                parts = [play_speeches(text.split("\n")) for text in content.text]
            is_log = any(isinstance(part, ChatLog) for part in parts)
            speeches = (ChatLog if is_log else list)(chain(*parts))
            has_speeches |= bool(speeches)
            yield speeches
        if not has_speeches:
            raise TextgenError(
                f"Found no speakers in {_shown(source)}; it needs lines such as 'Name: speech', "
                "or --speaker-column if it is a table."
            )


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
