"""What a model is, and a verdict on how its training went."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from textgen.figures import duration
from textgen.models.saved import History, SavedModel

_CLEARLY_WORSE = 1.02
# Held-out loss this far above training loss means that the text is used up.
_WIDE_GAP = 1.3
_LITTLE_GAIN = 0.0075  # as a share of the loss


def facts(path: Path, saved: SavedModel) -> dict[str, Any]:
    config, (verdict, advice) = saved.config, _judge(saved.history)
    return {
        "model": str(path),
        **{name: value for name, value in vars(config).items() if name != "output"},
        "mode": config.mode.name,
        "unit": saved.tokenizer.unit,
        "parameters": saved.parameters,
        **asdict(saved.history),
        "valid_bits_per_char": saved.history.honest_loss,
        "speaker": next(iter(saved.history.speakers), None),
        "curve": [point._asdict() for point in saved.history.curve],
        "verdict": verdict,
        "advice": advice,
    }


def described(path: Path, saved: SavedModel) -> dict[str, str]:
    """The facts in words, with the verdict last."""
    history = saved.history
    sources = ", ".join(history.sources[:8]) + ", ..." * (len(history.sources) > 8)
    steps = f"{history.steps:,} steps in " if history.steps else ""
    before, exact = history.base_valid_bits_per_char, history.exact_match
    verdict, advice = _judge(history)
    rows = {
        "model": path.name,
        "kind": f"{saved.config}, for {saved.config.mode.description}",
        "size": f"{saved.parameters:,} {saved.config.counted}",
        "unit": f"{saved.tokenizer.unit}, {saved.config.vocab:,} tokens",
        "sources": f"{sources} ({history.characters:,} characters)",
        "speakers": ", ".join(history.speakers),
        "base": history.base,
        "training": f"{steps}{duration(history.seconds)} ({history.device})",
        "held-out loss": f"{history.valid_bits_per_char:.3f} bits per character"
        + ("" if before is None else f"; the base had {before:.3f}"),
        "exactly right": None if exact is None else f"{exact:.1%} of held-out pairs",
        "verdict": f"{verdict.capitalize()}. {advice}",
    }
    if history.is_held_out_seen:
        rows |= {
            "held-out loss": "unknown: the training text repeats the held-out text",
            "exactly right": None,
        }
    return {name: value for name, value in rows.items() if value}


def _judge(history: History) -> tuple[str, str]:
    if not history.curve:
        return "converged", "Counting is exact. A network usually does better: leave out --arch."
    verdict = verdict_on(history)
    if not history.finished:
        return verdict, "The run has not ended; if it was stopped, give its path to --resume."
    if comparison := english_comparison(history):
        return (
            verdict,
            f"{comparison} Try `textgen finetune` on the same text, with --model english.",
        )
    minutes = max(1, round(4 * history.seconds / 60))
    longer = f"{minutes}m" if minutes < 100 else f"{round(minutes / 60)}h"
    advice = {
        "still improving": f"Try a longer run, such as --time {longer}.",
        "converged": "More time will add little; more text would.",
        "overfitting": "The best weights were kept. Try more text, or a higher --dropout.",
    }
    return verdict, advice[verdict]


def verdict_on(history: History) -> str:
    last, best = history.curve[-1], history.best
    if last.valid > _CLEARLY_WORSE * best.valid:
        return "overfitting"
    # The falling rate flattens every curve at its very end, so look at the last third.
    earlier = min(point.valid for point in history.curve if point.step <= last.step * 2 / 3)
    is_flat = earlier < (1 + _LITTLE_GAIN) * best.valid
    return "converged" if is_flat or last.valid > _WIDE_GAP * last.train else "still improving"


def english_comparison(history: History) -> str | None:
    if (loss := history.english_valid_bits_per_char) is None:
        return None
    return (
        f"This text is small, and english suits it: before any fine-tuning, english has {loss:.3f} "
        f"bits per character on the held-out text, against this model's "
        f"{history.valid_bits_per_char:.3f}."
    )
