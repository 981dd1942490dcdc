"""The model file, and finding one by name."""
