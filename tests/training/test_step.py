import numpy as np
import pytest
import torch

from textgen.models.config import NetworkConfig
from textgen.models.modes import MODES
from textgen.models.torch_network import TorchNetwork
from textgen.training.initial import random_weights
from textgen.training.optimizer import Optimizer
from textgen.training.sampled_softmax import SampledSoftmax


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
    sampled = SampledSoftmax(network, frequencies / frequencies.sum())
    estimate = np.mean([sampled(features, targets)[1].item() for _ in range(10)])
    full = torch.nn.functional.cross_entropy(network.logits(features), targets, reduction="sum")
    assert estimate == pytest.approx(full.item(), rel=0.04)


@pytest.mark.parametrize("scales_loss", [False, True])
def test_a_step_is_torchs_adamw_on_clipped_gradients(untrained, scales_loss):
    model = untrained().saved
    ours, theirs = (
        TorchNetwork(model.config, model.weights, torch.device("cpu")) for _ in range(2)
    )
    optimizer, weight = Optimizer(ours, scales_loss=scales_loss), theirs.layers[0].weight_hh_l0
    reference = torch.optim.AdamW([weight], lr=0.01, betas=(0.8, 0.999), weight_decay=0.5)
    for size in (100, 0.001, 1):
        optimizer.step(size * sum((p**2).sum() for p in ours.parameters()), 0.01, 0.005)
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = 2 * size * (other if other is weight else other.data).detach()
            if other is not weight:
                other.data = mine.data.clone()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        reference.step()
    torch.testing.assert_close(ours.layers[0].weight_hh_l0, weight, atol=1e-4, rtol=0)


def test_an_overflow_in_half_precision_skips_the_step(untrained):
    model = untrained().saved
    network = TorchNetwork(model.config, model.weights, torch.device("cpu"))
    optimizer = Optimizer(network, scales_loss=True)
    optimizer.step(float("inf") * sum(p.sum() for p in network.parameters()), 0.01, 0.005)
    np.testing.assert_equal(network.export(), {k: model.weights[k] for k in network.export()})
    assert optimizer.state["scale"] == 512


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
