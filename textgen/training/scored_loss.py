"""A finished model's loss, by way of the scorer, so that it needs no torch."""

from textgen.models.config import Mode
from textgen.models.saved import SavedModel
from textgen.scoring.chain_rule import Scorer


def bits_per_char(model: SavedModel, texts: list[str], mode: Mode) -> float:
    """On passages or items, each of which brings its own line end."""
    scorer = Scorer(model.predictor(), model.tokenizer, mode, end=mode != "text")
    return scorer.score_whole(texts).bits_per_char
