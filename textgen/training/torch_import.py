"""Importing torch, which is a third of a six-second run."""

import gc
import importlib
import os


def import_torch() -> None:
    # Left to spin for long, torch's threads all but stop when another program wants a core.
    # Much below this, they fall asleep between the many small steps of a GRU or an RNN.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    # The import makes a great many objects and no garbage, so collecting only slows it down.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module("torch")
    finally:
        if was_collecting:
            gc.enable()
