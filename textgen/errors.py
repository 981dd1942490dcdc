"""The failures that a user can mend. Each message is one line: the cause, then the way out."""


class TextgenError(Exception):
    """Something about the files, the machine or the run stops the job (exit status 1)."""


class UsageError(TextgenError, ValueError):
    """An argument has a value that can never work (exit status 2)."""


def is_out_of_memory(error: Exception) -> bool:
    # On a CPU and on MPS, torch raises a plain RuntimeError.
    return isinstance(error, MemoryError) or "memory" in str(error).lower()
