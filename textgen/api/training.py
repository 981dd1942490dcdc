"""Making models from Python. Each keyword is the command-line flag of the same name."""

import os
import time
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypedDict, Unpack

from textgen.api.model import Model
from textgen.choices import Arch, DeviceName, Unit
from textgen.corpus.options import ReadOptions, Source
from textgen.errors import UsageError
from textgen.storage.names import ModelName, find_model
from textgen.training import train as runs
from textgen.training.events import TrainingObserver
from textgen.training.options import TrainOptions, parse_duration
from textgen.training.request import Request

Sources = Source | Sequence[Source]


class FinetuneKeywords(TypedDict, total=False):
    time: str | float | None  # "90s", "5m", or seconds
    epochs: float | None
    steps: int | None
    valid: Source | None
    out: Source | None
    force: bool
    seed: int | None
    device: DeviceName
    lr: float | None
    batch: int | None
    bptt: int | None
    dropout: float | None
    vocab: int | None
    vectors: Source | None
    lines: bool
    speaker: str | None
    column: str | None
    speaker_column: str | None
    encoding: str | None
    raw: bool


class TrainKeywords(FinetuneKeywords, total=False):
    arch: Arch
    unit: Unit | None
    hidden: int | None
    layers: int | None
    order: int | None
    pairs: bool
    straight_quotes: bool


def train(
    sources: Sources, *, observer: TrainingObserver | None = None, **keywords: Unpack[TrainKeywords]
) -> Model:
    """Train a new model and save it, under `models/` unless `out` says where."""
    observer = observer or TrainingObserver()
    started = observer.started_at or time.monotonic()
    return Model(*runs.train(_request(sources, {**keywords}, TrainKeywords), observer, started))


def finetune(
    sources: Sources,
    model: Model | ModelName | None = None,
    *,
    observer: TrainingObserver | None = None,
    **keywords: Unpack[FinetuneKeywords],
) -> Model:
    """Train a copy of `model` further. By default: the newest that `train` made, or english."""
    observer = observer or TrainingObserver()
    started = observer.started_at or time.monotonic()
    request = _request(sources, {**keywords}, FinetuneKeywords)
    if not isinstance(model, Model):
        model = Model.open(find_model(model, observer, as_base=True))
    observer.starting_from(model.saved)
    return Model(*runs.finetune(request, model.path, model.saved, observer, started))


def resume(
    model: ModelName, *, device: DeviceName = "auto", observer: TrainingObserver | None = None
) -> Model:
    """Go on with a run that was interrupted."""
    observer = observer or TrainingObserver()
    return Model(*runs.resume(model, device, observer, observer.started_at or time.monotonic()))


def _request(sources: Sources, keywords: dict[str, Any], allowed: Any) -> Request:
    if unknown := keywords.keys() - allowed.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    given = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in keywords.items()
        if value is not None
    }
    if "time" in given:
        given["time"] = parse_duration(given["time"])
    if given.get("out", "").endswith(("/", os.sep)) or given.get("out") == "-":
        raise UsageError("--out takes the name of a file, such as models/mine.safetensors.")
    several = [sources] if isinstance(sources, str | os.PathLike) else sources
    reading = {f.name: given.pop(f.name) for f in fields(ReadOptions) if f.name in given}
    return Request(
        sources=[os.fspath(source) for source in several],
        valid=given.pop("valid", None),
        out=Path(given.pop("out")) if "out" in given else None,
        force=given.pop("force", False),
        reading=ReadOptions(**reading),
        options=TrainOptions(**given),
    )
