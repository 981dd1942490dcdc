"""What a model is: its settings, its file, and finding one by name."""
