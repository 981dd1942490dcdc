import random
import time

import numpy as np
import pytest

from textgen.models.predictor import score_in_parts
from textgen.parallel import map_on_cores, map_through_stages
from textgen.scoring.pipeline import score_tokens


@pytest.mark.parametrize(
    ("arch", "layers", "speakers"), [("lstm", 1, ()), ("gru", 3, ()), ("lstm", 2, ("Ada",))]
)
def test_a_long_text_scores_as_it_does_a_token_at_a_time(untrained, play, arch, layers, speakers):
    saved = untrained(arch, layers=layers, speakers=speakers).saved
    network, tokens = saved.predictor(), saved.tokenizer.encode(play[:2600])
    network.workers = 3
    slow, fast = network.start(1), network.start(1)
    expected = [slow.predict(tokens[n : n + 1])[0, tokens[n + 1]] for n in range(len(tokens) - 1)]
    snapshot = fast.snapshot()
    first = score_tokens(fast, tokens[None, :2401])[0]
    rest = score_in_parts(fast, tokens[None, 2400:])[0]  # which goes on from the state it left
    assert [*first, *rest] == pytest.approx(expected, abs=2e-3)
    assert not np.any(snapshot[0].layers)


def test_each_stage_takes_the_jobs_in_order_however_long_they_take():
    seen, delays = [[], [], []], random.Random(0)

    def stage(step):
        def work(job):
            time.sleep(delays.random() / 500)
            seen[step].append(job[0])
            return (*job, step)

        return work

    results = map_through_stages([stage(n) for n in range(3)], [(n,) for n in range(30)], 4)
    assert results == [(n, 0, 1, 2) for n in range(30)]
    assert seen == [list(range(30))] * 3


def test_a_stage_that_fails_ends_the_work():
    with pytest.raises(ZeroDivisionError):
        map_through_stages([lambda n: 1 / (n - 3), str], range(10), 2)
    assert map_through_stages([abs, str], [-1, 2], 2) == ["1", "2"]


def test_a_worker_can_have_stages_of_its_own():
    def work(n):
        return map_through_stages([abs, str], [-n, n], 2)

    assert map_on_cores(work, [1, 2], 2) == [["1", "1"], ["2", "2"]]
