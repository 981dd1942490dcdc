"""Where models live: finding one by name, and claiming a path for a new one."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import filelock

from textgen.errors import TextgenError, UsageError
from textgen.observer import Observer
from textgen.paths import as_path
from textgen.storage.archive import may_replace

ModelName = str | os.PathLike[str]

FOLDER = Path("models")
SUFFIX = ".safetensors"
ENGLISH = Path(__file__).parents[1] / "bundled" / f"english{SUFFIX}"


def resume_path(model: Path) -> Path:
    return model.with_name(model.name + ".resume")


def short_name(model: Path) -> str:
    """The least that `--model` needs to find it."""
    if model == ENGLISH:
        return ENGLISH.stem
    is_in_folder = model == FOLDER / f"{model.stem}{SUFFIX}" and not Path(model.stem).is_file()
    return model.stem if is_in_folder else str(model)


def candidate_paths(name: ModelName) -> list[Path]:
    return [as_path(name), FOLDER / f"{os.fspath(name)}{SUFFIX}", FOLDER / name]


def model_paths() -> list[Path]:
    """The files in `models/`, newest first."""
    files = filter(Path.is_file, FOLDER.glob(f"[!.]*{SUFFIX}"))  # a link may lead nowhere
    return sorted(files, key=lambda p: p.stat().st_mtime, reverse=True)


def find_model(name: ModelName | None, observer: Observer) -> Path:
    """The named model, or the newest, or `english`."""
    models = model_paths()
    if name is not None:
        if found := next(filter(Path.is_file, candidate_paths(name)), None):
            return found
        if os.fspath(name) == ENGLISH.stem:
            return ENGLISH
        known = ", ".join(path.stem for path in [*models[:8], ENGLISH])
        raise TextgenError(
            f"There is no model '{name}'; try {known}, or make one with `textgen train FILE`."
        )
    if models:
        observer.remark(f"Using {models[0]}, the newest model.")
        return models[0]
    observer.remark(f"Using english, the bundled model: {FOLDER}/ has no model.")
    return ENGLISH


def out_path(name: ModelName) -> Path:
    """Where `--out` points: a bare name means one in `models/`, as it does for `--model`."""
    is_bare = os.fspath(name) == (path := as_path(name)).name and not path.suffix
    return FOLDER / f"{path}{SUFFIX}" if is_bare else path


def find_stopped_run(name: ModelName) -> Path:
    """The path of the model that an interrupted run was writing."""
    paths = candidate_paths(str(as_path(name)).removesuffix(".resume"))
    if path := next((path for path in paths if resume_path(path).is_file()), None):
        return path
    raise TextgenError(
        f"The run of '{name}' has ended, so there is nothing to resume; "
        f"to train it further, use `textgen finetune FILE --model {name}`."
        if any(map(Path.is_file, paths))
        else f"There is no interrupted run '{name}'; give --resume the path of its model."
    )


def is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


@contextmanager
def claim_path(name: str, out: Path | None, force: bool) -> Iterator[Path]:
    """A path that no other model or run has, kept from other runs until the block ends."""
    if out is not None and out.is_dir():
        raise TextgenError(f"{out} is a folder; give --out a file name, such as {name}{SUFFIX}.")
    for path in (out, resume_path(out)) if out else ():
        if not may_replace(path):
            raise UsageError(
                f"{path} is not a model, so it is never replaced; choose another --out."
            )
    # Leading dots would hide the model, and file systems limit a name's length and its marks.
    stem = (
        re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name)
        .lstrip(".")
        .encode(errors="ignore")[:150]
        .decode(errors="ignore")
        or "model"
    )
    numbered = (FOLDER / f"{stem}{f'-{n}' * (n > 1)}{SUFFIX}" for n in itertools.count(1))
    for path in numbered if out is None else [out]:
        with _lock(path) as is_ours:
            is_free = not any(map(os.path.lexists, (path, resume_path(path))))
            if is_ours and (is_free or (force and out is not None)):
                yield path
                return
    if not is_ours:
        raise TextgenError(f"Another run is writing {out}; wait for it or choose another --out.")
    if resume_path(path).exists():
        raise TextgenError(f"{out} is a run that was stopped; go on with --resume, or add --force.")
    raise TextgenError(f"{out} exists; choose another --out, or add --force to replace it.")


@contextmanager
def _lock(model: Path) -> Iterator[bool]:
    """The system drops this lock if the run dies. Making it also proves the folder writable."""
    lock = filelock.FileLock(model.with_name(f".{model.name}.lock"), blocking=False)
    try:
        model.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        pass
    except OSError as error:
        raise TextgenError(
            f"Cannot write in {model.parent}: {error.strerror}. Choose another place with --out."
        ) from error
    try:
        yield lock.is_locked
    finally:
        if lock.is_locked:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()
