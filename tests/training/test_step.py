import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from textgen.models.config import NetworkConfig
from textgen.models.modes import MODES
from textgen.models.torch_network import TorchNetwork
from textgen.training.batches import Batch
from textgen.training.devices import Device
from textgen.training.initial import random_weights
from textgen.training.plan import Machine, Workload, schedule
from textgen.training.sampled_softmax import SampledSoftmax
from textgen.training.step import Learner


def test_the_sampled_softmax_estimates_the_full_loss(trained, play):
    model = trained("lstm").saved
    network = TorchNetwork(model.config, model.weights, torch.device("cpu"))
    tokens = torch.tensor(model.tokenizer.encode(play)).long()
    frequencies = (np.bincount(tokens, minlength=model.config.vocab) + 0.1).astype("f")
    rows = tokens[: 17 * 16].view(16, 17).T
    features, targets = (
        network(rows[:-1], network.initial_state(16))[0].flatten(0, 1),
        rows[1:].flatten(),
    )
    network.random = torch.Generator().manual_seed(0)
    sampled = SampledSoftmax(network, frequencies / frequencies.sum(), 150)
    estimate = np.mean(
        [sampled(network.projection(features), targets)[1].sum().item() for _ in range(10)]
    )
    full = torch.nn.functional.cross_entropy(network.logits(features), targets, reduction="sum")
    assert estimate == pytest.approx(full.item(), rel=0.04)


def learner_and_batch(model, **changes):
    work = Workload(
        mode=model.config.mode,
        unit="char",
        vocab=256,
        bytes=999,
        tokens=999,
        tokens_per_char=1,
        predicted_tokens_per_char=1,
        item_tokens=9,
    )
    plan = schedule({"steps": 9}, model.config, work, Machine(flops=1e9, is_gpu=False), 0, 1)
    plan = replace(plan, dropout=0.0, negatives=0, **changes)
    tokens = torch.tensor(list(b"the keeper is upstairs!!")).view(6, 4)
    batch = Batch(tokens[:-1], tokens[1:].flatten(), None, tokens[1:].numel(), True, None)
    return Learner(
        model.config, model.weights, plan, None, Device(torch.device("cpu"), None)
    ), batch


def test_steps_follow_the_equations_of_clipping_and_adamw(untrained):
    model = untrained().saved
    learner, batch = learner_and_batch(
        model, lr=0.01, weight_decay=0.02, layer_decay=0.5, step_tokens=20
    )
    weights = {name: array.astype(float) for name, array in learner.network.export().items()}
    means, squares = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for step, factor in enumerate((1, 0.5, 0.25), 1):
        twin = TorchNetwork(model.config, learner.network.export(), torch.device("cpu"))
        logits = twin.logits(twin(batch.tokens, twin.initial_state(4))[0]).flatten(0, 1)
        torch.nn.functional.cross_entropy(logits, batch.targets).backward()
        gradients = {name: p.grad.numpy() for name, p in twin.named_parameters()}
        norm = np.sqrt(sum((gradient**2).sum() for gradient in gradients.values()))
        assert norm > 1
        for name, gradient in gradients.items():
            means[name] = 0.8 * means[name] + 0.2 * gradient / norm
            squares[name] = 0.999 * squares[name] + 0.001 * (gradient / norm) ** 2
            move = (
                means[name] / (1 - 0.8**step) / (np.sqrt(squares[name] / (1 - 0.999**step)) + 1e-8)
            )
            rate = 0.01 * {"embedding.weight": 5, "head.weight": 2}.get(name, 1)
            decay = 0.02 if rate > 0.01 else 0.01 * (gradient.ndim == 2)
            weights[name] -= factor * (rate * move + decay * weights[name])
        learner.step(batch, factor)
    for name, learned in learner.network.export().items():
        np.testing.assert_allclose(learned, weights[name], atol=1e-4)


def test_an_overflow_in_half_precision_skips_the_step(untrained):
    learner, batch = learner_and_batch(untrained().saved)
    learner.scaler, before = torch.GradScaler("cpu", init_scale=2.0**127), learner.network.export()
    learner.plan = replace(learner.plan, step_tokens=1)
    learner.step(batch, 1)
    np.testing.assert_equal(learner.network.export(), before)
    assert learner.scaler.get_scale() == 2.0**126


@pytest.mark.parametrize("vocab", [300, 600])
def test_only_a_model_of_subwords_has_its_units_dropped(vocab):
    config = NetworkConfig(
        arch="lstm", mode=MODES["text"], vocab=vocab, hidden=32, embedding=8, output=32, layers=1
    )
    weights = random_weights(config, np.ones(vocab, np.int64), seed=0)
    network = TorchNetwork(config, weights, torch.device("cpu"))
    tokens = torch.arange(40).view(10, 4)
    whole, _ = network(tokens, network.initial_state(4))
    network.dropout, network.random = 0.5, torch.Generator().manual_seed(0)
    thinned, _ = network(tokens, network.initial_state(4))
    assert not torch.equal(whole, thinned)
    assert bool((thinned == 0).any()) == (vocab == 600)


@pytest.mark.parametrize("dropout", [0.2, 0.75])
def test_dropout_falls_most_on_the_embedding_and_keeps_its_mean(dropout):
    config = NetworkConfig(
        arch="lstm", mode=MODES["text"], vocab=600, hidden=32, embedding=32, output=32, layers=1
    )
    weights = random_weights(config, np.ones(600, np.int64), seed=0)
    weights["embedding.weight"][:] = 1
    network, inputs = TorchNetwork(config, weights, torch.device("cpu")), []
    network.dropout, network.random = dropout, torch.Generator().manual_seed(0)
    network.layers[0].register_forward_pre_hook(lambda _, given: inputs.append(given[0].detach()))
    features, _ = network(torch.zeros(50, 60, dtype=torch.int64), network.initial_state(60))
    kept = [(x != 0).float().mean().item() for x in (inputs[0], features)]
    assert kept == pytest.approx([(1 - dropout) ** 2, (1 - dropout) ** 0.5], abs=0.01)
    assert inputs[0].mean().item() == pytest.approx(1, abs=0.05)


def test_training_does_not_import_the_compiler_of_torch(tmp_path, play):
    (tmp_path / "play.txt").write_text(play, "utf-8")
    program = (
        "import sys, textgen; textgen.train('play.txt', steps=30, device='cpu');"
        "print('torch._dynamo' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert run.stdout.strip() == b"False", run.stderr


@pytest.mark.parametrize("has_own_rows", [False, True])
def test_a_tied_head_learns_from_reading_too_and_exports_the_same_network(has_own_rows):
    config = NetworkConfig(
        arch="lstm", mode=MODES["text"], vocab=600, hidden=8, embedding=8, output=8, layers=1
    )
    weights = random_weights(config, np.ones(600, np.int64), seed=0, tied=True)
    weights["embedding.weight"] += 0.1
    tied = TorchNetwork(config, weights, torch.device("cpu"))
    tied.tie(has_own_rows=has_own_rows)
    exported = tied.export()
    expected = weights["embedding.weight"] if has_own_rows else 4 * weights["head.weight"]
    np.testing.assert_allclose(exported["embedding.weight"], expected, atol=1e-6)

    plain, tokens = TorchNetwork(config, exported, torch.device("cpu")), torch.arange(12).view(4, 3)
    for network in (tied, plain):
        network.logits(network(tokens, network.initial_state(3))[0]).square().sum().backward()
    reading = plain.embedding.weight.grad
    torch.testing.assert_close(tied.head.weight.grad, plain.head.weight.grad + 4 * reading)
    torch.testing.assert_close(tied.embedding.weight.grad, reading if has_own_rows else None)
