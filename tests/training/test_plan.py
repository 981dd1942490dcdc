from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgen.errors import UsageError
from textgen.models.modes import MODES
from textgen.options import TrainOptions, parse_duration
from textgen.training.plan import REFERENCE_FLOPS, Machine, Workload, plan_training

LAPTOP = Machine(flops=REFERENCE_FLOPS, is_gpu=False)


def workload(size, mode="text"):
    return Workload(
        mode=MODES[mode],
        unit="subword",
        vocab=2000,
        bytes=size,
        tokens=size // 3,
        tokens_per_char=1 / 3,
        predicted_tokens_per_char=1 / 3,
        item_tokens=9,
    )


@given(size=st.integers(50, 10**10), mode=st.sampled_from(["text", "lines", "pairs"]))
def test_the_default_budget_is_bounded(size, mode):
    _, plan = plan_training(TrainOptions(), workload(size, mode), LAPTOP, 0)
    assert plan.steps >= 1
    assert plan.expected_seconds <= 600


@given(size=st.integers(50, 10**9), seconds=st.floats(1, 10**5))
def test_more_time_never_means_a_smaller_network(size, seconds):
    small, large = (
        plan_training(TrainOptions(time=t), workload(size), LAPTOP, 0)[0]
        for t in (seconds, 3 * seconds)
    )
    assert large.hidden * large.layers >= small.hidden * small.layers


@pytest.mark.parametrize("work", [{"steps": 500}, {"epochs": 2}])
def test_fixed_work_is_planned_alike_on_any_processor(work):
    faster = Machine(flops=9 * REFERENCE_FLOPS, is_gpu=False)
    (a, first), (b, second) = (
        plan_training(TrainOptions(**work), workload(10**6), m, 0) for m in (LAPTOP, faster)
    )
    assert (a, first.steps, first.batch, first.dropout) == (
        b,
        second.steps,
        second.batch,
        second.dropout,
    )


def test_durations():
    assert [*map(parse_duration, ["90s", "5m", "2h", "1h30m", "1.5 min", 7])] == [
        90,
        300,
        7200,
        5400,
        90,
        7,
    ]
    for wrong in ("", "soon", "-5s", "5d"):
        with pytest.raises(UsageError):
            parse_duration(wrong)


@pytest.mark.parametrize(("vocab", "is_gpu"), [(300, False), (2000, False), (2000, True)])
def test_the_softmax_is_sampled_only_for_many_tokens_on_a_cpu(vocab, is_gpu):
    work, machine = replace(workload(10**6), vocab=vocab), replace(LAPTOP, is_gpu=is_gpu)
    assert plan_training({}, work, machine, 0)[1].negatives == 150 * (vocab == 2000 and not is_gpu)


@given(size=st.integers(10**4, 10**7), epochs=st.floats(0.5, 200))
def test_subword_dropout_comes_first_and_dropout_only_on_top_of_it(size, epochs):
    config, plan = plan_training(TrainOptions(epochs=epochs), workload(size), LAPTOP, 0)
    if plan.dropout and size // 3 < 2 * config.parameters:
        assert plan.subword_dropout > 0.15
    assert plan.subword_dropout <= 0.3
    assert plan.dropout <= 0.5


@pytest.mark.parametrize("dropout", [0.0, 0.1, 0.7])
def test_the_dropout_that_is_asked_for_is_kept(dropout):
    options = TrainOptions(epochs=30, dropout=dropout)
    assert plan_training(options, workload(10**6), LAPTOP, 0)[1].dropout == dropout


@pytest.mark.parametrize(
    ("unit", "vocab", "epochs", "is_adversarial"),
    [
        ("word", 9000, 10, True),
        ("word", 9000, 1, False),
        ("word", 900, 10, False),
        ("subword", 9000, 10, False),
    ],
)
def test_the_loss_is_adversarial_only_for_many_words_that_are_read_often(
    unit, vocab, epochs, is_adversarial
):
    work = replace(workload(10**6), unit=unit, vocab=vocab)
    _, plan = plan_training(TrainOptions(epochs=epochs), work, LAPTOP, 0)
    assert bool(plan.perturbation) == is_adversarial


@pytest.mark.parametrize(
    ("size", "epochs", "expected"),
    [
        (10**6, 2, (False, False, False)),
        (10**6, 3.5, (True, True, False)),
        (10**6, 6, (True, True, True)),
        (10**9, 6, (True, False, False)),
    ],
)
def test_what_guards_against_memorising_comes_with_the_passes(size, epochs, expected):
    _, plan = plan_training(TrainOptions(epochs=epochs), workload(size), LAPTOP, 0)
    assert (plan.tied, plan.has_own_rows, bool(plan.dropout or plan.subword_dropout)) == expected
