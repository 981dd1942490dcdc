"""What a finished run prints: where the model is, how good it is, and what to type next."""

import textwrap

from textgen.api.model import Model
from textgen.cli import console
from textgen.figures import duration
from textgen.models.saved import SavedModel
from textgen.report.facts import english_comparison
from textgen.storage.names import short_name

_SAMPLE_LENGTH = 200
# For each mode, what to give `sample` and `score`.
_NEXT = {
    "text": ("", '"Some text."'),
    "lines": ("-n 10", '"Some text."'),
    "pairs": ('"an input"', '--context "an input" "its output"'),
}


def show_result(model: Model, base: SavedModel | None, as_json: bool, arguments: list[str]) -> None:
    """`arguments` are the sources and flags that would read the same text again."""
    saved, history = model.saved, model.saved.history
    before, after = history.base_valid_bits_per_char, history.valid_bits_per_char
    if as_json:
        record = {
            "model": str(model.path),
            "parameters": saved.parameters,
            "characters": history.characters,
            "steps": history.steps,
            "seconds": round(history.seconds, 2),
            "valid_bits_per_char": history.honest_loss,
            "base_valid_bits_per_char": before,
            "english_valid_bits_per_char": history.english_valid_bits_per_char,
            "valid_exact_match": history.exact_match,
        }
        console.write_json({key: value for key, value in record.items() if value is not None})
        return
    lines = [f"Saved {model.path} after {duration(history.seconds)}."]
    loss = f"{after:.3f}" if before is None else f"{before:.3f} before, {after:.3f} after"
    if history.is_held_out_seen:
        lines.append(
            "No held-out loss can be given, since the training text repeats the held-out text."
        )
    else:
        lines.append(f"Held-out loss in bits per character: {loss}.")
        if history.has_base_read_text and before is not None and after > before:
            lines.append("It rose because the base had already read the held-out text.")
    if history.exact_match is not None and not history.is_held_out_seen:
        lines.append(f"Held-out pairs exactly right: {history.exact_match:.1%}.")
    mode = saved.config.mode
    for label, voice in (("Before", Model.of(model.path, base)), ("After", model)) if base else ():
        if text := textwrap.shorten(
            " / ".join(voice.preview([])), _SAMPLE_LENGTH, placeholder=" ..."
        ):
            lines += ["", f"{label}:", textwrap.indent(textwrap.fill(text, 76), "  ")]
    console.write("\n".join(lines) + "\n", flush=True)
    name = console.quoted(short_name(model.path))
    console.remark("")
    if comparison := english_comparison(history):
        console.remark(f"{comparison} Fine-tuning it will write far better:")
        console.remark(f"  textgen finetune {console.quoted(*arguments)} -m english")
        console.remark("")
    console.remark("Next:")
    for command, example in zip(("sample", "score"), _NEXT[mode.name], strict=True):
        console.remark(f"  textgen {command} -m {name} {example}".rstrip())
    if model.speakers:
        console.remark(f"  textgen chat -m {name}")
