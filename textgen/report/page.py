"""The report: one HTML page that holds its own data, style and script."""

import base64
import html
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from textgen.errors import TextgenError, UsageError
from textgen.generation.beam import best_indices
from textgen.models.cache import NEAREST
from textgen.models.predictor import Floats
from textgen.models.saved import Evaluation, SavedModel
from textgen.paths import as_path
from textgen.report.facts import described
from textgen.report.trace import TextTrace
from textgen.report.units import rank_units
from textgen.storage.archive import write_atomically

_MARK = b'<meta name="generator" content="textgen">'
_MAX_GATE_VALUES = 2_400_000  # a byte each; this keeps the page under 5 MB
_LOOKS = 8  # attention weights kept for each token
_FAINTEST_LOOK = 0.02  # as a share of all the token's attention
_CHART = 560, 200


@dataclass(frozen=True, repr=False)
class Report:
    html: str

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the page. It replaces an earlier report, and any other file only with `force`."""
        check_destination(destination := as_path(path), force)
        write_atomically(destination, self.html.encode(errors="replace"))

    def __repr__(self) -> str:
        return "<Report: a notebook shows it, and save() writes it>"

    def _repr_html_(self) -> str:
        """A frame keeps the page's style and script apart from the notebook's."""
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts" '
            'title="textgen report" style="width: 100%; height: 45rem; border: 0"></iframe>'
        )


def check_destination(path: Path, force: bool) -> None:
    if path == Path("-") or (path.exists() and not path.is_file()):
        raise UsageError("--html takes the name of a new file, such as report.html.")
    if path.exists() and not force:
        with path.open("rb") as file:
            if _MARK not in file.read(300):
                raise TextgenError(
                    f"{path} exists and is no report; choose another name, or add --force."
                )


def render_report(
    path: Path, model: SavedModel, trace: TextTrace | None, samples: dict[float, list[str]]
) -> Report:
    source, data = trace and trace.source, trace and _data(trace)
    return Report(_render("page.html", path, model, samples=samples, source=source, data=data))


def render_summary(path: Path, model: SavedModel) -> str:
    """The top of the report, which is how a notebook shows a model."""
    return _render("summary.html", path, model)


def _render(template: str, path: Path, model: SavedModel, **more: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("textgen.report"), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(template).render(
        name=path.stem, facts=described(path, model), chart=_chart(model.history.curve), **more
    )


def _data(trace: TextTrace) -> dict[str, Any]:
    texts = [token.text for token in trace.tokens]
    panels = sum(map(len, trace.gates))
    return {
        "tokens": texts,
        "bits": [round(token.surprisal, 3) for token in trace.tokens],
        "total": sum(token.surprisal for token in trace.tokens),
        "guesses": [
            [(guess.text, round(math.exp(guess.log_prob), 3)) for guess in guesses]
            for guesses in trace.guesses
        ],
        "inputs": None if trace.source is None else trace.attended,
        "say": [round(float(weights.sum()), 4) for weights in trace.attention],
        "looks": [_looks(trace, index) for index in range(len(trace.attention))],
        "saved": [round(bits, 2) for bits in trace.bits_saved],
        "nearest": NEAREST,
        "layers": [
            _layer(gates, texts, _MAX_GATE_VALUES // panels // len(texts)) for gates in trace.gates
        ],
    }


def _looks(trace: TextTrace, index: int) -> list[tuple[int, float]]:
    """The places looked at most, with their shares. First comes the one whose vote saved bits."""
    if not (weights := trace.attention[index]).any():
        return []
    shares = weights / weights.sum()
    faintest = min(_FAINTEST_LOOK, shares.max())
    places = [i for i in best_indices(shares, _LOOKS).tolist() if shares[i] >= faintest]
    if trace.source is None and trace.bits_saved[index] > 0:
        same = np.array(trace.attended[: len(shares)]) == trace.attended[index]
        places[:0] = [int((shares * same).argmax())] * bool((shares * same).any())
    return [(i, round(float(shares[i]), 3)) for i in dict.fromkeys(places)]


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
