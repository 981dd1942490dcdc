"""A run, from its sources to its model file: prepare, fit, save.

torch is imported lazily, so that a mistake is reported at once and an n-gram model never waits.
"""

import os
import secrets
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from threadpoolctl import ThreadpoolController
lazy import torch

from textgen.corpus.files import source_name
from textgen.corpus.reader import check_reading
from textgen.corpus.split import Corpus, load_corpus
from textgen.errors import TextgenError, UsageError
from textgen.models.config import NetworkConfig
from textgen.models.modes import mode_of
from textgen.models.saved import History, SavedModel
from textgen.options import DeviceName, TrainOptions, flag_name, listed
from textgen.paths import as_path, shown_name
from textgen.storage.model_file import load_model, save_model
from textgen.storage.names import ENGLISH, claim_path, out_path, resume_path
from textgen.tokenizer.codec import Tokenizer
from textgen.tokenizer.lexicon import Lexicon
from textgen.training import distributed
from textgen.training.budget import Budget, Clock
from textgen.training.checkpoint import Checkpoint
from textgen.training.choose_base import english_loss
from textgen.training.counting import count_model
from textgen.training.dataset import Dataset, encode_dataset
from textgen.training.events import TrainingObserver
from textgen.training.initial import random_weights
from textgen.training.plan import Machine, Plan, Workload, is_timed, plan_training
from textgen.training.vectors import Vectors, embed_vectors, read_vectors
from textgen.training.vocabulary import choose_lexicon, choose_tokenizer, measure
from textgen.training.voices import encode_script
lazy from textgen.training.devices import Device, explain_out_of_memory
lazy from textgen.training.loop import Trainer
lazy from textgen.training.trial import Trial

# Ctrl-C, `kill` and a closed terminal. Windows lacks the last.
_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_CACHED_KERNELS = 32
_NETWORK_ONLY = (
    "time", "epochs", "steps", "hidden", "layers", "lr", "batch", "bptt", "dropout", "vectors",
    "pairs",
)  # fmt: skip


class Recipe:
    """How a network begins when it is trained from scratch. `Finetuning` overrides each choice."""

    base_name: str | None = None

    def __init__(self, options: TrainOptions, observer: TrainingObserver) -> None:
        self.options, self.observer = options, observer

    def check(self) -> None:
        if "vectors" in self.options and self.options.get("unit") != "word":
            raise UsageError("--vectors holds vectors of words; add --unit word.")

    def tokenizer(self, corpus: Corpus) -> Tokenizer:
        return choose_tokenizer(corpus, self.options)

    def plan(
        self, corpus: Corpus, work: Workload, machine: Machine, seed: int
    ) -> tuple[NetworkConfig, Plan]:
        return plan_training(self.options, work, machine, seed)

    def initialise(
        self, model: SavedModel, plan: Plan, corpus: Corpus, dataset: Dataset, vectors: Vectors
    ) -> None:
        config = model.network_config()
        model.weights.update(random_weights(config, dataset.counts, plan.seed, tied=plan.tied))
        if vectors:
            embed_vectors(model.weights["embedding.weight"], vectors)

    def lexicon(self, corpus: Corpus) -> Lexicon | None:
        return choose_lexicon(corpus, mode_of(self.options))


def train(
    sources: list[str],
    recipe: Recipe,
    resumed: Checkpoint | None = None,
    clock: Clock = time.monotonic,
) -> tuple[Path, SavedModel]:
    """The one procedure behind `train`, `finetune` and `resume`."""
    options, observer = recipe.options, recipe.observer
    started = (observer.started_at or clock()) - (resumed.best.history.seconds if resumed else 0)
    is_counted = options.get("arch") == "ngram"
    _check(sources, options, is_counted)
    if is_counted:  # counts cannot be told who is speaking
        options = options | {"own_lines_only": True}
    recipe.check()
    with distributed.process_group(), _claim(sources, options) as path, ExitStack() as stack:
        corpus = load_corpus(sources, options, mode_of(options).is_items, observer)
        if is_counted:
            model = count_model(corpus, options, _history(sources, corpus, recipe), observer)
        else:
            tokenizer = resumed.best.tokenizer if resumed else _learn_tokenizer(corpus, recipe)
            stack.enter_context(_torch_settings())
            checkpoint, device = _prepare(sources, corpus, tokenizer, recipe, resumed, clock)
            plan = checkpoint.plan
            budget = Budget(plan.steps, plan.seconds, clock, started, plan.expected_seconds)
            model = _trainer(checkpoint, corpus, recipe, device, budget, path).fit(
                stack.enter_context(_collected_signals())
            )
            if model.history.base is None:
                held_out = corpus.held_out_sample(plan.final_chars)
                model.history.english_valid_bits_per_char = english_loss(model, held_out)
        model.history.seconds, model.history.finished = clock() - started, True
        return path, _save(model, path)


def resume(
    path: Path, device: DeviceName, observer: TrainingObserver, clock: Clock = time.monotonic
) -> tuple[Path, SavedModel]:
    checkpoint = Checkpoint.load(resume_path(path))
    options = checkpoint.options | {
        "out": path.absolute() if path.name == str(path) else path,
        "force": True,
        "device": device,
    }
    options.pop("vectors", None)  # they are in the weights by now
    return train(checkpoint.sources, Recipe(options, observer), checkpoint, clock)


def _learn_tokenizer(corpus: Corpus, recipe: Recipe) -> Tokenizer:
    # Importing torch takes seconds and one core; sentencepiece can work on another.
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(recipe.tokenizer, corpus)
        import torch  # noqa: F401
    return distributed.broadcast(learning.result())


def _prepare(
    sources: list[str],
    corpus: Corpus,
    tokenizer: Tokenizer,
    recipe: Recipe,
    resumed: Checkpoint | None,
    clock: Clock,
) -> tuple[Checkpoint, Device]:
    """Where the run starts from, and its device. A new run has a plan but no weights yet."""
    options = recipe.options
    trial = Trial(options.get("device", "auto"), corpus, tokenizer, recipe.observer, clock)
    if resumed:
        if corpus.fingerprint != resumed.fingerprint:
            raise TextgenError(
                f"The text of {', '.join(resumed.best.history.sources)} has changed since this "
                "run began; restore it, or start a new run."
            )
        planned = resumed.best.network_config(), resumed.plan
        return resumed, trial.set_up(lambda _: planned, is_timed=False).device
    seed = secrets.randbits(31) if (asked := options.get("seed")) is None else asked
    work = measure(corpus, tokenizer, mode_of(options))
    device, config, plan = trial.set_up(
        lambda machine: recipe.plan(corpus, work, machine, seed), is_timed=is_timed(options)
    )
    history, valid = _history(sources, corpus, recipe), options.get("valid")
    lexicon = recipe.lexicon(corpus.part(0, plan.parts))
    return Checkpoint(
        sources=[_from_anywhere(source) for source in sources],
        options=options | {"valid": valid and _from_anywhere(os.fspath(valid))},
        fingerprint=corpus.fingerprint,
        plan=plan,
        best=SavedModel(
            config=config, tokenizer=tokenizer, weights={}, history=history, lexicon=lexicon
        ),
    ), device


def _trainer(
    checkpoint: Checkpoint,
    corpus: Corpus,
    recipe: Recipe,
    device: Device,
    budget: Budget,
    path: Path,
) -> Trainer:
    """Encode the corpus, and give a new run its first weights."""
    model, plan, observer = checkpoint.best, checkpoint.plan, recipe.observer
    model.history.device = str(device)
    observer.planned(model, plan)
    if corpus.script:
        dataset = encode_script(corpus.script, model.tokenizer, observer)
    else:
        part, mode = corpus.part(0, plan.parts), model.config.mode
        dataset = encode_dataset(part.texts(), model.tokenizer, mode, observer, part.training_bytes)
    if not model.weights:
        with budget.paused():  # gigabytes of vectors would leave no time to train
            vectors = read_vectors(recipe.options.get("vectors"), model, observer)
        recipe.initialise(model, plan, corpus, dataset, vectors)
    observer.held_out(corpus.held_out)
    return Trainer(checkpoint, corpus, dataset, device, budget, path, observer)


@contextmanager
def _torch_settings() -> Iterator[None]:
    """What training needs, whatever the calling program has set."""
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        explain_out_of_memory(),
        _few_cached_kernels(),
        # NumPy's own threads would spin on the cores that torch needs.
        ThreadpoolController().select(internal_api="openblas").limit(limits=1),
        warnings.catch_warnings(),
    ):
        # Dropped recurrent weights are a new tensor each step, so cuDNN must copy them in any case.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        yield


@contextmanager
def _few_cached_kernels() -> Iterator[None]:
    """torch's CPU library, oneDNN, would keep a kernel for every shape of batch that it has met.

    Each of them settles in freed memory and keeps that from being reused, which adds up to
    gigabytes. oneDNN reads its limit once, when it is first used.
    """
    name = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"
    with ExitStack() as stack:
        if name not in os.environ:
            os.environ[name] = str(_CACHED_KERNELS)
            stack.callback(os.environ.pop, name, None)
        yield


@contextmanager
def _collected_signals() -> Iterator[list[int]]:
    """Collect requests to stop, so that a run stops between two steps and never while saving."""
    received: list[int] = []
    is_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in _STOP_SIGNALS if is_main_thread else ():
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                before = signal.signal(number, lambda number, _: received.append(number))
                stack.callback(signal.signal, number, before or signal.SIG_DFL)
        yield received


def _save(model: SavedModel, path: Path) -> SavedModel:
    if not distributed.is_main():
        return model
    save_model(model, path)
    resume_path(path).unlink(missing_ok=True)
    return load_model(path)  # as anyone else will get it, in half precision


def _check(sources: list[str], options: TrainOptions, is_counted: bool) -> None:
    """Refuse options that do not go together."""
    check_reading(sources, options)
    if [*sources, options.get("valid")].count("-") > 1:
        raise UsageError("Standard input can be read only once; name a file for the other.")
    if len(options.keys() & {"time", "epochs", "steps"}) > 1:
        raise UsageError("--time, --epochs and --steps each set the budget; give only one.")
    if "order" in options and not is_counted:
        raise UsageError("--order is the length of an n-gram; add --arch ngram.")
    about_others = [name for name in ("own_lines_only", "whole_script") if options.get(name)]
    if about_others and "speaker" not in options:
        raise UsageError(f"{flag_name(about_others[0])} is about a script; add --speaker NAME.")
    if len(about_others) > 1:
        raise UsageError("--own-lines-only and --whole-script are opposites; give only one.")
    for_networks = [name for name in _NETWORK_ONLY if options.get(name, False) is not False]
    if (device := options.get("device")) in ("cuda", "mps"):
        for_networks.append(f"device {device}")
    if is_counted and for_networks:
        raise UsageError(
            f"--{for_networks[0]} is for networks; an n-gram model is counted in one pass on the "
            "CPU. Leave it out, or choose another --arch."
        )


@contextmanager
def _claim(sources: list[str], options: TrainOptions) -> Iterator[Path]:
    """The model's path, which the main process keeps from other runs."""
    out = out_path(given) if (given := options.get("out")) else None
    if distributed.world_size() > 1 and "-" in (
        *sources,
        options.get("valid"),
        options.get("vectors"),
    ):
        raise UsageError("Several processes cannot share standard input; name a file.")
    with ExitStack() as stack:
        name = "".join(listed(options.get("speaker"))[:1]).strip()
        # A voice must not hide the bundled model.
        name = f"{name}-voice" if name.lower() == ENGLISH.stem else name or source_name(sources[0])
        claim = claim_path(name, out, options.get("force", False))
        yield distributed.broadcast(stack.enter_context(claim) if distributed.is_main() else Path())


def _from_anywhere(source: str) -> str:
    return str(as_path(source).absolute()) if source != "-" and as_path(source).exists() else source


def _history(sources: list[str], corpus: Corpus, recipe: Recipe) -> History:
    return History(
        sources=["standard input" if s == "-" else shown_name(s) for s in sources],
        characters=corpus.characters,
        base=recipe.base_name,
        speakers=corpus.script.speakers if corpus.script else [],
        column=recipe.options.get("column"),
        speaker_column=recipe.options.get("speaker_column"),
        is_held_out_seen=corpus.is_held_out_seen,
    )
