"""Training on a CUDA device, against a stock fp32 cuDNN loop of the same shape."""

import time

import torch

import textgen as api
from tests.benchmarks.bench import table

BATCH, BPTT, STEPS = 128, 32, 1500


def gpu(bench):
    train, valid = bench.split("tinyshakespeare.txt")
    rows, on_gpu = [], (train, "--valid", valid, "--device", "cuda")
    for hidden in (256, 512, 1024):
        shape = "--hidden", hidden, "--layers", 1, "--batch", BATCH, "--bptt", BPTT
        bench.train("gpu", *on_gpu, *shape, "--steps", STEPS)
        model = api.load(bench.model("gpu")).saved
        _, first, *_, last = model.history.curve
        ours = BATCH * BPTT * (last.step - first.step) / (last.seconds - first.seconds)
        stock = stock_rate(model.config)
        rows.append([f"tokens a second, 1 x {hidden}", f"{ours:,.0f} ({ours / stock:.1f}x stock)"])
    run = bench.train("gpu", *on_gpu)
    rows.append(
        [f"Tiny Shakespeare, default run of {run.seconds:.0f} s", f"{bench.nats('gpu', valid):.3f}"]
    )
    return table(["measure", torch.cuda.get_device_name()], rows)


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
