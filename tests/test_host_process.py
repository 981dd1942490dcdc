"""As a library, textgen leaves its host's process as it found it."""

import subprocess
import sys

# What these libraries do when they are imported is their own affair, so they come first.
PROGRAM = """
import csv, gc, os, random, signal, sys, warnings
import numpy, sentencepiece, threadpoolctl, torch, torch._dynamo

def settings():
    return {
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "csv": csv.field_size_limit(),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "signals": [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)],
        "random": (random.getstate(), torch.get_rng_state().tolist()),
        "numpy": (numpy.getbufsize(), numpy.random.get_state()[1].tolist()),
        "threads": {p["filepath"]: p["num_threads"] for p in threadpoolctl.threadpool_info()},
    }

threadpoolctl.threadpool_limits(2, "blas")
before = settings()
import textgen
model = textgen.train("long.csv", steps=8, hidden=8, dropout=0.1)
textgen.finetune("long.csv", model, steps=8)
model.samples(n=200, length=10)
half_read = model.scores(f"Line {n} " * (n % 9 + 1) for n in range(5000))
next(half_read)
print([name for name, value in settings().items() if value != before[name]])
"""


def test_training_sampling_and_a_half_read_scoring_change_no_setting(tmp_path):
    (tmp_path / "long.csv").write_text("id,text\n1,Short.\n2," + "A very long cell. " * 9000)
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")
