"""The language models: each predicts the next token from those before it."""
