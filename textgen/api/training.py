"""Making models from Python. Each keyword is the command-line flag of the same name."""

from typing import Unpack

from textgen.api.model import Model
from textgen.options import DeviceName, FinetuneOptions, Sources, TrainOptions, checked
from textgen.paths import source_list
from textgen.storage.names import ModelName, find_model, find_stopped_run
from textgen.training import train as procedure
from textgen.training.choose_base import choose_base
from textgen.training.events import TrainingObserver
from textgen.training.finetune import Finetuning


def train(
    sources: Sources, *, observer: TrainingObserver | None = None, **options: Unpack[TrainOptions]
) -> Model:
    """Train a new model and save it, under `models/` unless `out` says where."""
    recipe = procedure.Recipe(checked(TrainOptions, options), observer or TrainingObserver())
    return Model.of(*procedure.train(source_list(sources), recipe))


def finetune(
    sources: Sources,
    model: Model | ModelName | None = None,
    *,
    observer: TrainingObserver | None = None,
    **options: Unpack[FinetuneOptions],
) -> Model:
    """Train a copy of `model` further. By default, of the base that suits the text."""
    observer, given = observer or TrainingObserver(), checked(FinetuneOptions, options)
    names = source_list(sources)
    if model is None:
        model = Model.of(*choose_base(names, given, observer))
    elif not isinstance(model, Model):
        model = Model.open(find_model(model, observer))
    observer.starting_from(model.saved)
    recipe = Finetuning(model.saved, model.path, given, observer)
    return Model.of(*procedure.train(names, recipe))


def resume(
    model: ModelName, *, device: DeviceName = "auto", observer: TrainingObserver | None = None
) -> Model:
    """Go on with a run that was interrupted."""
    checked(TrainOptions, {"device": device})
    return Model.of(
        *procedure.resume(find_stopped_run(model), device, observer or TrainingObserver())
    )
