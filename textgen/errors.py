"""The failures that a user can mend. Each message is one line: the cause, then the way out."""

import re


class TextgenError(Exception):
    """Something about the files, the machine or the run stops the job (exit status 1)."""


class UsageError(TextgenError, ValueError):
    """An argument has a value that can never work (exit status 2)."""


def is_out_of_memory(error: Exception) -> bool:
    # On a CPU, on MPS and in cuDNN, torch raises a plain RuntimeError.
    words = "out of memory|can't allocate memory|not enough memory|ALLOC(ATION)?_FAILED"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error)))
