"""The peer for training from scratch: a 3 x 128 transformer of subwords, trained with Muon.

Usage: transformer.py TRAIN VALID SECONDS. It prints its loss on VALID, in nats per character. The
seconds are those of training alone. It uses bf16 where the processor has it.
"""

import io
import sys
import time
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from torch import nn
from torch.nn import functional

SIZE, DEPTH, HEADS, WINDOW, ROWS, MERGES = 128, 3, 2, 128, 16, 2300
HAS_BF16 = torch.cpu._is_avx512_bf16_supported()


def rotary(x):
    """(rows, heads, time, width): each pair of features turns by an angle that grows with time."""
    speeds = torch.logspace(0, -3, x.shape[-1] // 2)
    turns = torch.polar(torch.ones(()), torch.arange(WINDOW)[:, None] * speeds)
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).type_as(x)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.head_norm = (
            nn.RMSNorm(size, elementwise_affine=False) for size in (SIZE, SIZE // HEADS)
        )
        self.ask, self.widen = (nn.Linear(SIZE, 3 * SIZE, bias=False) for _ in range(2))
        self.answer, self.narrow = (nn.Linear(n * SIZE, SIZE, bias=False) for n in (1, 3))
        self.answer.weight.data.zero_()
        self.narrow.weight.data.zero_()

    def forward(self, x):
        heads = self.ask(self.norm(x)).unflatten(-1, (3 * HEADS, -1)).transpose(1, 2)
        queries, keys, values = heads.chunk(3, 1)
        attended = functional.scaled_dot_product_attention(
            rotary(self.head_norm(queries)), rotary(self.head_norm(keys)), values, is_causal=True
        )
        x = x + self.answer(attended.transpose(1, 2).reshape(x.shape))
        return x + self.narrow(self.widen(self.norm(x)).relu() ** 2)


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum. torch's own always does so in bf16."""

    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr, "decay": weight_decay})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for p in group["params"]:
            mean = self.state[p].setdefault("mean", torch.zeros_like(p)).lerp_(p.grad, 0.05)
            x = p.grad.lerp(mean, 0.95).to(torch.bfloat16 if HAS_BF16 else torch.float32)
            ratio = len(p) / p.shape[1]
            x = (x.T if ratio > 1 else x) / (x.norm() + 1e-7)
            for _ in range(5):
                square = x @ x.T
                x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
            p.mul_(1 - group["lr"] * group["decay"])
            p.sub_(x.T if ratio > 1 else x, alpha=group["lr"] * max(1, ratio) ** 0.5)


def build(vocab):
    def between():
        return nn.Sequential(nn.RMSNorm(SIZE, elementwise_affine=False), nn.Dropout(0.1))

    layers = nn.Sequential(*[Layer() for _ in range(DEPTH)])
    embedding, head = nn.Embedding(vocab, SIZE), nn.Linear(SIZE, vocab)
    head.weight.data.zero_()
    adam = {"betas": (0.8, 0.95), "weight_decay": 0.1, "fused": True}
    return nn.Sequential(embedding, between(), layers, between(), head), [
        torch.optim.AdamW(embedding.parameters(), 0.1, **adam),
        torch.optim.AdamW(head.parameters(), 0.006, **adam),
        Muon(layers.parameters(), 0.02, weight_decay=0.1),
    ]


def loss(model, windows, skipped=0):
    with torch.autocast("cpu", enabled=HAS_BF16):
        logits = model(windows[:, :WINDOW])[:, skipped:]
    targets = windows[:, 1 + skipped :]
    return functional.cross_entropy(logits.float().flatten(0, 1), targets.flatten())


def tokenizer(text):
    SentencePieceTrainer.train(
        sentence_iterator=iter(text.splitlines()),
        model_writer=(saved := io.BytesIO()),
        vocab_size=256 + len(set(text)) + MERGES,
        hard_vocab_limit=False,
        model_type="bpe",
        byte_fallback=True,
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    return SentencePieceProcessor(model_proto=saved.getvalue())


def main(train, valid, seconds):
    torch.manual_seed(0)
    texts = [Path(path).read_text("utf-8") for path in (train, valid)]
    subwords = tokenizer(texts[0])
    learned, tested = map(torch.tensor, subwords.encode(texts))
    model, optimizers = build(subwords.vocab_size())
    windows, began = learned.unfold(0, WINDOW + 1, 1), time.perf_counter()

    def left():
        return 1 - (time.perf_counter() - began) / float(seconds)

    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda n: min((n + 1) / 10, 1, left() / 0.7))
        for each in optimizers
    ]
    while left() > 0:
        model.zero_grad()
        loss(model, windows[torch.randint(len(windows), (ROWS,))]).backward()
        for each in optimizers + schedules:
            each.step()
    # Windows overlap, so that every token that counts has half a window before it.
    windows = tested.unfold(0, WINDOW + 1, WINDOW // 2)
    with torch.no_grad():
        total = sum(len(w) * loss(model.eval(), w, WINDOW // 2).item() for w in windows.split(ROWS))
    print(total / len(windows) * len(tested) / len(texts[1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
