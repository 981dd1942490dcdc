"""The loss that training lowers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from textgen.models.predictor import Floats
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork
from textgen.training.batches import Batch

_RANDOM_CANDIDATES = 150


def read_batch(network: TorchNetwork, batch: Batch, state: State | None) -> tuple[Tensor, State]:
    """The features at each place that has a target, (predicted, hidden), and the next state."""
    if batch.is_fresh or state is None:
        state = network.initial_state(batch.tokens.shape[1], batch.inputs)
    elif batch.goes_on is not None:
        state = state.map(batch.goes_on.mul)
    features, state = network(batch.tokens, state)
    features = features.flatten(0, 1)
    return features if batch.predicted is None else features[batch.predicted], state


class Objective(nn.Module):
    """Summed cross-entropy. With `frequencies`, over a sample of the vocabulary.

    On a CPU a large output layer costs more than the rest of the network. So each step tells its
    targets apart only from one another and from a few random tokens. Taking from each logit the
    log of its token's chance of being a candidate leaves the optimum that of the full softmax.
    """

    def __init__(self, network: TorchNetwork, frequencies: Floats | None) -> None:
        super().__init__()
        self.network = network
        self._frequencies = None if frequencies is None else torch.from_numpy(frequencies)
        if self._frequencies is not None:
            flattened = self._frequencies**0.75
            self._chances = (_RANDOM_CANDIDATES * flattened / flattened.sum()).clamp(max=1)

    def forward(self, batch: Batch, state: State | None) -> tuple[Tensor, Tensor, State]:
        """The loss, an estimate of what it is over the whole vocabulary, and the next state."""
        network, targets = self.network, batch.targets
        features, state = read_batch(network, batch, state)
        if self._frequencies is None:
            loss = functional.cross_entropy(
                network.logits(features).float(), targets, reduction="sum"
            )
            return loss, loss.detach(), state
        is_candidate = torch.rand(len(self._chances), generator=network.random) < self._chances
        is_candidate[targets] = True
        candidates = is_candidate.nonzero()[:, 0]
        no_target = (1 - self._frequencies[candidates].double()) ** len(targets)
        chances = (1 - (1 - self._chances[candidates]) * no_target).float()
        bias = network.head.bias[candidates] - chances.log()
        weight = functional.embedding(candidates, network.head.weight)
        logits = functional.linear(network.projection(features), weight, bias)
        columns = torch.searchsorted(candidates, targets)
        losses = functional.cross_entropy(logits.float(), columns, reduction="none")
        # A row's own target was certain to be a candidate, so the estimate takes its boost back.
        estimate = (losses.detach().expm1() / chances[columns]).log1p().sum()
        return losses.sum(), estimate, state
