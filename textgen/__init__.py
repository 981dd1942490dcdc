"""Train a recurrent language model on your text, write in its voice, and score sentences."""

import importlib
import time
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from textgen.api.model import Model, load
    from textgen.api.reading import read
    from textgen.api.training import finetune, resume, train
    from textgen.errors import TextgenError
    from textgen.scoring.result import Score
    from textgen.storage.listing import list_models
else:
    _HOMES = {
        **dict.fromkeys(("Model", "load"), "api.model"),
        **dict.fromkeys(("finetune", "resume", "train"), "api.training"),
        "list_models": "storage.listing",
        "read": "api.reading",
        "Score": "scoring.result",
        "TextgenError": "errors",
    }

    def __getattr__(name):
        """Load the API on first use, so that `textgen --help` need not."""
        if name not in __all__:
            raise AttributeError(f"module 'textgen' has no attribute '{name}'")
        return getattr(importlib.import_module(f"textgen.{_HOMES[name]}"), name)
