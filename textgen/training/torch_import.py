"""Importing torch, which is a third of a six-second run."""

import gc
import importlib


def import_torch() -> None:
    # The import makes a great many objects and no garbage, so collecting only slows it down.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module("torch")
    finally:
        if was_collecting:
            gc.enable()
