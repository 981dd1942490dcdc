import pytest
import torch
from torch import nn

from textgen.models.cpu_gru import CpuGru


@pytest.mark.parametrize(("time", "batch"), [(1, 1), (1, 4), (9, 1), (9, 4)])
def test_outputs_and_gradients_are_those_of_torchs_gru(time, batch):
    torch.manual_seed(0)
    ours, theirs = CpuGru(5, 7), nn.GRU(5, 7)
    theirs.load_state_dict(ours.state_dict())
    x = torch.randn(time, batch, 5, requires_grad=True)
    state = torch.randn(1, batch, 7, requires_grad=True)
    pull, results = torch.randn(time, batch, 7), []
    for layer in ours, theirs:
        output, last = layer(x, state)
        loss = (pull * output).sum() + last.square().sum()
        results.append((output, last, *torch.autograd.grad(loss, [x, state, *layer.parameters()])))
    torch.testing.assert_close(*results)
