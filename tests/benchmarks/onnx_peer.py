"""Scoring in ONNX Runtime, which has no build for Python 3.15 yet and so runs in 3.14.

Usage: onnx_peer.py NETWORK TOKENS. The tokens are a JSON list for each text. It prints their total
log probability, and the seconds of the quickest of three runs.
"""

import json
import sys
import timeit
from itertools import batched
from pathlib import Path

import numpy as np
import onnxruntime

ROWS, TOKENS_AT_ONCE = 64, 512


def score(session, texts):
    layers, parts, _, hidden = session.get_inputs()[1].shape
    total = 0.0
    for group in batched(sorted(texts, key=len), ROWS, strict=False):
        tokens = np.array([text + [-1] * (len(group[-1]) - len(text)) for text in group]).T
        state = np.zeros((layers, parts, len(group), hidden), np.float32)
        steps = TOKENS_AT_ONCE // len(group)
        for first in range(0, len(tokens) - 1, steps):
            window = tokens[first : first + steps + 1]
            log_probs, state = session.run(None, {"tokens": window.clip(0), "state": state})
            total += float(log_probs[window[1:] >= 0].sum())
    return total


if __name__ == "__main__":
    job = onnxruntime.InferenceSession(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    seconds = min(timeit.repeat(lambda: score(*job), repeat=3, number=1))
    print(json.dumps({"log_prob": score(*job), "seconds": seconds}))
