"""Train a recurrent language model on your text, write in its voice, and score sentences."""

__version__ = "0.1.0"
