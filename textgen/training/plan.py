"""Size, regularisation and schedule, derived from the corpus and the budget.

Two quantities decide everything. The arithmetic that the budget buys sets the network's size. The
number of passes over the corpus that a network of that size then makes sets how hard it is
regularised. docs/training.md gives the reasons for each rule.
"""

import math
from dataclasses import dataclass, replace

from textgen.models.cells import CELLS
from textgen.models.config import SPELLED_VOCAB, NetworkConfig
from textgen.models.modes import Mode
from textgen.options import TrainOptions, Unit, parse_duration

# What a budget in seconds is reckoned against before the machine is known: two laptop cores.
REFERENCE_FLOPS = 90e9
_START_UP_SECONDS = 3.5
_MAX_DEFAULT_SECONDS = 600
_MAX_DEFAULT_EPOCHS = 20
_PROJECTED_WIDTH = 145
_MIN_DROPOUT = 0.05  # less is not worth the time that it takes
_MAX_DROPOUT = 0.5
_DROPOUT_OF_SUBWORDS = 0.15  # how much of it subword dropout stands in for
_PERTURBATION_OF_DROPOUT = 0.07
_FULL_DECAY_EPOCHS = 7
_TIED_EPOCHS = 3
_MEMORISING_EPOCHS = 4  # in more than these, a network begins to learn its text by heart
_MANY_WORDS = 4000
_MIN_DEFAULT_STEPS = 60
_NEGATIVES = 150
SPEECH_TOKENS = 16  # a batch of a script has this many tokens for each of its `batch` rows
_MIN_PART_BYTES = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What the plan needs to know of the corpus."""

    mode: Mode
    unit: Unit
    vocab: int
    bytes: int
    tokens: int
    tokens_per_char: float
    predicted_tokens_per_char: float  # which differs where a part of the text is only read
    item_tokens: float  # in an average line
    voices: int = 0  # of a script
    own_tokens: int = 0  # that they speak


@dataclass(frozen=True, kw_only=True)
class Machine:
    flops: float  # that training sustains
    is_gpu: bool


@dataclass(frozen=True, kw_only=True)
class Plan:
    seconds: float | None  # the whole run's budget; None if it takes a fixed number of steps
    steps: int  # exact without `seconds`, else expected
    expected_seconds: float
    epochs: float
    batch: int
    bptt: int
    step_tokens: int
    lr: float
    embedding_rate: float = 1.0  # as a multiple of the embedding's usual one
    weight_decay: float  # the share by which weights shrink each step, at the full rate
    layer_decay: float = 1.0  # how much of that the layers get; the tokens' rows get all
    dropout: float
    subword_dropout: float = 0.0  # the chance that a token is cut in two, halfway through
    perturbation: float = 0.0  # of the adversarial loss
    shares_spelling: bool = False  # tokens learn through their character n-grams too
    rescales: bool = False  # the head's bias begins by taking up the text's token counts
    tied: bool = False  # the embedding is made of the head's rows
    has_own_rows: bool = False  # to which each token adds a row of its own
    negatives: int  # the random tokens of a sampled softmax; 0 for the full one
    closing_from: float  # the progress from which subwords stay whole, or only the voices are read
    evaluations: int
    watched_chars: float  # of held-out text, behind each point of the curve
    final_chars: float  # and behind the last figure
    parts: int  # a corpus that is too large for the budget is encoded a part at a time
    tokens_per_char: float  # of the predicted text
    stops_early: bool
    seed: int

    @property
    def calibrates(self) -> bool:
        """Whether the logits are calibrated at the end. Only rereading makes a network too sure."""
        return self.epochs > _MEMORISING_EPOCHS


def default_seconds(tokens: int) -> float:
    """A minute for the tokens in a megabyte of English, and ten at most."""
    return min(_MAX_DEFAULT_SECONDS, max(15, 60 * math.sqrt(tokens / 300_000)))


def given_seconds(options: TrainOptions) -> float | None:
    return parse_duration(time) if (time := options.get("time")) else None


def is_timed(options: TrainOptions) -> bool:
    """A seed promises a repeatable run, which only a fixed number of steps can give."""
    return "time" in options or not options.keys() & {"epochs", "steps", "seed"}


def plan_training(
    options: TrainOptions, work: Workload, machine: Machine, seed: int
) -> tuple[NetworkConfig, Plan]:
    given = given_seconds(options)
    seconds = given or default_seconds(work.tokens)
    flops = machine.flops * max(0.5, seconds - _START_UP_SECONDS)
    if options.get("epochs") or options.get("steps") or not (given or machine.is_gpu):
        # Only a budget or a GPU changes the size: a faster processor just makes more passes.
        flops = REFERENCE_FLOPS * (default_seconds(work.tokens) - _START_UP_SECONDS)
    config = _choose_config(options, work, flops, machine)
    plan = schedule(options, config, work, machine, seed, seconds)
    if work.unit != "char" and work.vocab >= SPELLED_VOCAB:
        # It is mostly the tokens' rows that memorise, so the layers' decay need not grow as far.
        layer_decay = min(1, max(0.5, _FULL_DECAY_EPOCHS / plan.epochs))
        plan = replace(plan, shares_spelling=True, layer_decay=layer_decay)
    is_small = work.tokens < 2 * config.parameters
    if plan.epochs > _TIED_EPOCHS and config.embedding == config.output:
        plan = replace(plan, tied=not options.get("vectors"), has_own_rows=is_small)
    # Most of Chinese's subwords are single characters, which cannot be cut.
    is_cuttable = work.unit == "subword" and work.tokens_per_char < 0.6 and not work.mode.is_items
    if is_cuttable and is_small and plan.epochs <= _MEMORISING_EPOCHS:
        plan = replace(plan, dropout=options.get("dropout") or 0.0)
    elif is_cuttable and is_small and plan.dropout:
        # Cutting subwords does dropout's job for less time, until much of it is needed.
        rest = min(_MAX_DROPOUT, 2 * (plan.dropout - _DROPOUT_OF_SUBWORDS))
        plan = replace(
            plan,
            dropout=options.get("dropout") or (rest if rest > _MIN_DROPOUT else 0.0),
            subword_dropout=min(0.3, plan.dropout),
            closing_from=0.75,
        )
    if work.unit == "word" and work.vocab > _MANY_WORDS:  # most are too rare to be sure about
        plan = replace(plan, perturbation=_PERTURBATION_OF_DROPOUT * plan.dropout)
    return config, plan


def _choose_config(
    options: TrainOptions, work: Workload, flops: float, machine: Machine
) -> NetworkConfig:
    # Weights grow with the square root of the arithmetic, until the corpus cannot support more.
    affordable = 128 * (flops / 2e12) ** 0.25
    supported = 96 * (work.tokens / 27_000) ** (1 / 3)
    width = min(affordable, supported, 1536)
    is_spelled = work.vocab < SPELLED_VOCAB
    layers = options.get("layers") or (2 if width > work.mode.two_layer_width else 1)
    # Given enough time, a wide state projected to narrow tokens beats equal widths of equal cost.
    is_projected = not is_spelled and (options.get("hidden") or width) > _PROJECTED_WIDTH
    width *= (1.2 if is_projected else 1.1 if is_spelled else 1) / layers**0.5
    multiple = 128 if machine.is_gpu and width > 128 else 32
    hidden = options.get("hidden") or max(64, multiple * round(width / multiple))
    output = hidden // 2 if is_projected else hidden
    return NetworkConfig(
        arch=options.get("arch", "lstm"),
        mode=work.mode,
        vocab=work.vocab,
        hidden=hidden,
        embedding=48 if is_spelled else output,
        output=output,
        layers=layers,
        voices=work.voices,
    )


def token_flops(config: NetworkConfig, negatives: int) -> float:
    """The cost of training on one token: a multiply and an add, once forwards and twice back."""
    hidden, embedding = config.hidden, config.embedding
    candidates = min(450 + negatives, config.vocab - 200) if negatives else config.vocab
    cells = CELLS[config.arch].gates * hidden * (embedding + hidden * (2 * config.layers - 1))
    cells *= config.mode.stacks_a_token
    # Gates, norms and the softmax are cheap arithmetic but slow: the last term stands for them.
    return (
        6 * (cells + (candidates + hidden * (hidden != config.output)) * config.output)
        + 1500 * hidden
    )


def schedule(
    options: TrainOptions,
    config: NetworkConfig,
    work: Workload,
    machine: Machine,
    seed: int,
    seconds: float,
    max_epochs: float = _MAX_DEFAULT_EPOCHS,
    negatives: int = _NEGATIVES,
) -> Plan:
    """How a network of this shape is to spend `seconds`, unless the options give a budget."""
    # A GPU is not held up by the output layer, and nor is a CPU by that of a few letters.
    negatives *= not machine.is_gpu and config.vocab >= SPELLED_VOCAB
    rate = machine.flops / token_flops(config, negatives)
    tokens = rate * max(0.5, seconds - _START_UP_SECONDS)
    given_epochs, given_steps = options.get("epochs"), options.get("steps")
    is_default = not (options.get("time") or given_epochs or given_steps)
    is_capped = is_default and tokens > max_epochs * work.tokens
    if given_epochs or is_capped:
        tokens = (given_epochs or max_epochs) * work.tokens
    elif given_steps:
        tokens = given_steps * 1024

    batch, bptt, step_tokens = _choose_batch(options, config, work, machine, tokens)
    steps = given_steps or max(_MIN_DEFAULT_STEPS if is_capped else 1, round(tokens / step_tokens))
    tokens = steps * step_tokens
    epochs = tokens / work.tokens
    by_clock = is_timed(options) and not is_capped
    expected = seconds if by_clock else tokens / rate + steps * 0.002 + _START_UP_SECONDS
    # A network can memorise more of its text the more weights it has for each token.
    room = min(1.5, math.sqrt(config.parameters / work.tokens))
    dropout = min(_MAX_DROPOUT, 0.025 * room * math.log2(max(1, epochs)) ** 1.3)
    dropout = dropout if dropout > _MIN_DROPOUT else 0.0
    # Ctrl-C waits for an evaluation, so only in a run of hours may one take over half a second.
    affordable = machine.flops / (2 * config.parameters) * max(0.5, expected / 3000)
    reach = max(_MIN_PART_BYTES, 1.3 * epochs * work.bytes)
    return Plan(
        seconds=seconds if by_clock else None,
        steps=steps,
        expected_seconds=expected,
        epochs=epochs,
        batch=batch,
        bptt=bptt,
        step_tokens=step_tokens,
        lr=options.get("lr")
        or (8e-3 if config.vocab < SPELLED_VOCAB else 6e-3) * math.sqrt(128 / config.hidden),
        weight_decay=min(0.01, max(0.6, 0.8 * room * epochs**0.6) / steps),
        dropout=dropout if (asked := options.get("dropout")) is None else asked,
        negatives=negatives,
        closing_from=1 - min(0.8, max(0.2, 2 * work.own_tokens / tokens)) if work.own_tokens else 1,
        evaluations=round(
            min(steps, max(min(expected / 2, 8), min(max(epochs, expected / 30), 40)))
        ),
        watched_chars=int(min(max(3000, tokens / 400), 20_000, affordable)) / work.tokens_per_char,
        final_chars=int(max(6000, tokens / 25)) / work.tokens_per_char,
        parts=1 if work.voices else max(1, int(work.bytes / reach)),
        tokens_per_char=work.predicted_tokens_per_char,
        stops_early=is_default,
        seed=seed,
    )


def _choose_batch(
    options: TrainOptions, config: NetworkConfig, work: Workload, machine: Machine, tokens: float
) -> tuple[int, int, int]:
    """Rows, steps in time, and the tokens that they hold."""
    # As many tokens a step as there are steps, but many steps for each pass over the corpus.
    least = max(
        256, config.parameters / 24_000
    )  # or updating the weights would take much of a step
    size = min(
        max(least, 0.7 * math.sqrt(tokens)), 8192 if machine.is_gpu else 4096, work.tokens / 12
    )
    if not work.mode.is_items:
        short = 32 if work.unit == "char" else 16
        bptt = options.get("bptt") or short * (2 if size > 1000 else 1)
        bptt = min(bptt, max(1, work.tokens // 2))
        batch = options.get("batch") or max(2, 8 * round(size / bptt / 8))
        return batch, bptt, batch * bptt
    bptt = options.get("bptt") or 64
    length = work.item_tokens if work.mode.has_encoder else min(work.item_tokens, bptt)
    rows = max(2, round(size / length))
    if machine.is_gpu:  # which pads to a power of two, and may meet a batch of the longest items
        rows = min(256, 1 << rows.bit_length() - 1)
    batch = options.get("batch") or rows
    return batch, bptt, max(1, round(batch * length))
