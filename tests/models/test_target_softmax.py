import numpy as np
import pytest
import torch

from textgen.models.target_softmax import TargetSoftmax


@pytest.mark.parametrize("vocab", [2, 512, 1300])
@pytest.mark.parametrize(("spread", "offset"), [(1, 0), (1, 200), (1, -200), (40, 0)])
def test_it_agrees_with_torch_even_where_exponentials_overflow(vocab, spread, offset):
    random = np.random.default_rng(vocab)
    x, weight = (random.normal(size=(n, 6)).astype("f") for n in (200, vocab))
    weight, bias = spread * weight, random.normal(offset, 1, vocab).astype("f")
    every = torch.tensor(x.astype(float) @ weight.T + bias).softmax(-1).numpy()
    for targets in (random.integers(vocab, size=200), every.argmax(-1)):
        found = TargetSoftmax(weight, bias)(x, targets)
        assert found == pytest.approx(every[np.arange(200), targets], rel=1e-3, abs=1e-37)
        assert found.max() <= 1
