"""AdamW, through torch's function and not its class.

The class imports torch's compiler when it is first used, which takes a second of every run.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

_BETAS = 0.8, 0.999


class AdamW:
    # torch.GradScaler then sets `found_inf` for a step that overflowed, and never waits for a GPU.
    _step_supports_amp_scaling = True

    def __init__(self, rates: dict[Tensor, tuple[float, float]]) -> None:
        """Each parameter has a learning rate, and a share by which it shrinks at that rate."""
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for parameter, rate_and_decay in rates.items():
            groups.setdefault(rate_and_decay, []).append(parameter)
        # The rate is a tensor, so that a CUDA graph sees it change.
        self.param_groups: list[dict[str, Any]] = [
            {"params": params, "lr": params[0].new_zeros(()), "peak_lr": lr, "decay": decay}
            for (lr, decay), params in groups.items()
        ]
        self._state = {
            parameter: {
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
                "step": parameter.new_zeros(()),
            }
            for params in groups.values()
            for parameter in params
        }

    def set_rate(self, factor: float) -> None:
        for group in self.param_groups:
            group["lr"].fill_(factor * group["peak_lr"])

    @torch.no_grad()
    def step(self) -> None:
        """Move each parameter against its gradient, which is used up."""
        for group in self.param_groups:
            params = group["params"]
            means, squares, steps = zip(*(self._state[p].values() for p in params), strict=True)
            adamw(
                params,
                [parameter.grad for parameter in params],
                list(means),
                list(squares),
                [],
                list(steps),
                fused=True,
                found_inf=getattr(self, "found_inf", None),
                lr=group["lr"],
                weight_decay=group["decay"] / group["peak_lr"],  # which is multiplied by the rate
                beta1=_BETAS[0],
                beta2=_BETAS[1],
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
            for parameter in params:
                parameter.grad = None

    def moments(self, parameter: Tensor) -> tuple[Tensor, Tensor]:
        """The running means of its gradient, and of the gradient's square."""
        mean, square, step = self._state[parameter].values()
        first, second = (1 - beta ** step.clamp(min=1) for beta in _BETAS)  # both began at zero
        return mean / first, square / second

    def tensors(self) -> dict[str, Tensor]:
        """All that it remembers, by name."""
        return {
            f"{index}.{name}": tensor
            for index, state in enumerate(self._state.values())
            for name, tensor in state.items()
        }
