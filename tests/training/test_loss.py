import pytest
import torch
from torch.nn import functional

from textgen.training.batches import NO_TARGET
from textgen.training.loss import adversarial, surprisals


@pytest.mark.parametrize("perturbation", [0.01, 0.3])
def test_the_adversarial_loss_is_that_of_a_head_with_the_targets_row_moved(perturbation):
    random = torch.Generator().manual_seed(0)
    outputs, head = (torch.randn(n, 4, generator=random, requires_grad=True) for n in (5, 7))
    targets = torch.tensor([3, NO_TARGET, 0, 6, NO_TARGET])
    plain = surprisals(outputs @ head.T, targets)
    found = adversarial(plain, outputs, head[targets.clamp(min=0)], perturbation).sum()
    expected = 0
    for output, target in zip(outputs[targets >= 0], targets[targets >= 0], strict=True):
        move = torch.zeros_like(head)
        move[target] = (-perturbation * head[target].norm() * output / output.norm()).detach()
        expected += functional.cross_entropy((head + move) @ output, target)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, [outputs, head]) for x in (found, expected))
    )
