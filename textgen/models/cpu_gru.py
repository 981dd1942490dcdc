"""A GRU layer for CPUs, where torch has no fused one. A test holds it to `nn.GRU`.

Autograd would record a dozen small operations for each token, and add to the weights' gradient at
each. Here only what depends on the neighbouring step is in a loop.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class CpuGru(nn.GRU):
    """`nn.GRU` with one layer, which it is on any other device."""

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        if x.device.type != "cpu":
            return super().forward(x, state)
        parts = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        weight_ih, weight_hh, bias_ih, bias_hh = (getattr(self, f"{part}_l0") for part in parts)
        from_input = functional.linear(x, weight_ih, bias_ih)
        # Products are in autocast's precision, and the state in full.
        low = from_input.dtype
        with torch.autocast("cpu", enabled=False):
            output = _Steps.apply(from_input.float(), state[0], weight_hh.to(low), bias_hh.to(low))
        return output, output[-1:]


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, from_input: Tensor, first: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        """(time, batch, 3 * hidden), (batch, hidden) -> (time, batch, hidden)"""
        time, (batch, size), transposed = len(from_input), first.shape, weight.T.contiguous()
        states = first.new_empty(time + 1, batch, size)
        states[0] = first
        from_hidden = torch.empty_like(from_input)
        gates, candidates = (part.clone() for part in from_input.split(2 * size, -1))
        parts = (gates, *gates.chunk(2, -1), candidates, *from_hidden.split(2 * size, -1))
        steps = zip(states, states[1:], from_hidden, *parts, strict=False)
        for old, new, product, both, reset, update, candidate, for_gates, for_candidate in steps:
            product.copy_(torch.addmm(bias, old.to(weight.dtype), transposed))
            both.add_(for_gates).sigmoid_()
            candidate.addcmul_(reset, for_candidate).tanh_()
            torch.lerp(candidate, old, update, out=new)
        ctx.save_for_backward(states[:-1], gates, candidates, from_hidden[..., 2 * size :], weight)
        return states[1:].clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        old, gates, candidate, for_candidate, weight = ctx.saved_tensors
        reset, update = gates.chunk(2, -1)
        # How the new state moves with what goes into each gate.
        by_candidate = (1 - update) * (1 - candidate * candidate)
        by_update = (old - candidate) * update * (1 - update)
        by_product = by_candidate * reset
        by_reset = by_product * for_candidate * (1 - reset)
        slopes = torch.stack([by_reset, by_update, by_product], 2)  # (time, batch, 3, hidden)
        of_states, carried = gradients[0].clone(), torch.zeros_like(old[0])
        for of_state, slope, kept in reversed(list(zip(of_states, slopes, update, strict=True))):
            slope.mul_(of_state.add_(carried)[:, None])  # now the gradient of the product
            carried = slope.flatten(1).to(weight.dtype).mm(weight).float().addcmul_(of_state, kept)
        of_products = slopes.flatten(0, 1).flatten(1)
        of_weight = of_products.to(weight.dtype).T.mm(old.flatten(0, 1).to(weight.dtype))
        of_bias = of_products.sum(0)
        torch.mul(by_candidate, of_states, out=slopes[:, :, 2])  # the input bypasses the reset
        return slopes.flatten(2), carried, of_weight, of_bias
