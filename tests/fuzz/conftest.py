"""Seeded fuzzing. The suite tries a few hundred cases, and `make fuzz` goes on for ten minutes."""

import itertools
import os
import random
import time
from contextlib import suppress

import pytest

import textgen


@pytest.fixture
def fuzz():
    """Call `attempt` with one seeded generator after another. It may raise only a clear error."""

    def run(attempt, cases):
        deadline, accepted = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0)), 0
        for seed in itertools.count():
            if seed >= cases and time.monotonic() > deadline:
                break
            try:
                with suppress(textgen.TextgenError):
                    attempt(random.Random(seed))
                    accepted += 1
            except Exception as error:
                error.add_note(f"The seed was {seed}.")
                raise
        print(f"{seed:,} cases, of which {accepted:,} were accepted")
        assert 0 < accepted < seed

    return run
