"""Training an n-gram model: one pass of counting, without torch."""

import time

import psutil

from textgen.corpus.split import Corpus
from textgen.errors import TextgenError, UsageError
from textgen.models.config import Config
from textgen.models.ngram import Level
from textgen.models.saved import SavedModel
from textgen.storage.model_file import save_model
from textgen.storage.names import resume_path
from textgen.training.counting import BYTES_A_GRAM, count_ngrams
from textgen.training.dataset import encode_dataset
from textgen.training.request import Request, Site
from textgen.training.scored_loss import bits_per_char
from textgen.training.vocabulary import choose_vocabulary

_DEFAULT_ORDERS = {"subword": 5, "word": 5, "char": 8}


def train_ngram(request: Request, corpus: Corpus, site: Site) -> SavedModel:
    if site.team.size > 1:
        raise UsageError("An n-gram model is counted by one process; run it without torchrun.")
    vocabulary = choose_vocabulary(request, corpus)
    tokenizer, mode = vocabulary.tokenizer, request.mode
    order = request.options.order or _DEFAULT_ORDERS[tokenizer.unit]
    needed, room = BYTES_A_GRAM * order * vocabulary.work.tokens, psutil.virtual_memory().available
    if needed > room:
        raise TextgenError(
            f"Counting needs about {needed / 1e9:,.1f} GB and {room / 1e9:,.1f} GB are free; "
            "lower --order, or use less text."
        )
    dataset = encode_dataset(corpus.texts(), tokenizer, mode, site.observer, corpus.training_bytes)
    history = request.new_history(corpus.characters)
    weights = count_ngrams(dataset, order, len(tokenizer))
    order = len(weights) // len(Level._fields)
    config = Config(arch="ngram", mode=mode, vocab=len(tokenizer), order=order)
    model = SavedModel(config=config, tokenizer=tokenizer, weights=weights, history=history)
    history.valid_bits_per_char = bits_per_char(model, corpus.held_out, mode)
    history.finished, history.seconds = True, time.monotonic() - site.started
    save_model(model, site.path)
    resume_path(site.path).unlink(missing_ok=True)  # of a run that --force has replaced
    return model
