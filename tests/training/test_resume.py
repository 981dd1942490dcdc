import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from safetensors import safe_open

import textgen
from textgen.training import train
from textgen.training.events import Interrupted, TrainingObserver

RUN = {"steps": 48, "hidden": 16, "dropout": 0.2, "seed": 0}
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
TORCHRUN += ["--nproc-per-node", "2"]


class StopAt(TrainingObserver):
    def __init__(self, step):
        self.step = step

    def training(self, status):
        if status.step == self.step:
            signal.raise_signal(signal.SIGINT)


def interrupt(source, step=16, **keywords):
    with pytest.raises(Interrupted) as stop:
        textgen.train(source, observer=StopAt(step), **RUN | keywords)
    return stop.value.path


def wait_for(path, process):
    while not Path(path).exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("lighthouse.txt", {}),
        ("lighthouse.txt", {"batch": 192}),  # enough passes to tie weights and cut subwords
        ("lighthouse.txt", {"arch": "gru", "layers": 2, "unit": "char"}),
        ("lighthouse.txt", {"speaker": "Quill", "bptt": 8}),
        ("lighthouse.txt", {"speaker": ["Quill", "Marguerite"]}),
        ("names.txt", {"lines": True}),
        ("dates.tsv", {"pairs": True}),
    ],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(corpora, name, keywords):
    unbroken = textgen.train(corpora / name, device="cpu", **RUN | keywords)
    path = interrupt(corpora / name, device="cpu", **keywords)
    with pytest.raises(Interrupted):
        textgen.resume(path, device="cpu", observer=StopAt(40))
    np.testing.assert_equal(
        textgen.resume(path, device="cpu").saved.weights, unbroken.saved.weights
    )
    assert sorted(os.listdir("models")) == sorted([path.name, unbroken.path.name])


def test_a_stopped_run_leaves_a_usable_model_and_no_pickle(corpus):
    path = interrupt(corpus)
    assert textgen.load().sample(length=20)
    with safe_open(f"{path}.resume", "numpy") as file:
        assert "run.network.head.bias" in file.keys()  # noqa: SIM118


def test_a_run_resumes_from_another_folder(corpus, monkeypatch):
    path = interrupt(corpus).absolute()
    monkeypatch.chdir("models")
    assert textgen.resume(path).saved.history.steps == RUN["steps"]
    with pytest.raises(textgen.TextgenError, match="has ended"):
        textgen.resume(path)


def test_a_changed_corpus_is_noticed(corpus):
    path = interrupt(corpus)
    Path(corpus).write_text(Path(corpus).read_text("utf-8").replace("a", "e", 1), "utf-8")
    with pytest.raises(textgen.TextgenError, match="changed"):
        textgen.resume(path)
    assert Path(f"{path}.resume").exists()


def test_sigterm_prints_the_command_that_resumes(corpus, spawn):
    process = spawn("train", corpus, "--steps", 10**6, "--hidden", 16)
    wait_for("models/corpus.safetensors.resume", process)
    process.terminate()
    assert "textgen train --resume models/corpus.safetensors" in process.communicate()[1]
    assert process.returncode == 143
    assert textgen.load().sample(length=20)


def test_a_run_prints_nothing_as_its_process_ends(corpus, spawn):
    process = spawn("train", corpus, "--steps", 20, "--hidden", 16, "--seed", 0)
    assert process.communicate()[1].splitlines()[-1].startswith("  textgen score")


def test_two_processes_match_one_and_resume_after_one_is_killed(corpora, spawn):
    source = corpora / "lighthouse.txt"
    saving_soon = (  # so that the first checkpoint comes before the end on any machine
        "import sys; from textgen.training import budget; from textgen.cli.app import main;"
        "budget.FIRST_CHECKPOINT_SECONDS = budget.SHORT_RUN_SECONDS = 0.1;"
        " del sys.argv[1:3]; main()"
    )
    eager = [*TORCHRUN, "--no-python", sys.executable, "-c", saving_soon]
    flags = "--steps", 800, "--hidden", 32, "--batch", 16, "--seed", 0, "--device", "cpu"
    first = spawn("train", source, *flags, "--out", "two.bin", python=eager)
    wait_for("two.bin.resume", first)
    psutil.Process(first.pid).children()[-1].kill()
    first.communicate()
    second = spawn("train", "--resume", "two.bin", "--device", "cpu", "--json", python=TORCHRUN)
    out, err = second.communicate()
    assert (second.returncode, out.count("\n"), err.count("Plan:")) == (0, 1, 1), err
    two = textgen.load("two.bin").saved.history
    one = textgen.train(source, steps=800, hidden=32, batch=16, seed=0, device="cpu").saved.history
    assert two.steps == 800
    assert two.valid_bits_per_char == pytest.approx(one.valid_bits_per_char, rel=0.03)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the threads' names from /proc")
def test_no_thread_of_a_timed_run_in_two_processes_outlives_it(corpus, spawn):
    program = (
        "import glob, sys, textgen; text = sys.argv[3];"
        "textgen.train(text, valid=text, time=0.01, hidden=64, seed=0, device='cpu');"
        "sys.exit(any('gloo' in open(name).read() for name in glob.glob('/proc/self/task/*/comm')))"
    )
    process = spawn(corpus, python=[*TORCHRUN, "--no-python", sys.executable, "-c", program])
    err = process.communicate()[1]
    assert process.returncode == 0, err


def test_ctrl_c_during_the_last_save_loses_nothing(corpus, monkeypatch):
    def interrupted(*arguments, real=train.save_model):
        signal.raise_signal(signal.SIGINT)
        real(*arguments)

    monkeypatch.setattr(train, "save_model", interrupted)
    assert textgen.train(corpus, **RUN).saved.history.finished


def test_a_run_with_numpy_options_and_its_output_among_its_sources_resumes(corpus):
    Path("texts").mkdir()
    Path(corpus).rename("texts/a.txt")
    path = interrupt("texts", out="texts/model.bin", steps=np.int64(48), lr=np.float32(0.01))
    assert textgen.resume(path).saved.history.steps == 48
