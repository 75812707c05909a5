import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outvote.core.thresholds import share_threshold, tail_threshold


@pytest.mark.parametrize(
    ("scores", "share", "flagged"),
    [
        (range(10), 0.2, 2),
        (range(10), 0.01, 1),
        (range(10), 0, 0),
        ([0] * 5 + [1] * 5, 0.1, 5),
        ([0] * 9 + [1], 0.5, 1),
        ([3] * 10, 0.5, 0),
        ([1.0, np.nextafter(1, 2)], 0.5, 1),
    ],
)
def test_share_by_hand(scores, share, flagged):
    scores = np.array(scores, float)
    assert (scores > share_threshold(scores, share)).sum() == flagged


@given(st.lists(st.integers(0, 5), min_size=2, max_size=40), st.floats(0.01, 0.5))
def test_as_many_are_flagged_as_the_share_and_the_ties_allow(values, share):
    scores = np.array(values, float)
    possible = [(scores > level).sum() for level in np.unique(scores)[:-1]]
    within = [count for count in possible if count <= round(share * len(scores))]
    expected = max(within) if within else min(possible, default=0)
    assert (scores > share_threshold(scores, share)).sum() == expected


def test_an_exponential_tail_gives_the_stated_false_alarms():
    scores = np.random.default_rng(0).exponential(size=200_000)
    assert tail_threshold(scores, 0.001) == pytest.approx(-np.log(0.001), rel=0.02)
