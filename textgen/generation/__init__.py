"""Writing text with a model, one token at a time."""
