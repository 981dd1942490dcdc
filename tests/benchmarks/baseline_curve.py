"""Run the baseline script, stopping its clock now and then to measure its held-out loss.

Usage: baseline_curve.py SCRIPT CORPUS SECONDS. Prints the script's report, then the curve.
"""

import json
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import torch


def main():
    script, corpus, seconds = sys.argv[1:]
    baseline = runpy.run_path(script)["main"].__globals__
    train, curve = baseline["train"], []
    text = Path(corpus).read_text(encoding="utf-8")
    ids = {char: i for i, char in enumerate(sorted(set(text)))}
    held_out = torch.tensor([ids[char] for char in text[int(len(text) * 0.9) :]])
    marks = [float(seconds) * share for share in (0.025, 0.05, 0.125, 0.25, 0.375, 0.5, 0.75)]

    def watched_train(model, tokens, budget):
        began = None

        def clock():
            nonlocal began
            began = began or time.perf_counter()
            elapsed = time.perf_counter() - began
            if marks and elapsed > marks[0]:
                curve.append((marks.pop(0), baseline["nats_per_char"](model, held_out)))
                began = time.perf_counter() - elapsed
            return elapsed

        baseline["time"] = SimpleNamespace(perf_counter=clock)
        train(model, tokens, budget)
        baseline["time"] = time

    baseline["train"] = watched_train
    sys.argv = [script, corpus, "--seconds", seconds]
    baseline["main"]()
    print(json.dumps(curve))


if __name__ == "__main__":
    main()
