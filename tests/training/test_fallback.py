"""`--device auto`, with GPUs that fail and that crawl. Each is the CPU under another name."""

import shutil
import time
from collections import Counter

import numpy as np
import pytest
import torch

import textgen
from textgen.api import gpu
from textgen.errors import is_out_of_memory
from textgen.models import torch_network
from textgen.observer import Observer
from textgen.training import batches, devices, distributed, train
from textgen.training.dataset import encode_dataset
from textgen.training.events import TrainingObserver
from textgen.training.step import Learner


class Pretender(devices.Device):
    def __str__(self):
        return "pretender"


class Listener(TrainingObserver):
    def __init__(self):
        self.remarks = []

    def remark(self, message):
        self.remarks.append(message)


@pytest.fixture
def with_gpu(monkeypatch, corpus):
    """Train beside a GPU whose step takes so many seconds, or fails. The CPU's takes one."""

    def run(behaviour, device="auto"):
        now, real_step, real_open = [0.0], Learner.step, devices.open_device

        def step(self, batch, factor):
            if isinstance(self.device, Pretender) and isinstance(behaviour, Exception):
                raise behaviour
            if isinstance(self.device, Pretender) and behaviour is None:
                return torch.tensor(torch.nan)
            now[0] += behaviour if isinstance(self.device, Pretender) else 1
            return real_step(self, batch, factor)

        pretender = Pretender(torch.device("cpu"), None)
        monkeypatch.setattr(Learner, "step", step)
        monkeypatch.setattr(devices, "_present_gpu", lambda: "cuda")
        monkeypatch.setattr(
            devices, "open_device", lambda n: pretender if n == "cuda" else real_open(n)
        )
        recipe = train.Recipe(
            {"steps": 20, "hidden": 16, "seed": 0, "device": device}, listener := Listener()
        )
        history = train.train([corpus], recipe, clock=lambda: now[0])[1].history
        return history.device.split(",")[0], " ".join(listener.remarks)

    return run


@pytest.mark.parametrize(
    "cause",
    [
        "cuDNN error: CUDNN_STATUS_ARCH_MISMATCH",
        "MPS backend out of memory (MPS allocated: 0 bytes)",
    ],
)
def test_a_gpu_that_fails_is_left_with_a_remark(with_gpu, cause):
    device, remarks = with_gpu(RuntimeError(f"{cause}\nCompile with TORCH_USE_CUDA_DSA"))
    assert device == "cpu"
    assert remarks.endswith(f"since the cuda device failed: {cause}.")


@pytest.mark.parametrize("behaviour", [None, torch.cuda.DeferredCudaCallError("late")])
def test_a_gpu_that_gives_nan_or_any_other_error_is_left_too(with_gpu, behaviour):
    device, remarks = with_gpu(behaviour)
    assert (device, "device failed" in remarks) == ("cpu", True)


def test_a_gpu_that_crawls_is_left_with_a_remark(with_gpu):
    device, remarks = with_gpu(3)
    assert (device, "CPU, which is faster" in remarks) == ("cpu", True)


@pytest.mark.parametrize(("seconds", "asked"), [(0.3, "auto"), (3, "cuda")])
def test_a_gpu_that_is_faster_or_was_asked_for_is_used(with_gpu, seconds, asked):
    device, remarks = with_gpu(seconds, asked)
    assert (device, "CPU" in remarks) == ("pretender", False)


@pytest.mark.parametrize("trouble", ["failed", "faster"])
def test_a_long_scoring_falls_back_too(trained, monkeypatch, trouble):
    now = [0.0]

    class Troubled(torch_network.NumpyNetwork):
        def __init__(self, config, weights, cache, place):
            super().__init__(config, weights, cache)

        def start(self, *arguments):
            if trouble == "failed":
                raise RuntimeError("no kernel image is available")
            now[0] += 5
            return super().start(*arguments)

    model = textgen.load(trained("gru").path, observer=(listener := Listener()))
    expected = model.score("The lamp.")
    monkeypatch.setattr(gpu, "GpuNetwork", Troubled)
    monkeypatch.setattr(devices, "_present_gpu", lambda: "mps")
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(gpu, "_LONG_JOB", 1)
    monkeypatch.setattr(shutil, "which", lambda name: name == "nvidia-smi")
    assert model.score("The lamp.") == expected
    assert [trouble in remark for remark in listener.remarks] == [True]


def test_a_long_scoring_does_not_ask_torch_where_there_can_be_no_gpu(trained, monkeypatch):
    model = textgen.load(trained("gru").path)
    expected = model.score("The lamp.")
    monkeypatch.setattr(gpu, "_LONG_JOB", 1)
    monkeypatch.setattr(gpu, "fastest", lambda *_: pytest.fail("torch was asked"))
    monkeypatch.setattr(gpu.sys, "platform", "linux")
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert model.score("The lamp.") == expected


def test_an_nvidia_card_that_torch_cannot_use_is_mentioned_once(corpus, cli, monkeypatch):
    monkeypatch.setattr(devices, "_present_gpu", lambda: None)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(shutil, "which", lambda name: name == "nvidia-smi")
    for device, count in (("auto", 1), ("cuda", 1), ("cpu", 0)):
        result = cli("train", corpus, "--steps", 8, "--hidden", 8, "--device", device)
        assert result.err.count("this torch has no CUDA") == count


@pytest.mark.parametrize("asked", ["auto", None])
@pytest.mark.parametrize(("present", "words"), [("mps", "share MPS"), ("cuda", "nproc-per-node 1")])
def test_processes_are_refused_a_gpu_that_they_would_share(monkeypatch, asked, present, words):
    monkeypatch.setattr(distributed, "world_size", lambda: 2)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr(devices, "_present_gpu", lambda: present)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(textgen.TextgenError, match=words):
        devices.fastest(asked or present, pytest.fail, Observer())


def test_only_a_lack_of_memory_is_called_one():
    assert not is_out_of_memory(
        RuntimeError("CUDA error: an illegal memory access was encountered")
    )
    with pytest.raises(RuntimeError) as real:
        torch.empty(2**60, dtype=torch.uint8)
    assert is_out_of_memory(real.value)


@pytest.mark.parametrize("kind", ["lines", "voices", "pairs"])
def test_padding_to_few_shapes_does_not_change_what_is_learned(corpora, monkeypatch, kind):
    source, options = {
        "lines": ("lighthouse.txt", {"lines": True, "bptt": 12}),
        "voices": ("lighthouse.txt", {"speaker": "Quill", "bptt": 12}),
        "pairs": ("dates.tsv", {"pairs": True}),
    }[kind]
    run = {"steps": 12, "hidden": 16, "dropout": 0, "unit": "char", "seed": 0, "device": "cpu"}
    plain = textgen.train(corpora / source, **run | options).saved
    monkeypatch.setattr(
        batches.Batches, "is_padded", property(lambda _: True, lambda *_: None), False
    )
    padded = textgen.train(corpora / source, **run | options).saved
    assert padded.history.best.valid == pytest.approx(plain.history.best.valid, rel=2e-3)


def test_a_gpu_meets_few_shapes(trained, play):
    model = trained("voices").saved
    dataset = encode_dataset([play], model.tokenizer, model.config.mode, Observer())
    shapes = {"cpu": Counter(), "meta": Counter()}
    for device, seen in shapes.items():
        source = batches.ScriptBatches(dataset, torch.device(device))
        for batch in map(source.load, source.epoch(16, 64, np.random.default_rng(0))):
            seen[batch.tokens.shape, batch.targets.shape] += 1
    assert len(shapes["meta"]) <= 12 < len(shapes["cpu"]) / 4
