import json
import math
from pathlib import Path

import textgen
from textgen.report.facts import facts

FILES = sorted((Path(__file__).parents[1] / "storage").glob("format-*/*.safetensors"))
VALUES = [
    None, True, 0, -1, 1, 2, 3, 10**400, 2**63, -0.5, 1e99, 1e-320, math.nan, math.inf, "", " ",
    "x", "\ud800", "\x1b[2J", "aa", "lstm", "gru", "ngram", "text", "lines", "pairs", "char",
    "word", "F16", "I16", "I32", "U32", "F32", "BF16", "I8", [], [[]], [None], [""], ["a", "a"],
    [1], [[0, 0, 0, 0]], {},
]  # fmt: skip


def mutate(value, random):
    """Replace or delete one value, at any depth."""
    key = random.choice([*value] if isinstance(value, dict) else range(len(value)))
    if value[key] and isinstance(value[key], dict | list) and random.random() < 0.85:
        mutate(value[key], random)
    elif random.random() < 0.15:
        del value[key]
    else:
        value[key] = random.choice(VALUES)


def use_a_changed_file(random):
    data = random.choice(FILES).read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    description = json.loads(header["__metadata__"]["textgen model"])
    is_description = random.random() < 0.8
    mutate(description if is_description else header, random)
    if is_description:
        header["__metadata__"]["textgen model"] = json.dumps(description)
    changed = bytearray(json.dumps(header).encode())
    if random.random() < 0.1:
        changed[random.randrange(len(changed))] = random.randrange(256)
    Path("model").write_bytes(len(changed).to_bytes(8, "little") + changed + data[end:])
    model = textgen.load("model")
    assert model.score("May é 5\t1970", by="word").log_prob <= 0
    model.sample("May", length=10, seed=0)
    json.dumps(facts(model.path, model.saved), allow_nan=False)
    model._repr_html_()


def test_a_changed_header_works_or_gets_a_clear_error(fuzz):
    fuzz(use_a_changed_file, 300)
