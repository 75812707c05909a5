import numpy as np
import pytest
from helpers import normal
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from outvote import SampledDistance


@pytest.mark.parametrize("size", [1, 2, 7, 16])
def test_it_equals_plain_numpy(size):
    X = normal(100, 5) + 1e9
    model = SampledDistance(9, size).fit(X)
    nearest = [np.sort(cdist(model.scaling_.apply(X), sample)) for sample in model.samples_]
    skipping = [np.where(d[:, 0] > 0, d[:, 0], d[:, min(1, size - 1)]) for d in nearest]
    expected = np.mean(skipping, axis=0) * model.scaling_.spread[0]
    assert_allclose(model.outlier_scores_, expected, rtol=1e-5)


def test_a_sample_of_everything_gives_the_nearest_other_row():
    assert_allclose(SampledDistance().fit([[0], [0], [3], [7]]).outlier_scores_, [0, 0, 3, 4])
