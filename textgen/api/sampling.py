"""From sampling's options to the parts of the decoding loop."""

from textgen.errors import UsageError
from textgen.generation.filters import (
    FILTERS,
    GREEDY_BELOW,
    LogitsProcessor,
    Sampler,
    repetition_penalty,
    steady_length,
)
from textgen.models.saved import SavedModel
from textgen.options import SampleOptions, check_count, checked
from textgen.tokenizer.words import SENTENCE_MARKS


def check_sampling(count: int, options: SampleOptions) -> SampleOptions:
    given = checked(SampleOptions, options)
    check_count("-n", count)
    if "beam" in given:
        by_chance = given.keys() & {"avoid", *FILTERS}
        if by_chance or given.get("temp") or given.get("repetition_penalty", 1) != 1:
            raise UsageError(
                "--beam finds the likeliest text and draws nothing; leave out --temp, --top-k, "
                "--top-p, --min-p, --repetition-penalty and --avoid."
            )
        if count > given["beam"]:
            raise UsageError(f"-n {count} needs a --beam of at least {count}.")
    return given


def sampler_for(
    model: SavedModel, options: SampleOptions, is_speech: bool
) -> tuple[Sampler, list[LogitsProcessor]]:
    """The sampler, and the processors that go with drawing by chance."""
    temp = model.config.mode.temperature if (asked := options.get("temp")) is None else asked
    processors = []
    if (penalty := options.get("repetition_penalty", 1)) != 1:
        processors.append(repetition_penalty(penalty, model.tokenizer.newline))
    if is_speech and GREEDY_BELOW < temp < 1:
        processors.append(steady_length(temp, model.tokenizer.ending_with(SENTENCE_MARKS)))
    return Sampler(temp, options), processors
