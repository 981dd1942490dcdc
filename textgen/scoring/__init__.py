"""How probable a text is under a model."""
