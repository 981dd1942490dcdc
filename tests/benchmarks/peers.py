"""`english` against distilgpt2 in transformers, and against its own network in ONNX Runtime."""

import io
from functools import partial
from unittest import mock

import numpy as np
import torch

import textgen as api
from tests.benchmarks.bench import clean_text, table
from tests.benchmarks.speed import best_rate
from textgen.models import torch_network
from textgen.models.config import NORM_EPSILON
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork

NOVEL = "gutenberg/books/doyle-study-in-scarlet.pg244.txt"
ROWS, WINDOW = 64, 512  # of ONNX Runtime's batches of lines, and its pieces of a whole text


def english_peers(bench):
    model, rows = api.load(bench.model("english")), []
    generate = distilgpt2()
    for label, n in (("one stream", 1), ("100 streams", 100)):
        ours = best_rate(lambda n=n: "".join(model.samples(n=n, length=500)), 3)
        rows.append([f"sampling {label}", "distilgpt2", ours, best_rate(partial(generate, n), 2)])
    text, run = clean_text(bench.data / NOVEL)[:100_000], in_onnx(model.saved)
    lines = [line.strip() + "." for line in text.replace("\n", " ").split(". ") if line.strip()]
    encode = model.saved.tokenizer.encode_each
    jobs = {
        "`score --file`": (
            lambda **keywords: list(model.scores(lines, **keywords)),
            lambda: onnx_lines(run, encode(["\n" + line for line in lines])),
        ),
        "`score --whole`": (
            partial(model.score, text),
            lambda: run(encode(["\n" + text])[0][:, None]),
        ),
    }
    for label, (score, peer) in jobs.items():
        theirs = characters_a_second(peer, text)
        for flag, attention in (("", True), (" with `--no-attention`", False)):
            ours = characters_a_second(partial(score, attention=attention), text)
            rows.append([label + flag, "ONNX Runtime", ours, theirs])
    return table(
        ["characters a second", "peer", "textgen", "the peer", "ratio"],
        [[*names, f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}"] for *names, a, b in rows],
    )


def characters_a_second(work, text):
    return best_rate(lambda: (work(), text)[1], 3)


def distilgpt2():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    tokenizer, model = (c.from_pretrained(name) for c in (AutoTokenizer, AutoModelForCausalLM))

    def generate(n):
        prompts = tokenizer(["The"] * n, return_tensors="pt")
        length = {"min_new_tokens": 100, "max_new_tokens": 100}
        tokens = model.generate(**prompts, **length, do_sample=True, temperature=0.8, top_k=0)
        return "".join(tokenizer.batch_decode(tokens))

    return generate


def plain_rms_norm(x):
    return x * (x.square().mean(-1, keepdim=True) + NORM_EPSILON).rsqrt()


class LogProbabilities(torch.nn.Module):
    def __init__(self, saved):
        super().__init__()
        self.network = TorchNetwork(saved.config, saved.weights, torch.device("cpu"))

    # The exporter does not know torch's own function, so its formula stands in.
    @mock.patch.object(torch_network, "rms_norm", plain_rms_norm)
    def forward(self, tokens, state):
        """(time + 1, rows) tokens, and a state of (layers, 2, rows, hidden)."""
        features, last = self.network(tokens[:-1], State([layer.unbind() for layer in state]))
        log_probs = self.network.logits(features).log_softmax(-1).gather(2, tokens[1:, :, None])
        return log_probs, torch.stack([torch.stack(layer) for layer in last.layers])


def in_onnx(saved):
    """A function from (time + 1, rows) tokens to the log probability of each but the first."""
    import onnxruntime

    def zeros(rows):
        return np.zeros((saved.config.layers, 2, rows, saved.config.hidden), np.float32)

    torch.onnx.export(
        LogProbabilities(saved).eval(),
        (torch.zeros(5, 3, dtype=torch.int64), torch.tensor(zeros(3))),
        (file := io.BytesIO()),
        input_names=["tokens", "state"],
        dynamic_axes={"tokens": [0, 1], "state": [2]},
        dynamo=False,
    )
    session = onnxruntime.InferenceSession(file.getvalue())

    def run(tokens):
        state, pieces = zeros(tokens.shape[1]), []
        for first in range(0, len(tokens) - 1, WINDOW):
            window = tokens[first : first + WINDOW + 1].astype(np.int64)
            log_probs, state = session.run(None, {"tokens": window, "state": state})
            pieces.append(log_probs)
        return np.concatenate(pieces)

    return run


def onnx_lines(run, lines):
    lines = sorted(lines, key=len)
    for first in range(0, len(lines), ROWS):
        group = lines[first : first + ROWS]
        run(np.stack([np.pad(line, (0, len(group[-1]) - len(line))) for line in group], 1))
