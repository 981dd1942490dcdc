"""What training minimises: each target's surprisal, which an adversary may first make larger."""

from torch import Tensor
from torch.nn import functional


def surprisals(logits: Tensor, targets: Tensor) -> Tensor:
    """In nats, and 0 for padding. Their mean is the cross-entropy."""
    return functional.cross_entropy(logits.float(), targets, reduction="none")


def adversarial(losses: Tensor, outputs: Tensor, rows: Tensor, perturbation: float) -> Tensor:
    """The losses if each target's row of the head were moved to where it does most harm.

    A row may move by `perturbation` times its length. The worst place is straight away from the
    output, which lowers the target's logit by a margin. So a network cannot afford the long outputs
    with which it would memorise rare words (Wang et al., 2019).
    """
    margins = perturbation * rows.detach().norm(dim=-1) * outputs.float().norm(dim=-1)
    return losses + margins + ((-losses).exp() * (-margins).expm1()).log1p()
