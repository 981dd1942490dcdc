"""A cheaper cross-entropy for CPUs, where a large output layer costs more than all the rest.

Each step tells its targets apart only from one another and from a few random tokens. Taking from
each logit the log of its token's chance of being a candidate leaves the optimum that of the full
softmax.
"""

import torch
from torch import Tensor
from torch.nn import functional

from textgen.models.predictor import Floats
from textgen.models.torch_network import TorchNetwork
from textgen.training.loss import surprisals


class SampledSoftmax:
    def __init__(self, network: TorchNetwork, frequencies: Floats, negatives: int) -> None:
        """A step has about `negatives` random tokens."""
        self._network, self._frequencies = network, torch.from_numpy(frequencies)
        flattened = self._frequencies**0.75
        self._chances = (negatives * flattened / flattened.sum()).clamp(max=1)

    def __call__(self, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each target's loss, and an estimate of its surprisal over the whole vocabulary."""
        network = self._network
        is_candidate = (
            torch.empty_like(self._chances).uniform_(generator=network.random) < self._chances
        )
        is_candidate[targets] = True
        candidates = is_candidate.nonzero()[:, 0]
        no_target = (1 - self._frequencies[candidates].double()) ** len(targets)
        chances = (1 - (1 - self._chances[candidates]) * no_target).float()
        bias = network.head.bias[candidates] - chances.log()
        weight = functional.embedding(candidates, network.head.weight)
        columns = torch.searchsorted(candidates, targets)
        losses = surprisals(functional.linear(outputs, weight, bias), columns)
        # A row's own target was certain to be a candidate, so the estimate takes its boost back.
        return losses, (losses.detach().expm1() / chances[columns]).log1p()
