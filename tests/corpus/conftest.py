import pytest

from textgen.corpus.reader import count_speakers, read_documents, read_script
from textgen.observer import Observer
from textgen.options import ReadOptions


class Reading(Observer):
    """Saves files in a folder, reads them back, and keeps what the reader said meanwhile."""

    def __init__(self, folder):
        self.folder = folder
        self.remarks = []
        self.reports = []

    def remark(self, message):
        self.remarks.append(message)

    def source_read(self, source, taken_for):
        self.taken_for = taken_for

    def progress(self, task, done, total):
        self.reports.append((done, total))

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def documents(self, *sources, **options):
        documents = read_documents(sources, ReadOptions(**options), self)
        return [(document.name, "".join(document.blocks)) for document in documents]

    def text(self, content, name="text.txt", **options):
        return "".join(text for _, text in self.documents(self.save(name, content), **options))

    def speeches(self, content, name="text.txt", **options):
        everyone = list(self.cast(content, name, **options))
        script = read_script([self.folder / name], ReadOptions(speaker=everyone, **options), self)
        return [(script.speakers[line.voice - 1], line.text) for line in script.lines()]

    def cast(self, content, name="text.txt", **options):
        speakers = count_speakers([self.save(name, content)], ReadOptions(**options), self)
        return {speaker.name: speaker.speeches for speaker in speakers}


@pytest.fixture
def reading(tmp_path):
    return Reading(tmp_path)
