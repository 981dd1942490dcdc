"""Training on a CUDA device, against a stock fp32 cuDNN loop of the same shape."""

import time

import torch

import textgen as api
from tests.benchmarks.bench import table

BATCH, BPTT, STEPS = 128, 32, 1000


def gpu(bench):
    rows, source = [], bench.data / "tinyshakespeare.txt"
    run = {"out": bench.model("gpu"), "force": True, "device": "cuda", "steps": STEPS}
    for hidden in (256, 512, 1024):
        model = api.train(source, hidden=hidden, layers=1, batch=BATCH, bptt=BPTT, **run).saved
        _, first, *_, last = model.history.curve
        ours = BATCH * BPTT * (last.step - first.step) / (last.seconds - first.seconds)
        stock = stock_rate(model.config)
        rows.append([f"1 x {hidden}", f"{ours:,.0f}", f"{stock:,.0f}", f"{ours / stock:.1f}"])
    headings = [
        f"tokens a second on an {torch.cuda.get_device_name()}",
        "textgen",
        "stock",
        "ratio",
    ]
    return table(headings, rows)


def stock_rate(config):
    embedding = torch.nn.Embedding(config.vocab, config.embedding)
    lstm = torch.nn.LSTM(config.embedding, config.hidden)
    head = torch.nn.Sequential(
        torch.nn.Linear(config.hidden, config.output),
        torch.nn.Linear(config.output, config.vocab),
    )
    network = torch.nn.ModuleList([embedding, lstm, head]).cuda()
    optimizer = torch.optim.AdamW(network.parameters())
    tokens = torch.randint(config.vocab, (BPTT + 1, BATCH), device="cuda")
    for steps in (20, STEPS):  # the first round warms up
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(steps):
            logits = head(lstm(embedding(tokens[:-1]))[0])
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[1:].flatten()).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        torch.cuda.synchronize()
    return BATCH * BPTT * STEPS / (time.perf_counter() - began)
