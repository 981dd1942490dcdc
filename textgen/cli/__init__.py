"""Typer commands and rich displays: the only code that prints or exits."""
