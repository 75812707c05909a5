import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from outvote import scores

ROW = [0.04, 0.25, 0.64]
BY_HAND = [
    ("max", 0.64),
    ("min", 0.04),
    ("mean", 0.31),
    ("sum", 0.93),
    ("median", 0.25),
    ("last", 0.64),
    ("sqrt_mean", 0.5),
    ("log_mean", np.log(1.04 * 1.25 * 1.64) / 3),
    ("product", 0.0064 ** (1 / 3)),
    ("harmonic", 3 / (25 + 4 + 1.5625)),
    ("series", -np.log(0.96 * 0.75 * 0.36)),
    ("parallel", np.log(0.0064)),
    (scores.WeightedMean([0, 3, 1]), 0.3475),
    (scores.PrunedMean(threshold=0.1), 0.445),
    (scores.PrunedMean(threshold=0.9), 0.9),
    (scores.PrunedMean(top=2), 0.445),
    (scores.PrunedSum(threshold=0.3), 0.64),
    (scores.PrunedSum(top=2), 0.89),
    (scores.Vote(0.25), 2 / 3),
]
BIASED = ["max", "min", "last", "best_rank", scores.PrunedMean(top=1), scores.PrunedSum(top=1)]


@pytest.mark.parametrize(("rule", "expected"), BY_HAND, ids=str)
def test_by_hand(rule, expected):
    assert_allclose(scores.make_combiner(rule).combine([ROW]), expected)


@given(st.integers(0, 999))
def test_best_rank_is_the_breadth_first_order(seed):
    table = np.random.default_rng(seed).random((20, 3))
    emitted = list(dict.fromkeys(np.argsort(-table, axis=0).ravel()))
    assert_allclose(scores.BestRank().fit(table).combine(table)[emitted], np.arange(20, 0, -1))


@pytest.mark.parametrize("rule", BIASED, ids=str)
def test_rules_that_uneven_votes_would_bias_refuse_them(rule):
    with pytest.raises(ValueError, match="different numbers of members"):
        scores.make_combiner(rule).fit([ROW]).combine([[0.5, np.nan, 0.5]])


@pytest.mark.parametrize("rule", [name for name in scores.COMBINERS if name not in BIASED])
def test_other_rules_do_not_reward_more_votes(rule):
    few, all_ = scores.make_combiner(rule).combine([[0.3, np.nan, np.nan], [0.3, 0.3, 0.3]])
    assert few == pytest.approx(all_)


@pytest.mark.parametrize("rule", ["product", "harmonic", "series", "parallel"])
def test_negative_scores_are_refused_where_they_would_reverse_the_order(rule):
    with pytest.raises(ValueError, match="normalise them"):
        scores.make_combiner(rule).combine([[-1, 0.5]])
