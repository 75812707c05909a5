"""Searches, interpolation and samples, against NumPy and against chance."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import chisquare

from outvote.core.seeds import draw_samples, generator
from outvote.kernels.lookup import interpolated, search

numbers = st.integers(-20, 20).map(float)


@given(st.lists(numbers, min_size=1, max_size=40), st.lists(numbers, max_size=20))
def test_a_search_finds_the_last_entry_that_is_no_larger(entries, values):
    entries, places = np.sort(entries), np.empty(len(values), np.uint32)
    search.py_func(entries, np.array(values), places)
    assert places.tolist() == np.maximum(entries.searchsorted(values, "right") - 1, 0).tolist()


@given(st.sets(numbers, min_size=1, max_size=9))
def test_interpolation_is_numpys(knots):
    knots, values = np.sort([*knots]), np.r_[np.linspace(-25, 25, 77), np.inf, -np.inf]
    levels = np.sin(knots)
    assert_allclose(interpolated(values, knots, levels), np.interp(values, knots, levels), 0, 1e-12)


def test_samples_repeat_no_row_and_favour_none():
    samples = draw_samples(generator(0), 30, 3000, 7)
    assert all(len(set(each)) == 7 for each in samples.tolist())
    assert chisquare(np.bincount(samples.ravel(), minlength=30)).pvalue > 0.01
