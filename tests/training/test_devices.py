"""`pytest -m gpu` runs those that need a GPU. The others catch a misplaced tensor without one."""

import signal

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import textgen
from textgen.models.torch_network import TorchNetwork
from textgen.observer import Observer
from textgen.training.batches import make_batches
from textgen.training.cuda_graphs import CudaGraphs
from textgen.training.dataset import encode_dataset
from textgen.training.devices import explain_out_of_memory
from textgen.training.events import Interrupted, TrainingObserver

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
needs_gpu = pytest.mark.skipif(GPU is None, reason="no GPU here")
JOBS = [("lighthouse.txt", {}), ("names.txt", {"lines": True}), ("dates.tsv", {"pairs": True})]


class OneDevice(TorchDispatchMode):
    """Refuses to mix devices, as a GPU does."""

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        leaves = tree_leaves((arguments, keywords))
        devices = {leaf.device for leaf in leaves if isinstance(leaf, torch.Tensor) and leaf.ndim}
        assert len(devices) <= 1, function
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize("arch", ["lstm", "gru", "rnn"])
@pytest.mark.parametrize("mode", ["text", "lines", "pairs"])
def test_a_step_stays_on_its_device_and_reads_nothing_back(untrained, arch, mode):
    # Tensors on the meta device have no values, so a step that waited for one would fail.
    model, device = untrained(arch, mode, 2).saved, torch.device("meta")
    with pytest.warns(UserWarning, match="meta"):
        network = TorchNetwork(model.config, model.weights, device)
    network.dropout = 0.1
    mode = model.config.mode
    dataset = encode_dataset(["a\tbc\nde\tf\ng\thijk\n"], model.tokenizer, mode, Observer())
    batches, state = make_batches(dataset, mode, device), None
    with OneDevice():
        for window in batches.epoch(3, 3, np.random.default_rng(0)):
            batch = batches.load(window)
            state = batch.carried(state) or batch.fresh_state(network)
            features, state = network(batch.tokens, state)
            logits = network.logits(batch.at_targets(features))
            torch.nn.functional.cross_entropy(logits, batch.targets).backward()
    assert {parameter.grad.device for parameter in network.parameters()} == {device}


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU here")
def test_an_absent_device_is_an_error(corpus, trained):
    with pytest.raises(textgen.TextgenError, match="no cuda"):
        textgen.train(corpus, device="cuda")
    with pytest.raises(textgen.TextgenError, match="no cuda"):
        trained("gru").score("x", device="cuda")


def test_running_out_of_memory_is_explained():
    with pytest.raises(textgen.TextgenError, match="lower --batch"), explain_out_of_memory():
        raise torch.OutOfMemoryError("CUDA out of memory.")


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("arch", ["lstm", "gru", "rnn"])
@pytest.mark.parametrize(("name", "keywords"), JOBS)
def test_a_gpu_model_opens_on_the_cpu_and_agrees_with_it(corpora, arch, name, keywords):
    run = {"arch": arch, "steps": 150, "hidden": 128, "batch": 32, "seed": 0, **keywords}
    on_gpu, on_cpu = (textgen.train(corpora / name, device=d, **run) for d in (GPU, "cpu"))
    losses = [model.saved.history.valid_bits_per_char for model in (on_gpu, on_cpu)]
    assert losses[0] == pytest.approx(losses[1], rel=0.05, abs=0.15)
    model, text = textgen.load(on_gpu.path), "Nov 5, 1970\t1970-11-05"
    assert model.score(text, device=GPU).log_prob == pytest.approx(
        model.score(text).log_prob, 1e-2, 1e-2
    )
    assert model.sample("Nov", device=GPU, length=30)
    assert textgen.finetune(corpora / name, model, steps=8, device=GPU).saved.history.steps == 8


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("goes_on_with", [GPU, "cpu"])
def test_a_gpu_run_resumes_on_either_device(corpora, goes_on_with):
    class Stop(TrainingObserver):
        def training(self, status):
            if status.step == 48:
                signal.raise_signal(signal.SIGINT)

    source, run = corpora / "lighthouse.txt", {"steps": 150, "seed": 0, "device": GPU}
    with pytest.raises(Interrupted) as stop:
        textgen.train(source, observer=Stop(), **run)
    resumed, unbroken = (
        textgen.resume(stop.value.path, device=goes_on_with),
        textgen.train(source, **run),
    )
    losses = [model.saved.history.valid_bits_per_char for model in (resumed, unbroken)]
    assert losses[0] == pytest.approx(losses[1], rel=0.03)


@pytest.mark.gpu
@pytest.mark.skipif(GPU != "cuda", reason="no NVIDIA card here")
@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize(
    ("name", "keywords"), [*JOBS, ("lighthouse.txt", {"speaker": ["Bosun", "Quill"]})]
)
def test_replayed_steps_learn_what_plain_ones_do(corpora, monkeypatch, name, keywords, dropout):
    run = {"steps": 40, "hidden": 128, "seed": 0, "device": GPU, "dropout": dropout, **keywords}
    replayed = textgen.train(corpora / name, **run).saved.history.curve
    monkeypatch.setattr(CudaGraphs, "run", lambda _, function, *arguments: function(*arguments))
    plain = textgen.train(corpora / name, **run).saved.history.curve
    assert [p.valid for p in replayed] == pytest.approx([p.valid for p in plain], rel=2e-3)
