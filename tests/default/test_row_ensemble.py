"""The parts of the ensemble that judges whole rows, each against a slow and obvious version."""

import numpy as np
import pytest
from helpers import normal
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from outvote import Detector
from outvote.checks.rows.axes import rising, whitening
from outvote.checks.rows.learnt import learnt_curves
from outvote.kernels.tiles import to_tiles
from outvote.operators import histograms
from outvote.operators.ensemble import NAMES
from outvote.operators.functions import FUNCTIONS
from outvote.operators.pool import Pool, Samples


@settings(max_examples=30)
@given(st.integers(2, 70), st.integers(1, 9), st.integers(2, 20))
def test_the_pool_finds_each_samples_nearest_row(count, width, size):
    rng, rows = np.random.default_rng(count), normal(count, width).astype(np.float32)
    X = np.vstack([rows, normal(30, width, seed=1)])
    samples = Samples.draw(rng, np.ones(count, bool), 7, size).noting(rng.normal(size=count))
    (found,) = Pool(rows, 0.0).nearest(to_tiles(X), samples)
    distances = cdist(X, rows)[:, samples.places]
    first, second = np.moveaxis(np.sort(distances)[..., :2], -1, 0)
    notes = samples.notes[samples.places[np.arange(7), distances.argmin(axis=2)]]
    assert_allclose(found.distance[: len(X)], np.where(first, first, second).mean(1), atol=1e-5)
    assert_allclose(found.note[: len(X)], notes.mean(axis=1), atol=1e-5)


def test_samples_hold_only_allowed_rows_and_none_twice():
    places = Samples.draw(np.random.default_rng(0), np.arange(100) % 2 == 0, 40, 10).places
    assert places.shape == (40, 10)
    assert all(len(set(each)) == 10 for each in places.tolist())
    assert np.bincount(places.ravel()).tolist() == [8, 0] * 49 + [8]


def test_a_pool_refuses_samples_of_another():
    samples = Samples.draw(np.random.default_rng(0), np.ones(50, bool), 3, 4)
    with pytest.raises(ValueError, match="notes"):
        Pool(np.zeros((5, 2), np.float32), 0.0).nearest(to_tiles(normal(3, 2)), samples)


def test_whitened_lengths_are_mahalanobis_distances():
    X = normal(200, 4) @ normal(4, 4, seed=1) + 3
    covariance = np.cov(X.T, ddof=0)
    inverse = np.linalg.inv(covariance + 0.01 * covariance.trace() / 4 * np.eye(4))
    expected = cdist(X, X.mean(axis=0)[None], "mahalanobis", VI=inverse)[:, 0]
    assert_allclose(FUNCTIONS["lengths"](X, *whitening(X)), expected, rtol=1e-4)


def test_the_direction_is_a_ridge_regression():
    X, y = normal(128, 3), normal(128, 1, seed=1)[:, 0] + normal(128, 3)[:, 0]
    expected = Ridge(2 * 128 * X.var(axis=0).mean()).fit(X, y).predict(X) - y.mean()
    slopes, origin = rising(X, y)
    assert_allclose(X @ slopes[0] - origin, expected, atol=1e-5)


def test_histograms_by_hand():
    X = np.c_[[5.0] * 6 + [0.0] * 2, np.arange(1.0, 9)]
    new, log, rank = np.array([[0.0, 3.5], [5, 0]]), [[1.0, -4], [0, 0]], [[-2.0, 3], [1, 0]]
    votes = histograms.Histograms.fit(X).votes(new, np.array(log), np.array(rank))
    expected = {
        "rare values": np.log([4 * 8, 8 / 6 * 8]),
        "rare zeros": np.log([4, 8]),
        "low cells": [9, 1],
        "lowest cell": [2, 0],
        "farthest cell": [4, 0],
    }
    assert_allclose(votes, [expected[name] for name in histograms.NAMES])


def test_values_past_the_commonest_share_their_mean_count():
    X = np.repeat(np.arange(400.0), np.where(np.arange(400) < 100, 5, 2))[:, None]
    rarities = histograms.Histograms.fit(X).votes(X, X, X)[0]
    assert_allclose(rarities, np.log(len(X) / np.where(X[:, 0] < 100, 5, 2)))


def test_the_learnt_curves_rise_and_a_histogram_cannot_make_a_row_extreme():
    curves = learnt_curves()
    assert (np.diff(curves.bends) >= 0).all() and (curves.slopes >= 0).all()
    alone = curves.apply(1e6 * np.eye(len(NAMES))) - curves.apply(np.zeros((1, len(NAMES))))
    assert [name for name, own in zip(NAMES, alone, strict=True) if own < 1] == [*histograms.NAMES]


def test_the_curves_are_interpolated_and_unanimous_distances_add_to_them():
    curves, votes = learnt_curves(), 3 * normal(200, len(NAMES))
    votes[0, :7], votes[1, :7] = 5, [9, 9, 9, 9, 9, 9, 3]
    bent = sum(map(np.interp, votes.T, [curves.knots] * len(NAMES), curves.bends))
    assert_allclose(curves.apply(votes) - votes @ curves.slopes - bent, [6] + [0] * 199, 0, 1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(300, 6), (2000, 10), (2000, 40), (10_000, 10)])
def test_a_lone_row_that_is_far_in_every_cell_but_extreme_in_none_is_flagged(rows, columns):
    X = normal(rows, columns)
    X[0] = (-1) ** np.arange(columns) * (1 + 7 / columns**0.5)
    assert np.flatnonzero(Detector().fit_predict(X) == -1).tolist() == [0]


@pytest.mark.parametrize(("rows", "columns"), [(200, 12), (1000, 12), (5000, 12)])
def test_a_small_cluster_that_no_column_names_is_not_flagged_whole(rows, columns):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        centres = 4 * rng.normal(size=(3, columns))[rng.choice(3, rows, p=[0.6, 0.28, 0.12])]
        assert (
            Detector().fit_predict(centres + rng.normal(size=centres.shape)) == -1
        ).mean() < 0.02
