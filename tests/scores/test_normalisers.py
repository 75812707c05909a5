import numpy as np
import pytest
from helpers import oracle_scores
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from outvote import scores

pytestmark = pytest.mark.filterwarnings("ignore:the scores fit no mixture")


@pytest.mark.parametrize("table", ["clusters2d", "subspace8d"])
@pytest.mark.parametrize(
    ("source", "column", "normaliser"),
    [
        ("elki", "linear", scores.Linear()),
        ("elki", "zscore", scores.ZScore()),
        ("elki", "gauss", scores.Gaussian()),
        ("elki", "gamma", scores.Gamma()),
        ("elki", "gamma_reg", scores.Regularised(scores.Gamma(), baseline=1)),
        ("spec", "sigmoid", scores.Sigmoid()),
    ],
)
def test_oracles(table, source, column, normaliser):
    found = normaliser.fit_transform(oracle_scores(f"{table}_elki")["lof_k10"])
    expected = oracle_scores(f"{table}_{source}")[f"lof10_{column}"]
    assert_allclose(found, expected, atol=1e-7 if source == "elki" else 1e-4)


def test_mixture_oracle():
    found = scores.Mixture().fit_transform(oracle_scores("clusters2d_elki")["lof_k10"])
    assert_allclose(found, oracle_scores("clusters2d_spec")["lof10_mixture"], atol=1e-4)


def test_a_collapsed_mixture_warns_and_becomes_the_sigmoid():
    lof = oracle_scores("subspace8d_elki")["lof_k10"]
    with pytest.warns(UserWarning, match="sigmoid"):
        found = scores.Mixture().fit_transform(lof)
    assert_array_equal(found, scores.Sigmoid().fit_transform(lof))


@pytest.mark.parametrize(
    ("normaliser", "expected"),
    [
        (scores.Rank(), [0, 0.5, 1]),
        (scores.Robust(), np.array([-1, 0, 18]) / 1.4826 / 0.5 * [1.5, 1, 1]),
        (scores.Regularised(scores.Raw(), invert="linear"), [3.5, 2, 0]),
        (scores.Regularised(scores.Raw(), invert="log"), [np.log(8), np.log(2), 0]),
    ],
)
def test_new_scores_by_hand(normaliser, expected):
    assert_allclose(normaliser.fit([1, 2, 2, 4]).transform([0.5, 2, 20]), expected)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", scores.NORMALISERS)
@given(seed=st.integers(0, 999), unit=st.sampled_from([1e-200, 1, 1e200]), ties=st.booleans())
def test_order_is_kept_and_results_are_finite(name, seed, unit, ties):
    training = np.random.default_rng(seed).lognormal(size=30)
    normaliser = scores.make_normaliser(name).fit(unit * (training.round() if ties else training))
    found = normaliser.transform(np.r_[unit * np.linspace(0, 50, 200), np.inf])
    assert np.isfinite(found).all()
    assert (np.diff(found) >= -1e-12).all()


@pytest.mark.parametrize("name", sorted(set(scores.NORMALISERS) - {"raw"}))
def test_constant_scores_give_zero(name):
    assert not scores.make_normaliser(name).fit_transform([3, 3, 3]).any()


def test_gamma_refuses_negative_scores():
    with pytest.raises(ValueError, match="0 or more; got -1"):
        scores.Gamma().fit([-1, 2])
