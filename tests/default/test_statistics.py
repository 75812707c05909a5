"""The statistical parts of the checks, against distributions and fits that are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression

from outvote.checks.batches.profile import Histogram
from outvote.checks.cells.predictors import predictability
from outvote.images.edges import Edges
from outvote.operators.ensemble import blend
from outvote.operators.graph import Rows, feature
from outvote.operators.groups import GroupMedians
from outvote.operators.regression import Term, sum_terms
from outvote.operators.tails import ModeTails
from outvote.operators.transform import Transform
from outvote.stats.groups import PairCounts, spreads_by_group
from outvote.stats.modes import split
from outvote.stats.robust import median_of, nearest_slip, step_of
from outvote.stats.stepwise import regress_last
from outvote.stats.tails import rarely_reached
from outvote.stats.testing import FALSE_SHARE, surprise_limit
from outvote.table.kinds.number import Number


def drawn(distribution, rows=20_000):
    return np.sort(distribution.rvs(rows, random_state=0))


@pytest.mark.parametrize("distribution", [stats.t(4), stats.lomax(3), stats.lognorm(1)])
def test_a_heavy_tail_is_hardly_ever_past_the_limit(distribution):
    tails = ModeTails.fit(values := drawn(distribution), 1e-9)
    limit = surprise_limit(tails.apply(values), 4)
    assert tails.apply(distribution.isf([1e-4])) < limit


@pytest.mark.parametrize("distribution", [stats.expon(), stats.laplace()])
def test_a_tail_far_past_the_data_is_about_right(distribution):
    surprise = ModeTails.fit(drawn(distribution), 1e-9).apply(distribution.isf([1e-6]))
    assert surprise == pytest.approx(np.log(1e6), abs=3)


def test_a_gaussian_tail_is_never_overstated():
    far = np.array([4.0, 5, 6, 8])
    assert (ModeTails.fit(drawn(stats.norm()), 1e-9).apply(far) < -stats.norm.logsf(far)).all()


@given(st.lists(st.floats(50, 1e90), min_size=1, max_size=15))
def test_a_few_far_values_hardly_move_the_tails(far):
    values = drawn(stats.norm(), 2000)
    before, after = (
        ModeTails.fit(own, 1e-9).apply([7.0]) for own in (values, np.sort([*values, *far]))
    )
    assert after == pytest.approx(before, rel=0.3)


def test_stretches_are_the_modes_and_the_spikes():
    values = drawn(stats.norm(), 900)
    parts = split(np.sort(np.r_[values, values + 40, np.full(100, 90), 20]), 0.01)
    assert sorted(round(np.median(part.values)) for part in parts) == [0, 40, 90]


@given(st.integers(0, 40), st.integers(0, 100))
def test_the_limit_is_benjamini_and_hochbergs(wrong, seed):
    p = np.random.default_rng(seed).random(500) * np.where(np.arange(500) < wrong, 1e-3, 1)
    ours = -np.log(p) > surprise_limit(-np.log(p), 1, most=500)
    assert (ours == (stats.false_discovery_control(p) <= FALSE_SHARE)).all()


def test_stepwise_regression_finds_the_terms_despite_gross_errors():
    X = np.random.default_rng(0).normal(size=(12, 600))
    X[5] = X[2] + 0.3 * X[5]
    y = 4 + 2 * X[2] - 0.5 * X[7] + 0.01 * X[9] + np.where(np.arange(600) < 12, 30, 0)
    chosen, slopes, centres, _, intercept = regress_last(np.vstack([X, y]))
    assert chosen.tolist() == [2, 7, 9]
    assert_allclose([*slopes, intercept - slopes @ centres], [2, -0.5, 0.01, 4], atol=1e-9)


def test_a_row_is_left_out_of_its_own_level():
    codes, values = np.array([0, 0, 1, 1, 1, 2]), np.array([100, 101, -200, -201, -207, 300.0])
    offsets = GroupMedians.fit(codes, 3, values).apply(codes, values)
    assert_allclose(offsets, [101, 100, -201, -201, -201, np.nan], rtol=1e-3)


def test_edges_count_gradients_by_their_direction():
    images = np.zeros((2, 15, 15, 1))
    images[0, :, 7:], images[1, 7:] = 1, 1
    middle = Edges(3, 4, 0.2).apply(images).reshape(2, 3, 3, 4)[:, 1, 1]
    assert middle.argmax(axis=1).tolist() == [0, 1]
    assert middle[0, 0] == pytest.approx(middle[1, 1])


@given(st.lists(st.sampled_from([np.nan, np.inf]) | st.floats(-1e6, 1e6), max_size=20))
def test_the_median_is_numpys(values):
    known = [each for each in values if np.isfinite(each)] or [0]
    assert median_of(np.array(values)) == pytest.approx(np.median(known))


@pytest.mark.parametrize("is_log", [False, True])
def test_a_terms_rounding_follows_the_slope_of_its_transform(is_log):
    form, values = Transform(0.0, 2.0, is_log, 0.01), np.array([0.5, 3.0, 40.0])
    nodes = sum_terms(0.0, [Term(feature(0), form, 1.0, 3.0, 0.5, 1e-3)])
    summed = [np.broadcast_to(Rows([values], {})[each], 3) for each in nodes]
    departures, moved = form.apply(values) - 1, form.apply(values + 1e-3) - form.apply(values)
    assert_allclose(
        summed, [3 * departures, 1 + (departures / 2) ** 2, (3 * moved) ** 2], rtol=1e-3
    )


def test_the_step_is_the_usual_gap_and_ignores_a_stray_value():
    assert step_of(np.sort(np.r_[np.arange(0, 100, 5.0).repeat(10), 12.3]), 1) == 5


@given(st.lists(st.integers(-5, 5).map(float), min_size=1, max_size=60))
def test_a_histogram_counts_its_own_rows_as_it_would_a_batch(values):
    values = np.array(values)
    histogram = Histogram.of(0, Number("x"), values, np.zeros(len(values), int))
    assert histogram.counts.tolist() == [histogram.tally(values).tolist()]


def test_predictability_is_the_variance_inflation_factor():
    X = np.random.default_rng(0).normal(size=(500, 5))
    X[:, 0] += X[:, 1] - X[:, 2]
    others = [np.delete(X, own, axis=1) for own in range(5)]
    explained = [LinearRegression().fit(A, y).score(A, y) for A, y in zip(others, X.T, strict=True)]
    found = predictability(np.corrcoef(X.T), np.zeros(5, bool))
    assert_allclose(found, 1 / (1 - np.array(explained)), rtol=0.01)


def test_the_leaders_of_groups_by_hand():
    groups, values = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 1, 0])
    leaders, first, second = PairCounts.of(groups, values).leaders(3)
    assert [leaders.tolist(), first.tolist(), second.tolist()] == [[0, 1, 0], [2, 2, 1], [1, 0, 0]]


def test_a_spread_is_drawn_towards_that_of_all_groups():
    residuals, codes = np.r_[np.ones(400), np.full(8, 3.0), 50], np.repeat([0, 1, 2], [400, 8, 1])
    assert_allclose(spreads_by_group(residuals, codes, 3), [1, 5**0.5, 1, 1])


def test_a_cutoff_for_clean_rows_is_the_thousandth_of_an_exponential_tail():
    assert rarely_reached(drawn(stats.expon())) == pytest.approx(np.log(1000), abs=0.3)


@given(st.floats(-5, 1e6), st.floats(0, 1e6), st.floats(0, 10))
def test_a_blend_flags_what_either_flags_and_rises_with_both(vote, worst, more):
    votes, cells = np.array([vote, vote + more, vote]), np.array([worst, worst, worst + more])
    scores = blend(votes, cells, 4.0, 1.6, 0.4, 0.2, 0.05)
    assert (scores[0] > 1) == (vote > 1 or worst > 1) or np.isclose(scores[0], 1)
    assert (scores[1:] >= scores[0] - 1e-12).all()


def test_slips_are_signs_and_powers_of_ten():
    values, expected = np.array([-4.1, 410, 0.0042, 4.4, 0, np.nan]), np.full(6, 4.0)
    assert_allclose(nearest_slip(values, expected), [-1, 100, 0.001, 1, 1, 1])
