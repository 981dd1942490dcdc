"""The model that comes with the package, and how its text is chosen. See docs/english.md."""
