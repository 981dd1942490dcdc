"""Timed runs, on a clock that moves only when the test says so."""

import signal
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgen.training import loop, plan, train
from textgen.training.budget import MIN_STEPS, Budget
from textgen.training.events import Interrupted, TrainingObserver
from textgen.training.step import Learner

TRIAL_STEPS = 2


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    """Each step takes half a second, and nothing else takes any time."""
    clock = Clock()
    clock.factors = []

    def step(self, batch, factor, real=Learner.step):
        clock.now += 0.5
        clock.factors.append(factor)
        return real(self, batch, factor)

    monkeypatch.setattr(Learner, "step", step)
    return clock


def timed_run(corpus, clock, time, observer=None):
    options = {"time": time, "hidden": 8, "seed": 0, "device": "cpu"}
    recipe = train.Recipe(options, observer or TrainingObserver())
    return train.train([corpus], recipe, clock=clock)[1].history


@given(setup=st.floats(0, 20), reserve=st.floats(0, 20), first=st.floats(0, 0.9))
def test_progress_is_linear_from_the_first_step_to_the_reserve(setup, reserve, first):
    clock = Clock()
    budget = Budget(1, 60, clock, clock.now)
    clock.now += setup
    budget.begin(first)
    budget.reserve = reserve
    span = 60 - setup - reserve
    clock.now += span / 4
    assert (progress := budget.progress(99)) == pytest.approx(first + (1 - first) / 4)
    assert budget.seconds_left(progress) == pytest.approx(span * 3 / 4 + reserve)
    clock.now += span
    assert budget.progress(99) == 1


def test_a_budget_of_steps_ignores_the_clock_but_for_checkpoints():
    clock, due = Clock(), []
    budget = Budget(200, None, clock, clock.now)
    for second in range(1, 101):
        clock.now += 1
        assert budget.progress(second) == second / 200
        due += [second] * budget.is_checkpoint_due()
    assert due == [5, 45, 85]


def test_a_timed_run_fills_its_time_and_ends_its_schedule(corpus, clock):
    history = timed_run(corpus, clock, "1m")
    assert (history.steps, history.seconds) == (120 - TRIAL_STEPS, 60)
    assert max(clock.factors) == 1
    assert clock.factors[-1] < 0.03


def test_a_run_whose_time_went_on_reading_still_takes_some_steps(corpus, clock):
    class SlowReader(TrainingObserver):
        def planned(self, model, plan):
            clock.now += 100

    assert timed_run(corpus, clock, 10, SlowReader()).steps == MIN_STEPS


def test_the_time_that_a_run_lies_stopped_is_not_counted(corpus, clock):
    class Stop(TrainingObserver):
        def training(self, status):
            if status.step == 40:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted) as stop:
        timed_run(corpus, clock, "1m", Stop())
    clock.now += 3600
    _, model = train.resume(stop.value.path, "cpu", TrainingObserver(), clock)
    assert (model.history.steps, model.history.seconds) == (120 - TRIAL_STEPS, 60)


def test_a_timed_run_is_planned_for_the_speed_that_it_measures(corpus, clock):
    class Watcher(TrainingObserver):
        def planned(self, model, plan):
            self.plan = plan

    recipe = train.Recipe({"time": 60, "batch": 4, "bptt": 8}, watcher := Watcher())
    steps = train.train([corpus], recipe, clock=clock)[1].history.steps
    assert steps / 4 < watcher.plan.steps < 4 * steps


def test_no_part_of_a_corpus_is_read_again_while_another_is_unread(monkeypatch, play):
    Path("marked").write_text(
        "".join(f"{line} {n}\n" for n, line in enumerate(play.split("\n"))), "utf-8"
    )
    read = []

    def planned(*arguments):
        config, chosen = plan.plan_training(*arguments)
        return config, replace(chosen, parts=3)

    def batches(dataset, *arguments, real=loop.make_batches):
        read.append(dataset.tokens.tobytes())
        return real(dataset, *arguments)

    monkeypatch.setattr(train, "plan_training", planned)
    monkeypatch.setattr(loop, "make_batches", batches)
    train.train(
        ["marked"], train.Recipe({"epochs": 1.9, "hidden": 8, "unit": "char"}, TrainingObserver())
    )
    assert len(set(read[:3])) == 3
    assert read[3:6] == read[:3]
    assert sum(map(len, read[:3])) / 2 > 0.85 * Path("marked").stat().st_size  # two bytes a token
