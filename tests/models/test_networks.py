"""The NumPy network against torch's fused layers."""

import numpy as np
import pytest
import torch

from textgen.models.torch_network import GpuNetwork
from textgen.report.trace import trace_text

CELLS = ["lstm", "gru", "rnn"]


@pytest.mark.parametrize("arch", CELLS)
@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("mode", ["text", "pairs"])
def test_numpy_and_torch_agree(untrained, arch, layers, mode):
    model = untrained(
        arch, mode, layers, speakers="AB" if layers > 1 and mode == "text" else ""
    ).saved
    random = np.random.default_rng(1)
    tokens = random.integers(256, size=(3, 13), dtype=np.int32)
    inputs = [random.integers(256, size=n, dtype=np.int32) for n in (2, 7, 4) if mode == "pairs"]
    fused = GpuNetwork(model.config, model.weights, model.cache(), torch.device("cpu"))
    results = []
    for network in (model.predictor(), fused):
        streams = network.start(3, inputs)
        scored = streams.score(tokens[:, :-1], tokens[:, 1:])
        results.append([scored, streams.select([2, 0]).predict(tokens[[2, 0], -1])])
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("arch", CELLS)
def test_reported_gates_are_those_of_torchs_cells(untrained, arch):
    model = untrained(arch).saved
    cell = {"lstm": torch.nn.LSTMCell, "gru": torch.nn.GRUCell, "rnn": torch.nn.RNNCell}[arch](
        7, 12
    )
    cell.load_state_dict(
        {k: torch.tensor(model.weights[f"layers.0.{k}_l0"]) for k in cell.state_dict()}
    )
    cell.requires_grad_(False)
    embedding = torch.tensor(model.weights["embedding.weight"])
    gates = trace_text(model, "gates").gates[0]
    state = cell(embedding[ord("\n")])
    for place, token in enumerate(b"gates"):
        shown = {name: torch.tensor(values[place]) for name, values in gates.items()}
        x, before = embedding[token], state
        state, from_input = cell(x, before), (cell.weight_ih @ x + cell.bias_ih).view(-1, 12)
        last = before[0] if arch == "lstm" else before
        from_hidden = (cell.weight_hh @ last + cell.bias_hh).view(-1, 12)
        # The gates shown must be the ones that lead from torch's last state to its next.
        if arch == "lstm":
            written = shown["input"] * (from_input + from_hidden)[2].tanh()
            torch.testing.assert_close(shown["forget"] * before[1] + written, state[1])
            torch.testing.assert_close(shown["output"] * shown["cell"].tanh(), state[0])
        else:
            torch.testing.assert_close(shown["hidden"], state)
        if arch == "gru":
            candidate = (from_input[2] + shown["reset"] * from_hidden[2]).tanh()
            torch.testing.assert_close(candidate.lerp(before, shown["update"]), state)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("attention", [True, False])
def test_predictions_sum_to_one_and_equal_the_scores(language_model, play, attention, count):
    tokens = language_model.saved.tokenizer.encode(play[:300] * 4)[: 90 * count].reshape(count, -1)
    predictor = language_model.saved.predictor(use_cache=attention)
    scored, streams = (
        predictor.start(count).score(tokens[:, :-1], tokens[:, 1:]),
        predictor.start(count),
    )
    for time in range(89):
        log_probs = streams.predict(tokens[:, time])
        np.testing.assert_allclose(np.exp(log_probs).sum(-1), 1, atol=1e-4)
        np.testing.assert_allclose(
            log_probs[range(count), tokens[:, time + 1]], scored[:, time], atol=1e-3
        )
