"""AdamW with gradient clipping and loss scaling, none of which waits for the device."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from textgen.models.torch_network import TorchNetwork

# A token's rows get a useful gradient only now and then, so they take larger steps.
_EMBEDDING_RATE, _HEAD_RATE = 5.0, 2.0
_BETAS = 0.8, 0.999
_MAX_GRADIENT_NORM = 1.0
_SCALE_GROWTH = 2 ** (1 / 1000)


class Optimizer:
    """torch's fused update, without the Optimizer class, whose imports take over a second."""

    def __init__(self, network: TorchNetwork, *, scales_loss: bool, head_rate: float = 1.0) -> None:
        self._parameters = dict(network.named_parameters())
        self._scales_loss = scales_loss
        factors = {"embedding.weight": _EMBEDDING_RATE, "head.weight": _HEAD_RATE * head_rate}
        if network.head.weight is network.embedding.weight:
            factors["embedding.weight"] = factors["head.weight"]
        # Everything that a checkpoint has to hold, by name.
        self.state = {"scale": torch.tensor(1024.0 if scales_loss else 1.0, device=network.device)}
        self._groups: dict[tuple[float, bool], list[str]] = {}
        for name, parameter in self._parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(parameter)
            self.state[f"square.{name}"] = torch.zeros_like(parameter)
            self.state[f"count.{name}"] = torch.zeros((), device=network.device)
            is_matrix = parameter.ndim == 2
            self._groups.setdefault((factors.get(name, 1.0), is_matrix), []).append(name)

    def forget(self) -> None:
        for name, tensor in self.state.items():
            if name != "scale":
                tensor.zero_()

    def step(self, loss: Tensor, lr: float, shrink: float) -> None:
        """Matrices also shrink by the share `shrink`."""
        scale = self.state["scale"]
        (loss * scale).backward()
        gradients = {name: p.grad for name, p in self._parameters.items() if p.grad is not None}
        with torch.no_grad():
            norm = torch.nn.utils.get_total_norm(gradients.values())
            divisor = scale.maximum(norm / _MAX_GRADIENT_NORM)  # undoes the scale, and clips
            is_fused = divisor.device.type != "mps"  # its kernel ignored grad_scale in torch 2.11
            if not is_fused:
                torch._foreach_div_(list(gradients.values()), divisor)
            overflowed = None
            if self._scales_loss:  # in fp16 an overflow is routine: skip the step and scale down
                overflowed = (~norm.isfinite()).float()
                scale.mul_(torch.where(overflowed > 0, 0.5, _SCALE_GROWTH))
            for (factor, is_matrix), names in self._groups.items():
                adamw(
                    [self._parameters[name] for name in names],
                    [gradients[name] for name in names],
                    [self.state[f"mean.{name}"] for name in names],
                    [self.state[f"square.{name}"] for name in names],
                    [],
                    [self.state[f"count.{name}"] for name in names],
                    fused=True,
                    grad_scale=divisor if is_fused else None,
                    found_inf=overflowed,
                    amsgrad=False,
                    beta1=_BETAS[0],
                    beta2=_BETAS[1],
                    lr=lr * factor,
                    weight_decay=shrink / (lr * factor) * is_matrix,
                    eps=1e-8,
                    maximize=False,
                )
        for parameter in self._parameters.values():
            parameter.grad = None
