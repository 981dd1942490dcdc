"""As a library, textgen leaves its host's process as it found it."""

import gc
import os
import subprocess
import sys
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
import torch

import textgen
from textgen.training.step import Learner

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
model = textgen.train("long.csv", steps=8, hidden=8, dropout=0.1, seed=0)
textgen.finetune("long.csv", model, steps=8, seed=0)
model.samples(n=200, length=10)
half_read = model.scores(f"Line {n} " * (n % 9 + 1) for n in range(5000))
next(half_read)
print([name for name, value in settings().items() if value != before[name]])
"""


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def test_training_sampling_and_a_half_read_scoring_change_no_setting(tmp_path):
    (tmp_path / "long.csv").write_text("id,text\n1,Short.\n2," + "A very long cell. " * 9000)
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")


@pytest.mark.parametrize("setting", [torch.no_grad, torch.inference_mode, float64])
def test_training_does_not_depend_on_the_hosts_torch_settings(corpus, setting):
    run = {"steps": 12, "hidden": 16, "vocab": 600, "dropout": 0.1, "seed": 0, "device": "cpu"}
    expected = textgen.train(corpus, **run).saved.weights
    with setting():
        np.testing.assert_equal(textgen.train(corpus, **run).saved.weights, expected)


@pytest.mark.parametrize("kind", ["lstm", "ngram", "voices", "pairs"])
def test_a_dropped_model_is_freed_without_a_collection(trained, kind):
    model = textgen.load(trained(kind).path)
    arrays = [*map(weakref.ref, model.saved.weights.values()), weakref.ref(model.saved.tokenizer)]
    gc.disable()
    try:
        (
            model.sample("May", length=20),
            model.sample("May", beam=2),
            model.score("May\t05", by="word"),
        )
        del model
        assert not any(array() is not None for array in arrays)
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "call",
    [
        lambda m: textgen.train(5),
        lambda m: textgen.train([b"a.txt"]),
        lambda m: textgen.train("a.txt", steps="ten"),
        lambda m: textgen.train("a.txt", lines="no"),
        lambda m: textgen.train("a.txt", out=3),
        lambda m: textgen.train("a.txt", speaker=[1]),
        lambda m: textgen.finetune("a.txt", 3),
        lambda m: textgen.resume(None),
        lambda m: textgen.load(3),
        lambda m: m.sample(None),
        lambda m: m.sample(temp="hot"),
        lambda m: m.sample(stop=b"."),
        lambda m: m.samples(n=2.5),
        lambda m: m.score(b"bytes"),
        lambda m: m.score("a", context=3),
        lambda m: [*m.scores(None)],
        lambda m: m.score_whole(3),
        lambda m: m.suggest("a", "5"),
        lambda m: m.chat(speaker=1),
        lambda m: m.chat().reply(None),
        lambda m: [*m.scene("two")],
        lambda m: m.scene(2, speakers=3),
        lambda m: m.sample(seed=np.inf),
    ],
)
def test_a_value_of_the_wrong_type_gets_a_clear_error(trained, call):
    with pytest.raises(textgen.TextgenError, match=r"(must be|is named by) .*, not "):
        call(trained("voices"))


@pytest.mark.parametrize(("own", "used"), [(None, "32"), ("500", "500")])
def test_training_limits_the_cached_kernels_unless_the_host_has(corpus, monkeypatch, own, used):
    name, step, seen = "ONEDNN_PRIMITIVE_CACHE_CAPACITY", Learner.step, set()
    monkeypatch.setenv(name, own) if own else monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Learner, "step", lambda *a: (seen.add(os.getenv(name)), step(*a))[1])
    textgen.train(corpus, steps=30, hidden=16, seed=0)
    assert (seen, os.getenv(name)) == ({used}, own)
