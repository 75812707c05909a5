"""The contract, held against every public detector. A new detector is tested by being exported."""

import inspect
import pickle

import numpy as np
import pytest
from helpers import normal, public_detectors, quick, with_far_row
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

import outvote

X = with_far_row(normal(150, 4))
NEW = 1.5 * normal(70, 4, seed=1)

pytestmark = pytest.mark.filterwarnings("ignore:.*(DeepSVDD|RDA)'s scores")


@pytest.fixture(scope="module", params=public_detectors(), ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(kind):
    return quick(kind).fit(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it(kind):
    check_estimator(quick(kind, contamination=0.1))


def test_defaults(kind):
    defaults = {name: each.default for name, each in inspect.signature(kind).parameters.items()}
    assert inspect.Parameter.empty not in defaults.values()
    assert defaults["contamination"] == "auto"
    assert defaults.get("random_state", 0) == 0
    assert defaults.get("n_jobs") is None


def test_signs(fitted):
    scores = fitted.outlier_score(NEW)
    assert_array_equal(fitted.score_samples(NEW), -scores)
    assert_allclose(fitted.decision_function(NEW), fitted.threshold_ - scores)
    assert_array_equal(fitted.predict(NEW) == -1, scores > fitted.threshold_)


def test_training_rows_rescore_alike(fitted):
    assert_allclose(fitted.outlier_score(X), fitted.outlier_scores_, rtol=1e-9)


def test_a_score_does_not_depend_on_its_batch(fitted):
    together = fitted.outlier_score(NEW)
    alone = [fitted.outlier_score(NEW[[row]])[0] for row in range(0, len(NEW), 9)]
    assert_allclose(alone, together[::9], rtol=1e-9)
    assert_allclose(fitted.outlier_score(NEW[::-1])[::-1], together, rtol=1e-9)


def test_equal_rows_score_equally(fitted):
    assert len(set(fitted.outlier_score(NEW[:1].repeat(200, axis=0)))) == 1


def test_threads_do_not_change_scores(kind):
    if "n_jobs" not in kind().get_params():
        pytest.skip("it has no threads")
    one, three = (quick(kind, n_jobs=count).fit(normal(300, 5)) for count in (1, 3))
    assert_array_equal(one.outlier_scores_, three.outlier_scores_)


def test_pickling_keeps_scores(fitted):
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(copy.outlier_score(NEW), fitted.outlier_score(NEW))


def test_a_model_file_keeps_scores_and_parameters(fitted, tmp_path):
    fitted.save(tmp_path / "model.outvote")
    loaded = outvote.load(tmp_path / "model.outvote")
    assert repr(loaded) == repr(fitted)
    assert_array_equal(loaded.outlier_scores_, fitted.outlier_scores_)
    assert_array_equal(loaded.decision_function(NEW), fitted.decision_function(NEW))


def test_a_share_is_honoured(kind):
    assert (quick(kind, contamination=0).fit_predict(X) == 1).all()
    model = quick(kind, contamination=0.1)
    flagged = model.fit_predict(X) == -1
    scores = model.outlier_scores_
    assert flagged.any() or np.ptp(scores) == 0
    assert flagged.sum() == 15 or len(set(scores)) < len(scores)


def test_a_failed_fit_leaves_it_unfitted(kind):
    model = quick(kind).fit(X[:30])
    with pytest.raises(ValueError, match=r"0 sample|no rows"):
        model.fit(X[:0])
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("share", [-0.1, 0.6, "some", None])
def test_a_bad_contamination_is_named(kind, share):
    with pytest.raises(ValueError, match="contamination"):
        kind(contamination=share).fit(X)


AWKWARD = {
    "plain": X,
    "duplicates": with_far_row(np.vstack([normal(150, 3), np.zeros((60, 3))])),
    "constant column": np.c_[X, np.full(len(X), 7.0)],
    "offset": X + 1.7e9,
    "tiny unit": X * 1e-200,
    "huge unit": X * 1e200,
    "huge cell": np.vstack([normal(150, 3), [1e300, 1e300, -1e300]]),
    "unsigned integers": (10 * X + 100).astype(np.uint8),
    "one column": X[:, :1],
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_numbers_hide_no_far_row(kind, case):
    scores = quick(kind).fit(AWKWARD[case]).outlier_scores_
    assert np.isfinite(scores).all()
    assert scores[-1] == scores.max() > np.median(scores)


@pytest.mark.parametrize("side", [[1, -1, 1, 1, -1, -1], [-1] * 6], ids=["mixed", "below"])
def test_at_its_defaults_a_blatant_outlier_ranks_first(kind, side):
    usual = scale(normal(200, 2) @ normal(2, 6, seed=1) + 0.3 * normal(200, 6, seed=2))
    scores = kind().fit(np.vstack([usual, 12 * np.array(side)])).outlier_scores_
    assert scores[-1] == scores.max() > np.quantile(scores, 0.97)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_astronomical_new_rows_score_finitely(fitted):
    huge = np.finfo(float).max
    rows = np.array([[1e30, 0, 0, 0], [huge, -huge, huge, 0], [5e-324, 0, 0, 0]])
    assert np.isfinite(fitted.outlier_score(rows)).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [1, 2, 5, 50])
def test_equal_rows_flag_nothing(kind, rows):
    assert (quick(kind).fit_predict(np.ones((rows, 3))) == 1).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [2, 3, 5])
def test_tiny_tables_score_finitely(kind, rows):
    model = quick(kind).fit(X[:rows])
    assert np.isfinite(np.r_[model.outlier_scores_, model.outlier_score(NEW)]).all()


@pytest.mark.parametrize(
    ("model", "way_out"),
    [
        (outvote.IsolationForest(10**7), "lower n_estimators"),
        (outvote.VanillaAE(epochs=10**12), "fewer epochs"),
        (outvote.DeepSVDD(hidden=[10**5, 10**5]), "fewer epochs"),
        (outvote.FeatureBagging(outvote.VanillaAE(epochs=10**10), n_members=1000), "fewer epochs"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_excessive_work_is_refused_with_a_way_out(model, way_out):
    with pytest.raises(ValueError, match=f"would (take hours|need).*{way_out}"):
        model.fit(X)
