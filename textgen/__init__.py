"""Train a recurrent language model on your text, write in its voice, and score sentences."""

import time

lazy from textgen.api.model import Model, load
lazy from textgen.api.reading import read
lazy from textgen.api.training import finetune, resume, train
lazy from textgen.errors import TextgenError
lazy from textgen.scoring.result import Score
lazy from textgen.storage.listing import list_models

__version__ = "0.1.0"
__all__ = [
    "Model",
    "Score",
    "TextgenError",
    "finetune",
    "list_models",
    "load",
    "read",
    "resume",
    "train",
]

# `--time` is the budget of the whole command, imports included.
IMPORTED_AT = time.monotonic()
