"""What training minimises: cross-entropy, with label smoothing."""

from torch import Tensor
from torch.nn import functional

from textgen.training.batches import NO_TARGET


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The summed loss to learn from, and each target's own surprisal to report.

    Smoothing spreads that share of each target over all the tokens, so that none is ruled out.
    """
    log_probs = logits.float().log_softmax(-1)
    losses = surprisals = functional.nll_loss(log_probs, targets, reduction="none")
    if smoothing:
        losses = surprisals.lerp(-log_probs.mean(-1) * (targets != NO_TARGET), smoothing)
    return losses.sum(), surprisals.detach()
