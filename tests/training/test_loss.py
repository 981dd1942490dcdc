import pytest
import torch
from torch.nn import functional

from textgen.training.batches import NO_TARGET
from textgen.training.loss import cross_entropy


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_only_the_loss_to_learn_from_is_smoothed_and_padding_counts_for_nothing(smoothing):
    logits = torch.randn(5, 7, generator=torch.Generator().manual_seed(0))
    targets = torch.tensor([3, NO_TARGET, 0, 6, NO_TARGET])
    loss, surprisals = cross_entropy(logits, targets, smoothing)
    smoothed = functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(loss, smoothed)
    plain = functional.cross_entropy(logits, targets, reduction="none")
    torch.testing.assert_close(surprisals, plain)
