"""The report: one HTML page that holds its own data, style and script."""

import base64
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from textgen.api.model import Model
from textgen.generation.beam import best_indices
from textgen.models.predictor import Floats
from textgen.models.saved import Evaluation
from textgen.report.facts import described
from textgen.report.trace import TextTrace, trace_text
from textgen.report.units import rank_units

_MARK = b'<meta name="generator" content="textgen">'
_TEMPERATURES = (0.4, 0.8, 1.2)
_SAMPLE_LENGTH = 240
_MAX_GATE_VALUES = 2_400_000  # a byte each; this keeps the page under 5 MB
_LOOKS = 8  # attention weights kept for each token
_FAINTEST_LOOK = 0.002
_CHART = 560, 200


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(300)


def render_report(model: Model, text: str | None = None) -> str:
    """For a pairs model, `text` is an input, or an input, a tab and an output."""
    mode, source, trace = model.saved.config.mode, None, None
    if text is not None:
        text = model.normalize(text)
        if mode.has_encoder:
            source, _, output = text.partition("\t")
            text = output or model.sample(source)
        trace = trace_text(model.saved, text, source)
    count = 4 if mode.is_items else 1
    samples = {
        temp: model.samples(source or "", count, temp=temp, length=_SAMPLE_LENGTH, seed=0)
        for temp in _TEMPERATURES
        if source or not mode.has_encoder
    }
    environment = jinja2.Environment(loader=jinja2.PackageLoader("textgen.report"), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template("page.html").render(
        name=model.path.stem,
        facts=described(model),
        chart=_chart(model.saved.history.curve),
        samples=samples,
        source=source,
        data=trace and _data(trace, is_pair=source is not None),
    )


def _data(trace: TextTrace, *, is_pair: bool) -> dict[str, Any]:
    texts = [token.text for token in trace.tokens]
    panels = sum(map(len, trace.gates))
    return {
        "tokens": texts,
        "bits": [round(token.surprisal, 2) for token in trace.tokens],
        "guesses": [
            [(guess.text, round(math.exp(guess.log_prob), 3)) for guess in guesses]
            for guesses in trace.guesses
        ],
        "inputs": trace.attended if is_pair else None,
        "looks": [
            _strongest(weights, place, is_pair) for place, weights in enumerate(trace.attention)
        ],
        "layers": [
            _layer(gates, texts, _MAX_GATE_VALUES // panels // len(texts)) for gates in trace.gates
        ],
    }


def _strongest(weights: Floats, place: int, is_pair: bool) -> list[tuple[int, float]]:
    # A language model's weights end at the token before, and start where its window does.
    first = 0 if is_pair else place - len(weights)
    strongest = best_indices(weights, _LOOKS).tolist()
    return [
        (first + i, round(float(weights[i]), 3)) for i in strongest if weights[i] > _FAINTEST_LOOK
    ]


def _layer(gates: dict[str, Floats], texts: list[str], room: int) -> dict[str, Any]:
    """As many of the most telling units as there is room for."""
    state = next(iter(gates.values()))
    ranked = rank_units(np.tanh(state), texts)[: max(1, room)]
    units = [unit for unit, _ in ranked]
    packed = [{"name": name, **_pack(values[:, units].T)} for name, values in gates.items()]
    return {"size": state.shape[1], "units": ranked, "gates": packed}


def _pack(values: Floats) -> dict[str, Any]:
    """A byte a value, on a scale from each unit's lowest to its highest. (units, tokens)"""
    low, high = values.min(1, keepdims=True), values.max(1, keepdims=True)
    levels = np.rint(255 * (values - low) / (high - low + 1e-12)).astype(np.uint8)
    return {
        "ranges": np.hstack([low, high]).astype(float).round(3).tolist(),
        "levels": base64.b64encode(levels.tobytes()).decode(),
    }


def _chart(curve: list[Evaluation]) -> dict[str, Any] | None:
    """The two loss curves in the picture's coordinates, with the ticks of its axes."""
    points = curve[1:] if len(curve) > 3 else curve  # the untrained loss would flatten the rest
    if len(points) < 2:
        return None
    width, height = _CHART
    losses = [loss for point in points for loss in (point.train, point.valid)]
    low, span, steps = min(losses), max(losses) - min(losses) + 1e-6, points[-1].step or 1

    def place(step: int, loss: float) -> str:
        return f"{width * step / steps:.1f},{height * (1 - (loss - low) / span):.1f}"

    return {
        "width": width,
        "height": height,
        "lines": {
            name: " ".join(place(point.step, getattr(point, name)) for point in points)
            for name in ("train", "valid")
        },
        "steps": [(width * i / 4, f"{round(steps * i / 4):,}") for i in range(5)],
        "losses": [(height * (1 - i / 4), f"{low + span * i / 4:.2f}") for i in range(5)],
    }
