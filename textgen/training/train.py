"""From sources to a model file: training, fine-tuning and resuming. torch is loaded last."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from textgen.choices import DeviceName
from textgen.corpus.reader import source_name
from textgen.corpus.split import Corpus, load_corpus
from textgen.errors import TextgenError, UsageError
from textgen.models.saved import SavedModel
from textgen.storage.names import SUFFIX, ModelName, candidate_paths, claim_path, resume_path
from textgen.training.checkpoint import load_run
from textgen.training.distributed import Team, join_team
from textgen.training.events import TrainingObserver
from textgen.training.ngram_run import train_ngram
from textgen.training.request import Request, Site
from textgen.training.torch_import import import_torch
from textgen.training.vocabulary import adapt_vocabulary, choose_vocabulary

Trained = tuple[Path, SavedModel]

_GLIMPSE_BYTES = 10_000
_LIST_LINE_BYTES = 16  # on average; even verse has longer lines


def train(request: Request, observer: TrainingObserver, started: float) -> Trained:
    """`started` is the moment on the monotonic clock from which the budget counts."""
    if request.options.vectors is not None and request.options.unit != "word":
        raise UsageError("--vectors holds vectors of words; add --unit word.")
    with _site_for(request, observer, started) as site:
        corpus = _load(request, observer)
        if request.options.arch == "ngram":
            return site.path, train_ngram(request, corpus, site)
        # Importing torch takes seconds and one core; sentencepiece can work on another.
        with ThreadPoolExecutor(1) as pool:
            vocabulary = pool.submit(choose_vocabulary, request, corpus)
            import_torch()
        from textgen.training.launch import launch

        return site.path, launch(request, corpus, vocabulary.result(), site)


def finetune(
    request: Request, base_path: Path, base: SavedModel, observer: TrainingObserver, started: float
) -> Trained:
    if base.config.arch == "ngram":
        raise TextgenError(
            f"{base_path} is an n-gram model, which has no weights to fine-tune; "
            "name a network with --model, or train an n-gram model on both texts."
        )
    if request.out is not None and _is_same_file(request.out, base_path):
        raise UsageError("--out names the base model, which is never changed; choose another.")
    if request.options.vectors is not None and request.options.vocab is None:
        raise UsageError("--vectors starts the tokens of a new vocabulary; add --vocab.")
    request = request.read_as(base)
    with _site_for(request, observer, started) as site:
        corpus = _load(request, observer)
        vocabulary = adapt_vocabulary(request, corpus, base.tokenizer)
        import_torch()
        from textgen.training.launch import launch_from

        return site.path, launch_from(base, base_path.name, request, corpus, vocabulary, site)


def resume(
    name: ModelName, device: DeviceName, observer: TrainingObserver, started: float
) -> Trained:
    paths = candidate_paths(os.fspath(name).removesuffix(".resume"))
    path = next((path for path in paths if resume_path(path).is_file()), None)
    if path is None:
        has_ended = any(map(Path.is_file, paths))
        raise TextgenError(
            f"The run of '{name}' has ended, so there is nothing to resume; "
            f"to train it further, use `textgen finetune FILE --model {name}`."
            if has_ended
            else f"There is no interrupted run '{name}'; give --resume the path of its model."
        )
    with _claimed(path.stem, path, True) as (team, _):
        run = load_run(resume_path(path))
        job = run.job
        corpus = load_corpus(job.sources, job.valid, job.reading, observer)
        if corpus.fingerprint != job.fingerprint:
            raise TextgenError(
                f"The text of {', '.join(run.best.history.sources)} has changed since this run "
                "began; restore it, or start a new run."
            )
        import_torch()
        from textgen.training.launch import go_on

        return path, go_on(run, corpus, device, Site(path, team, observer, started))


def _load(request: Request, observer: TrainingObserver) -> Corpus:
    corpus = load_corpus(request.sources, request.valid, request.reading, observer)
    if request.mode == "text" and _is_list(corpus):
        observer.remark("This looks like a list. If each line is an item of its own, add --lines.")
    return corpus


def _is_list(corpus: Corpus) -> bool:
    """Distinct lines are counted, since a play repeats its speakers' names and its blank lines."""
    glimpse = "".join(corpus.texts(_GLIMPSE_BYTES)).encode()
    return len(glimpse) < _LIST_LINE_BYTES * len(set(glimpse.split(b"\n")))


@contextmanager
def _site_for(request: Request, observer: TrainingObserver, started: float) -> Iterator[Site]:
    inputs = [*request.sources, request.valid, request.options.vectors]
    if request.out and any(name and _is_read_from(request.out, Path(name)) for name in inputs):
        raise UsageError(f"--out names {request.out}, which this run reads; choose another.")
    with _claimed(source_name(request.sources[0]), request.out, request.force) as (team, path):
        if team.size > 1 and "-" in inputs:
            raise UsageError("Several processes cannot share standard input; name a file.")
        yield Site(path, team, observer, started)


@contextmanager
def _claimed(name: str, out: Path | None, force: bool) -> Iterator[tuple[Team, Path]]:
    with join_team() as team, ExitStack() as stack:
        path = stack.enter_context(claim_path(name, out, force)) if team.leads else Path()
        yield team, team.leaders(path)


def _is_read_from(out: Path, source: Path) -> bool:
    is_inside = out.is_file() and source.resolve() in out.resolve().parents
    return _is_same_file(out, source) or (is_inside and out.suffix != SUFFIX)


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
