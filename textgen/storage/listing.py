"""What models there are."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from textgen.errors import TextgenError
from textgen.observer import Observer
from textgen.storage.model_file import load_model
from textgen.storage.names import ENGLISH, model_paths


@dataclass(frozen=True, kw_only=True)
class ListedModel:
    name: str
    path: Path
    kind: str
    sources: list[str]
    speakers: list[str]
    base: str | None
    valid_bits_per_char: float | None
    modified: datetime
    bytes: int


def list_models(*, observer: Observer | None = None) -> list[ListedModel]:
    """Those in `models/`, newest first, and then `english`. A damaged file gets a remark."""
    listed = []
    for path in [*model_paths(), ENGLISH]:
        try:
            listed.append(_describe(path))
        except TextgenError as error:
            (observer or Observer()).remark(str(error))
    return listed


def _describe(path: Path) -> ListedModel:
    model, file = load_model(path), path.stat()
    return ListedModel(
        name=path.stem,
        path=path,
        kind=str(model.config),
        sources=model.history.sources,
        speakers=model.history.speakers,
        base=model.history.base,
        valid_bits_per_char=model.history.honest_loss,
        modified=datetime.fromtimestamp(int(file.st_mtime)).astimezone(),
        bytes=file.st_size,
    )
