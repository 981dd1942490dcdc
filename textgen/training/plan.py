"""Size, regularisation and schedule, derived from the corpus and the budget.

Two quantities decide everything. The arithmetic that the budget buys sets the network's size. The
number of passes over the corpus that a network of that size then makes sets how hard it is
regularised. docs/training.md gives the reasons for each rule.
"""

import math
from dataclasses import dataclass, replace

from textgen.choices import Unit
from textgen.models.cells import CELLS
from textgen.models.config import SPELLED_VOCAB, Config, Mode
from textgen.training.options import TrainOptions

# What a budget in seconds is reckoned against before the machine is known: two laptop cores.
REFERENCE_FLOPS = 90e9
_START_UP_SECONDS = 2.5
_MAX_DEFAULT_SECONDS = 600
_MAX_DEFAULT_EPOCHS = 20
_PROJECTED_WIDTH = 145
_MIN_DROPOUT = 0.05  # less is not worth the time that it takes
_FEW_EPOCHS = 6  # of a new voice, which need no dropout
_NEW_VOICE = 0.7
# Up to what novelty, how many passes at what share of the rate: a new voice, language and script.
_FINETUNINGS = (_NEW_VOICE, 3, 1 / 4), (1.75, 6, 1 / 2), (math.inf, 12, 1)
_MIN_DEFAULT_STEPS = 60
_FINETUNE_SECONDS = 20


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What the plan needs to know of the corpus."""

    mode: Mode
    unit: Unit
    vocab: int
    bytes: int
    tokens: int
    tokens_per_char: float
    item_tokens: float  # in an average line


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
    head_rate: float = 1.0  # as a share of the head's usual one
    weight_decay: float  # the share by which weights shrink each step, at the full rate
    dropout: float
    tied: bool  # the embedding and the head are trained as one matrix
    sampled_softmax: bool
    evaluations: int
    watched_tokens: int  # held-out tokens behind each point of the curve
    final_tokens: int  # and behind the last figure
    stops_early: bool
    seed: int

    @property
    def tokens(self) -> int:
        return self.steps * self.step_tokens


def default_seconds(tokens: int) -> float:
    """A minute for the tokens in a megabyte of English, and ten at most."""
    return min(_MAX_DEFAULT_SECONDS, max(15, 60 * math.sqrt(tokens / 380_000)))


def choose_unit(options: TrainOptions, size: int, lines: int, mode: Mode) -> Unit:
    """Names are spelled, and so are short pairs but for their commonest words."""
    if options.unit:
        return options.unit
    if mode == "pairs" and size < 60 * lines:
        return "word"
    return "char" if mode == "lines" and size < 16 * lines else "subword"


def choose_merges(options: TrainOptions, unit: Unit, size: int) -> int:
    """How many subwords or words to learn: no more than the run will meet often enough."""
    if unit == "word":
        return 20_000
    reached = min(size, 250_000 * (options.time or math.inf))
    return int(min(8000, max(32, 2200 * (reached / 1e6) ** 0.3)))


def plan_training(
    options: TrainOptions, work: Workload, machine: Machine, seed: int
) -> tuple[Config, Plan]:
    seconds = options.time or default_seconds(work.tokens)
    flops = machine.flops * max(0.5, seconds - _START_UP_SECONDS)
    if options.epochs or options.steps or not (options.time or machine.is_gpu):
        # Only a budget or a GPU changes the size: a faster processor just makes more passes.
        flops = REFERENCE_FLOPS * (default_seconds(work.tokens) - _START_UP_SECONDS)
    config = _choose_config(options, work, flops, machine)
    plan = _schedule(options, config, work, machine, seed, seconds, _MAX_DEFAULT_EPOCHS)
    return config, plan


def plan_finetuning(
    options: TrainOptions,
    config: Config,
    work: Workload,
    machine: Machine,
    seed: int,
    novelty: float,
    is_base_tied: bool = False,
) -> Plan:
    """`novelty` is the base's loss on the new text, over the entropy of that text's characters."""
    seconds = options.time or max(_FINETUNE_SECONDS, default_seconds(work.tokens) / 2)
    if work.tokens > config.parameters:  # too much to be memorised: this is more pretraining
        plan = _schedule(options, config, work, machine, seed, seconds, _MAX_DEFAULT_EPOCHS)
        return replace(plan, lr=options.lr or plan.lr / 2, tied=is_base_tied)
    epochs, rate = next(effort for limit, *effort in _FINETUNINGS if novelty < limit)
    is_voice = novelty < _NEW_VOICE
    plan = _schedule(options, config, work, machine, seed, seconds, epochs, may_sample=not is_voice)
    plan = replace(
        plan,
        lr=options.lr or rate * plan.lr,
        weight_decay=0.0,  # it would wear away what the base knows
        tied=False,  # tying would discard the base's embedding
        evaluations=max(plan.evaluations, min(plan.steps, 5)),
    )
    if not is_voice:
        return plan
    # A fast head learns that every word which the speaker happens not to say is impossible.
    plan = replace(plan, head_rate=1 / 4)
    return plan if plan.epochs > _FEW_EPOCHS else replace(plan, dropout=options.dropout or 0.0)


def _choose_config(options: TrainOptions, work: Workload, flops: float, machine: Machine) -> Config:
    # Weights grow with the square root of the arithmetic, until the corpus cannot support more.
    affordable = 128 * (flops / 2e12) ** 0.25
    supported = 96 * (work.tokens / 20_000) ** (1 / 3)
    width = min(affordable, supported, 1536)
    is_spelled = work.vocab < SPELLED_VOCAB
    layers = options.layers or (2 if width > (200 if work.mode == "pairs" else 500) else 1)
    # Given enough time, a wide state projected to narrow tokens beats equal widths of equal cost.
    is_projected = not is_spelled and (options.hidden or width) > _PROJECTED_WIDTH
    width *= (1.2 if is_projected else 1.1 if is_spelled else 1) / layers**0.5
    multiple = 128 if machine.is_gpu and width > 128 else 32
    hidden = options.hidden or max(64, multiple * round(width / multiple))
    output = hidden // 2 if is_projected else hidden
    return Config(
        arch=options.arch,
        mode=work.mode,
        vocab=work.vocab,
        hidden=hidden,
        embedding=48 if is_spelled else output,
        output=output,
        layers=layers,
    )


def _token_flops(config: Config, candidates: int) -> float:
    """The cost of training on one token: a multiply and an add, once forwards and twice back."""
    hidden, embedding = config.hidden, config.embedding
    cells = CELLS[config.arch].gates * hidden * (embedding + hidden * (2 * config.layers - 1))
    if config.mode == "pairs":
        cells *= 2  # two encoder passes over one half of the tokens, the decoder over the other
    # Gates, norms and the softmax are cheap arithmetic but slow: the last term stands for them.
    return (
        6 * (cells + (candidates + hidden * (hidden != config.output)) * config.output)
        + 1500 * hidden
    )


def _schedule(
    options: TrainOptions,
    config: Config,
    work: Workload,
    machine: Machine,
    seed: int,
    seconds: float,
    max_epochs: float,
    may_sample: bool = True,
) -> Plan:
    sampled = may_sample and not machine.is_gpu
    rate = machine.flops / _token_flops(
        config, min(600, config.vocab - 200) if sampled else config.vocab
    )
    tokens = rate * max(0.5, seconds - _START_UP_SECONDS)
    is_default = not (options.time or options.epochs or options.steps)
    is_capped = is_default and tokens > max_epochs * work.tokens
    if options.epochs or is_capped:
        tokens = (options.epochs or max_epochs) * work.tokens
    elif options.steps:
        tokens = options.steps * 1024

    batch, bptt, step_tokens = _choose_batch(options, work, machine, tokens)
    steps = options.steps or max(
        _MIN_DEFAULT_STEPS if is_capped else 1, round(tokens / step_tokens)
    )
    tokens = steps * step_tokens
    epochs = tokens / work.tokens
    # A seed promises a repeatable run, which only a fixed number of steps can give.
    by_clock = options.time or (is_default and not is_capped and options.seed is None)
    expected = seconds if by_clock else tokens / rate + steps * 0.002 + _START_UP_SECONDS
    # A network can memorise more of its text the more weights it has for each token.
    room = min(1.5, math.sqrt(config.parameters / work.tokens))
    dropout = min(0.5, 0.025 * room * math.log2(max(1, epochs)) ** 1.3)
    dropout = dropout if dropout > _MIN_DROPOUT else 0.0
    # Ctrl-C waits for an evaluation, so only in a run of hours may one take over half a second.
    affordable = machine.flops / (2 * config.parameters) * max(0.5, expected / 3000)
    return Plan(
        seconds=seconds if by_clock else None,
        steps=steps,
        expected_seconds=expected,
        epochs=epochs,
        batch=batch,
        bptt=bptt,
        step_tokens=step_tokens,
        lr=options.lr
        or (8e-3 if config.vocab < SPELLED_VOCAB else 6e-3) * math.sqrt(128 / config.hidden),
        weight_decay=min(0.01, max(0.6, 0.8 * room * epochs**0.6) / steps),
        dropout=dropout if options.dropout is None else options.dropout,
        tied=epochs > 2.5 and config.embedding == config.output and not options.vectors,
        sampled_softmax=sampled,
        evaluations=round(min(steps, max(min(expected, 8), min(max(epochs, expected / 30), 40)))),
        watched_tokens=int(min(max(3000, tokens / 200), 20_000, affordable)),
        final_tokens=int(max(6000, tokens / 25)),
        stops_early=is_default,
        seed=seed,
    )


def _choose_batch(
    options: TrainOptions, work: Workload, machine: Machine, tokens: float
) -> tuple[int, int, int]:
    """Rows, steps in time, and the tokens that they hold."""
    # As many tokens a step as there are steps, but many steps for each pass over the corpus.
    size = min(
        max(256, 0.7 * math.sqrt(tokens)), 8192 if machine.is_gpu else 4096, work.tokens / 12
    )
    if work.mode == "text":
        short = 32 if work.unit == "char" else 16
        bptt = options.bptt or short * (2 if size > 2000 else 1)
        bptt = min(bptt, max(1, work.tokens // 2))
        batch = options.batch or max(2, 8 * round(size / bptt / 8))
        return batch, bptt, batch * bptt
    bptt = options.bptt or 64
    length = work.item_tokens if work.mode == "pairs" else min(work.item_tokens, bptt)
    batch = options.batch or max(2, round(size / length))
    return batch, bptt, max(1, round(batch * length))
