import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile

import pytest

from tests.corpus.packing import as_zip
from textgen.corpus import files
from textgen.corpus.files import source_name
from textgen.corpus.reader import check_reading, read_lines
from textgen.errors import TextgenError, UsageError
from textgen.options import ReadOptions

TEXT = "The ferry left at six.\nNobody was aboard.\n"
TREE = {
    "b.txt": b"bee\n",
    "a/z.txt": b"zed\n",
    "a.txt.gz": gzip.compress(b"ay\n"),
    ".notes.txt": b"hidden\n",
    "empty.txt": b"",
    "models/m.safetensors": b'{"looks": "like text"}',
    "picture.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
}


def as_tar(tree, compression=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, content in tree.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_unpacked(reading, suffix, codec):
    path = reading.save(f"ferry.txt.{suffix}", codec.compress(TEXT.encode()))
    assert reading.documents(path) == [("ferry.txt", TEXT)]


@pytest.mark.parametrize("name", ["books", "books.zip", "books.tar", "books.tar.xz", "books.tgz"])
def test_folders_and_archives_give_the_same_texts_in_the_same_order(reading, name):
    if name == "books":
        for path, content in TREE.items():
            reading.save(f"books/{path}", content)
    else:
        compression = {"books.tar.xz": "xz", "books.tgz": "gz"}.get(name, "")
        reading.save(name, as_zip(TREE) if name.endswith("zip") else as_tar(TREE, compression))
    documents = reading.documents(reading.folder / name)
    assert documents == [("z.txt", "zed\n"), ("a.txt", "ay\n"), ("b.txt", "bee\n")]
    [remark] = reading.remarks
    assert remark.startswith("Passed over 4 hidden, empty or non-text files")


def test_a_link_to_its_own_folder_is_not_followed(reading):
    folder = reading.save("books/a.txt", TEXT).parent
    (folder / "again").symlink_to(folder)
    assert reading.documents(folder) == [("a.txt", TEXT)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_on_standard_input_is_read(reading, monkeypatch, pack):
    output, into = os.pipe()
    os.write(into, pack(TEXT.encode("utf-16")))
    os.close(into)
    with os.fdopen(output) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert reading.documents("-") == [("stdin", TEXT)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.bin", bytes(range(256)) * 4, "not a text file"),
        ("a.txt", b"%PDF-1.7\n1 0 obj\n", "a PDF file"),
        ("a.docx", as_zip({"[Content_Types].xml": "<x/>", "word/document.xml": "Hi"}), "Word"),
        ("a.txt.gz", gzip.compress(TEXT.encode())[:-12], "damaged or cut short"),
        ("a.txt.xz", lzma.compress(TEXT.encode())[:40], "damaged or cut short"),
        ("a.zip", as_zip({"a.txt": TEXT})[:60], "damaged or cut short"),
        ("a.tar", as_tar({"a.txt": b"word " * 900})[:2000], "damaged or cut short"),
        ("a.zip", as_zip({".hidden": TEXT}), "has no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_sources_are_refused_in_one_line(reading, name, content, cause):
    with pytest.raises(TextgenError, match=cause) as error:
        reading.text(content, name)
    assert name in str(error.value)
    assert "\n" not in str(error.value)


def test_a_missing_source_is_named(reading):
    with pytest.raises(TextgenError, match=r"nowhere\.txt does not exist"):
        reading.documents(reading.folder / "nowhere.txt")


@pytest.mark.parametrize(
    "pack",
    [
        bz2.compress,
        lambda data: gzip.compress(gzip.compress(data)),
        lambda data: as_zip({"a.txt": data}),
        lambda data: as_tar({"a.txt": data}, "xz"),
    ],
)
def test_a_decompression_bomb_is_refused(reading, monkeypatch, pack):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(TextgenError, match="unpacks to more than 1 MB"):
        reading.text(pack(b"a" * 3_000_000), "bomb")


def test_archives_nested_without_end_are_refused(reading):
    content = TEXT.encode()
    for _ in range(files.MAX_NESTING + 1):
        content = gzip.compress(content)
    with pytest.raises(TextgenError, match="nested too deep"):
        reading.text(content, "deep.gz")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("texts/corpus.txt.gz", "corpus"),
        ("library.tar.xz", "library"),
        ("earnest.844.txt", "earnest.844"),
        ("../books.v2/", "books.v2"),
        (".", "books.v2"),
        ("-", "stdin"),
        ("gutenberg:1342", "gutenberg-1342"),
    ],
)
def test_sources_name_their_models(reading, monkeypatch, source, name):
    monkeypatch.chdir(reading.save("books.v2/a.txt", TEXT).parent)
    assert source_name(source) == name


def test_items_are_the_trimmed_lines_that_are_not_blank(reading):
    assert reading.text("ada \r\n\r\n  \r\n bo\r\ncy", lines=True) == "ada\nbo\ncy\n"


def test_read_lines_keeps_files_apart(reading):
    reading.save("texts/a.txt", "one\n\n two")
    folder = reading.save("texts/b.txt", "three\n").parent
    assert list(read_lines(folder, ReadOptions(), reading)) == ["one", " two", "three"]


@pytest.mark.parametrize(
    "options",
    [
        {"pairs": True, "lines": True},
        {"pairs": True, "speaker": "Ada"},
        {"pairs": True, "column": "only"},
        {"speaker": " "},
        {"encoding": "klingon"},
        {"encoding": "base64"},
    ],
)
def test_impossible_options_are_usage_errors(options):
    with pytest.raises(UsageError):
        check_reading(["a"], options)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_of_one_name_are_all_read(reading):
    with zipfile.ZipFile(path := reading.folder / "a.zip", "w") as archive:
        archive.writestr("a.txt", "One.")
        archive.writestr("a.txt", "Two.")
    assert reading.documents(path) == [("a.txt", "One."), ("a.txt", "Two.")]
