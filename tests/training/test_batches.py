import numpy as np
import pytest
import torch

from textgen.training.batches import ScriptBatches, TextBatches
from textgen.training.dataset import Dataset


@pytest.mark.parametrize("seed", range(5))
def test_a_pass_over_a_script_has_every_speech_and_never_dwells_on_one_length(seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(2, 60, 3000)
    ends = lengths.cumsum()
    tokens = np.zeros(ends[-1] + 1, np.int32)
    dataset = Dataset(
        tokens=tokens, counts=np.bincount(tokens), starts=ends - lengths, ends=ends, voices=tokens
    )
    windows = list(ScriptBatches(dataset, torch.device("cpu")).epoch(32, 64, random))
    assert sorted(np.concatenate([window.starts for window in windows])) == [*dataset.starts]
    means = np.array([window.lengths.mean() for window in windows])
    in_fives = np.convolve(means, np.ones(5) / 5, "valid")
    assert in_fives.std() < 0.25 * means.std()  # shuffled plainly, 0.45


@pytest.mark.parametrize("seed", range(5))
def test_running_text_comes_again_only_after_nearly_a_whole_pass(seed):
    random, tokens = np.random.default_rng(seed), np.zeros(8 * 16 * 50, np.int32)
    none = np.zeros(0, np.int64)
    batches = TextBatches(Dataset(tokens, np.bincount(tokens), none, none), torch.device("cpu"))
    read_at = np.full((2, len(tokens)), -1)
    for steps in read_at:
        for step, window in enumerate(batches.epoch(8, 16, random)):
            steps[(window.starts[:, None] + np.arange(16)) % len(tokens)] = step
    assert read_at.min() == 0
    assert np.mean(abs(read_at[1] - read_at[0]) <= 1) > 0.97
