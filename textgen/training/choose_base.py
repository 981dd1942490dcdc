"""Which model suits a text: as the base to fine-tune, or in place of training from scratch."""

import math
from contextlib import suppress
from pathlib import Path

from textgen.corpus.normalize import straighten_quotes
from textgen.corpus.split import load_corpus
from textgen.errors import TextgenError
from textgen.models.config import NetworkConfig
from textgen.models.modes import Mode, mode_of
from textgen.models.saved import SavedModel
from textgen.observer import Observer
from textgen.options import ReadOptions, TrainOptions, select
from textgen.paths import as_path, shown_name
from textgen.scoring.chain_rule import bits_per_char
from textgen.storage.model_file import load_model
from textgen.storage.names import ENGLISH, model_paths, short_name
from textgen.tokenizer.lexicon import count_words, has_word

_CANDIDATES = 5  # of the newest, besides english
_CLEARLY_BETTER = 0.95
# Fine-tuning lowers a loss to about this share, unless the base has already learned the text.
_AFTER_FINETUNING = 0.85
_NEARLY_ALL = 0.97
_SMALL_TEXT = 500_000  # characters


def _candidates() -> dict[Path, SavedModel]:
    """The newest networks that `train` made, and then `english`."""
    bases = {}
    for path in model_paths():
        with suppress(TextgenError):
            model = load_model(path)
            if model.history.base is None and isinstance(model.config, NetworkConfig):
                bases[path] = model
        if len(bases) == _CANDIDATES:
            break
    return bases | {ENGLISH: load_model(ENGLISH)}


def choose_base(
    sources: list[str], options: TrainOptions, observer: Observer
) -> tuple[Path, SavedModel]:
    """The newest base, unless another is clearly better on the text."""
    bases = _candidates()
    newest = next(iter(bases))
    reading = select(ReadOptions, options)
    if len(bases) == 1 or any(s == "-" or as_path(s).is_fifo() for s in sources):  # read only once
        observer.remark(f"Using {short_name(newest)} as the base.")
        return newest, bases[newest]
    losses: dict[Path, float] = {}
    glimpses, names = {}, [*map(shown_name, sources)]
    for path, base in bases.items():
        as_base = reading | base.config.mode.reading
        mode = mode_of(as_base)
        try:
            if mode.name not in glimpses:
                corpus = load_corpus(sources, as_base, mode.is_items, Observer())
                glimpses[mode.name] = corpus.glimpse(mode.is_items)
        except TextgenError:
            if path == ENGLISH and not losses:
                raise
            continue  # such as a base of pairs, for a text that has none
        losses[path] = loss_of(base, glimpses[mode.name], mode)
        if has_read(base, names, glimpses[mode.name]):
            # It may have memorised this text, so its own held-out loss counts.
            losses[path] = (
                max(losses[path], base.history.honest_loss or math.inf) / _AFTER_FINETUNING
            )
    newest, best = next(iter(losses)), min(losses, key=losses.__getitem__)
    chosen, why = best, "it suits this text best"
    if bases[newest].config.mode.has_encoder or losses[best] > _CLEARLY_BETTER * losses[newest]:
        chosen, why = newest, "it is the newest, and no other is clearly better"
    figures = ", ".join(f"{short_name(path)} {loss:.2f}" for path, loss in losses.items())
    observer.remark(
        f"Using {short_name(chosen)} as the base: {why}. Bits per character: {figures}."
    )
    return chosen, bases[chosen]


def has_read(model: SavedModel, names: list[str], texts: list[str]) -> bool:
    """By the files' names, or their words: a model of a small text knows few of any other's."""
    if set(names) & set(model.history.sources):
        return True
    words, lexicon = count_words(texts), model.lexicon
    if lexicon is None or model.history.characters > 2 * _SMALL_TEXT:
        return False
    return sum(has_word(lexicon, word) for word in words) > _NEARLY_ALL * len(words)


def english_loss(model: SavedModel, held_out: list[str]) -> float | None:
    """What `english` makes of a new model's held-out text, if it would do better."""
    history, mode, text = model.history, model.config.mode, "".join(held_out)
    is_latin = len(text.encode()) < 1.1 * len(text)
    if (
        history.characters > _SMALL_TEXT
        or history.is_held_out_seen
        or model.lexicon is None
        or not is_latin
    ):
        return None
    loss = loss_of(load_model(ENGLISH), held_out, mode)
    return (
        loss if _AFTER_FINETUNING * loss < _CLEARLY_BETTER * history.valid_bits_per_char else None
    )


def loss_of(model: SavedModel, texts: list[str], mode: Mode) -> float:
    """In bits per character, with the texts' quotes as the model reads them."""
    return bits_per_char(
        model, [*map(straighten_quotes, texts)] if model.tokenizer.straight_quotes else texts, mode
    )
