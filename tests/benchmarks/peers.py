"""`english` against distilgpt2 in transformers, and against its own network in ONNX Runtime."""

import json
import math
from functools import partial
from pathlib import Path
from unittest import mock

import torch

import textgen as api
from tests.benchmarks.bench import clean_text, measure, table
from tests.benchmarks.speed import best_rate
from textgen.models import torch_network
from textgen.models.config import NORM_EPSILON
from textgen.models.state import State
from textgen.models.torch_network import TorchNetwork

NOVEL = "gutenberg/books/doyle-study-in-scarlet.pg244.txt"
ONNX_PEER = Path(__file__).with_name("onnx_peer.py")


def english_peers(bench):
    model, rows = api.load(bench.model("english")), []
    generate = distilgpt2()
    for label, n in (("one stream", 1), ("100 streams", 100)):
        ours = best_rate(lambda n=n: "".join(model.samples(n=n, length=500)), 3)
        rows.append([f"sampling {label}", "distilgpt2", ours, best_rate(partial(generate, n), 2)])
    text = model.normalize(clean_text(bench.data / NOVEL)[:100_000]).strip()
    encode = model.saved.tokenizer.encode_each
    lines = [line.strip() + "." for line in text.replace("\n", " ").split(". ") if line.strip()]
    export(model.saved, network := bench.work / "english.onnx")
    jobs = {
        "`score --file`": (lines, lambda **keywords: list(model.scores(lines, **keywords))),
        "`score --whole`": ([text], partial(model.score, text)),
    }
    for label, (texts, score) in jobs.items():
        tokens = [[model.saved.tokenizer.newline, *t.tolist()] for t in encode(texts)]
        file = bench.write("tokens.json", json.dumps(tokens))
        peer = measure(bench.work / "onnx/bin/python", ONNX_PEER, network, file)
        exact = sum(s.log_prob for s in model.scores(texts, attention=False))
        assert math.isclose(peer["log_prob"], exact, rel_tol=1e-3), (peer["log_prob"], exact)
        for flag, attention in (("", True), (" with `--no-attention`", False)):
            ours = characters_a_second(partial(score, attention=attention), text)
            rows.append([label + flag, "ONNX Runtime", ours, len(text) / peer["seconds"]])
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


def export(saved, path):
    state = torch.zeros(saved.config.layers, 2, 3, saved.config.hidden)
    torch.onnx.export(
        LogProbabilities(saved).eval(),
        (torch.zeros(5, 3, dtype=torch.int64), state),
        path,
        input_names=["tokens", "state"],
        dynamic_axes={"tokens": [0, 1], "state": [2]},
        dynamo=False,
    )
