"""The vectorised counts against Chen and Goodman's formulas, written out with dictionaries."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import textgen


def kneser_ney(tokens, order, vocab):
    counts = {order: Counter(zip(*(tokens[i:] for i in range(order)), strict=False))}
    for n in range(order - 1, 0, -1):
        counts[n] = Counter(gram[1:] for gram in counts[n + 1])
        if n > 1:
            counts[n][tuple(tokens[:n])] += 1  # nothing comes before the first
    following = defaultdict(dict)
    for gram, count in (item for level in counts.values() for item in level.items()):
        following[gram[:-1]][gram[-1]] = count

    def probability(context, token):
        shorter = probability(context[1:], token) if context else 1 / vocab
        if not (seen := following.get(context)):
            return shorter
        n = Counter(counts[len(context) + 1].values())
        y = n[1] / (n[1] + 2 * n[2])
        discount = [0, *(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))]
        left_over = sum(discount[min(3, count)] for count in seen.values())
        count = seen.get(token, 0)
        return (count - discount[min(3, count)] + left_over * shorter) / sum(seen.values())

    return probability


@pytest.mark.parametrize("order", [2, 4])
def test_probabilities_are_modified_kneser_ney(tmp_path, play, order):
    text, unseen = play[:12_000].rpartition("\n")[0] + "\n", play[20_000:20_300]
    (tmp_path / "a").write_text(text, encoding="utf-8")
    model = textgen.train("a", valid="a", arch="ngram", order=order).saved
    tokenizer = model.tokenizer
    reference = kneser_ney(tokenizer.encode("\n" + text).tolist(), order, len(tokenizer))
    tokens = tokenizer.encode(unseen + text[:200])
    ours = model.predictor().start(1).score(tokens[None, :-1], tokens[None, 1:])[0]
    ids = tokens.tolist()
    expected = [
        reference(tuple(ids[max(0, i - order + 1) : i]), ids[i]) for i in range(1, len(ids))
    ]
    np.testing.assert_allclose(np.exp(ours), expected, rtol=1e-4)


@pytest.mark.parametrize("order", [1, 12])
def test_the_extreme_orders_work_on_short_items(tmp_path, order):
    (tmp_path / "a").write_text("".join(f"{a}{b}\n" for a in "abcdef" for b in "uvwxyz"))
    model = textgen.train("a", lines=True, arch="ngram", order=order)
    assert model.score("au").log_prob > model.score("QQ").log_prob
    assert all(model.samples(seed=0))
