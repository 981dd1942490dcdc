"""The baseline: a character LSTM in stock PyTorch, with torch-rnn's default settings.

Usage: baseline.py CORPUS SECONDS. It trains on the first 90% of the characters and prints JSON: the
curve of its loss on the rest, in nats per character, and how fast it samples and scores.
"""

import itertools
import json
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

ROWS, BPTT, EMBEDDING, HIDDEN, LAYERS, RATE, CLIP = 50, 50, 64, 128, 2, 2e-3, 5
MARKS = 0.025, 0.05, 0.125, 0.25, 0.375, 0.5, 0.75, 1  # shares of the time, at which it is tested


class Baseline(nn.Module):
    def __init__(self, alphabet):
        super().__init__()
        self.embedding = nn.Embedding(alphabet, EMBEDDING)
        self.lstm = nn.LSTM(EMBEDDING, HIDDEN, LAYERS)
        self.output = nn.Linear(HIDDEN, alphabet)

    def forward(self, characters, state=None):
        hidden, state = self.lstm(self.embedding(characters), state)
        return self.output(hidden), state


def training_steps(model, text):
    """Takes one step at each turn."""
    optimizer = torch.optim.Adam(model.parameters(), RATE)
    columns = text[: len(text) // ROWS * ROWS].view(ROWS, -1).T
    while True:
        state = None
        for start in range(0, len(columns) - 1, BPTT):
            window = columns[start : start + BPTT + 1]
            logits, state = model(window[:-1], state)
            optimizer.zero_grad()
            functional.cross_entropy(logits.flatten(0, 1), window[1:].flatten()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), CLIP)
            optimizer.step()
            state = tuple(part.detach() for part in state)
            yield


@torch.no_grad()
def mean_loss(model, text):
    total, state = 0.0, None
    for inputs, targets in zip(text[:-1].split(4096), text[1:].split(4096), strict=True):
        logits, state = model(inputs[:, None], state)
        total += functional.cross_entropy(logits[:, 0], targets, reduction="sum").item()
    return total / (len(text) - 1)


@torch.no_grad()
def sampled_characters(model, first):
    character, state = first.view(1, 1), None
    while True:
        logits, state = model(character, state)
        character = torch.multinomial(logits[0].softmax(-1), 1)
        yield character.item()


def a_second(results):
    began = time.perf_counter()
    return len(list(results)) / (time.perf_counter() - began)


def main(corpus, seconds):
    torch.manual_seed(0)
    text = Path(corpus).read_text("utf-8")
    numbers = {character: n for n, character in enumerate(sorted({*text, "\n"}))}

    def encode(part):
        return torch.tensor([numbers[character] for character in part])

    model, cut = Baseline(len(numbers)), int(len(text) * 0.9)
    steps, held_out, curve, spent = training_steps(model, encode(text[:cut])), text[cut:], [], 0
    next(steps)  # which sets up the optimizer
    for mark in MARKS:
        began = time.perf_counter() - spent  # the clock stands still during a test
        while (spent := time.perf_counter() - began) < mark * float(seconds):
            next(steps)
        curve.append((mark * float(seconds), mean_loss(model, encode(held_out))))
    lines = [encode("\n" + line) for line in held_out.split("\n")[:1000] if line]
    sampled = a_second(itertools.islice(sampled_characters(model, encode("\n")), 5000))
    scored = a_second(mean_loss(model, line) for line in lines)
    print(json.dumps({"curve": curve, "sampled": sampled, "scored": scored}))


if __name__ == "__main__":
    main(*sys.argv[1:])
