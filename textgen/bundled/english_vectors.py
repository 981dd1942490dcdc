"""Writes GPT-2's embedding as text vectors: python -m textgen.bundled.english_vectors GPT2 OUT

GPT2 is a folder with the files model.safetensors and vocab.json of openai-community/gpt2.
"""

import json
import sys
from pathlib import Path

from safetensors import safe_open

from textgen.tokenizer.codec import SPACE_MARK


def write_vectors(gpt2: Path, out: Path) -> None:
    with safe_open(gpt2 / "model.safetensors", "numpy") as weights:
        embedding = weights.get_tensor("wte.weight")
    with out.open("w", encoding="utf-8") as file:
        for piece, token in json.loads((gpt2 / "vocab.json").read_bytes()).items():
            # GPT-2 writes a space as "Ġ", and other bytes outside printable ASCII as other letters.
            if piece.removeprefix("Ġ").isascii():
                numbers = " ".join(f"{x:.3f}" for x in embedding[token].tolist())
                file.write(f"{piece.replace('Ġ', SPACE_MARK)} {numbers}\n")


if __name__ == "__main__":
    write_vectors(Path(sys.argv[1]), Path(sys.argv[2]))
