"""`Detector.with_feedback`."""

import pickle

import numpy as np
import polars as pl
import pytest
from helpers import normal, released, rings
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import outvote
from outvote import KNN, Detector
from outvote.cli.demo import orders
from outvote.feedback.classifier import _mode

MARCH, APRIL = orders(2000, "2026-03", 0), orders(2000, "2026-04", 1)


def two_kinds(seed):
    """Ordinary rows, then 20 that are far out in one column, then 20 a little out in two others."""
    X = normal(1500, 6, seed)
    X[-40:-20, 0] += 12
    X[-20:, 1:3] = 2.4 + 0.2 * X[-20:, 1:3]
    return X


X, FAR, MILD = two_kinds(0), np.arange(1460, 1480), np.arange(1480, 1500)
MARKED, REAL = X[np.r_[FAR[:5], MILD[:5]]], np.arange(10) >= 5


def flags(model, rows):
    return model.predict(rows) == -1


def aged(table):
    return (table["customer_age"] == 199).fill_null(False).to_numpy()


@pytest.fixture(scope="module")
def numbers():
    return Detector().fit(X)


@pytest.fixture(scope="module")
def model():
    return Detector().fit(MARCH)


@pytest.mark.parametrize("options", [{}, {"method": KNN(30)}, {"contamination": 0.015}])
def test_the_order_and_the_flags_of_new_rows_follow_the_marks(options):
    before, later = Detector(**options).fit(X), two_kinds(1)
    assert flags(before, later)[FAR].mean() > 0.9 and flags(before, later)[MILD].mean() < 0.2
    after = before.with_feedback(MARKED, REAL)
    assert np.isin(np.argsort(-after.outlier_score(later))[:20], MILD).mean() >= 0.75
    raised = flags(after, later)
    assert raised[MILD].mean() >= 0.7 and raised[FAR].mean() <= 0.1 and raised[:1460].mean() < 0.02


def test_a_model_of_clean_rows_learns_too():
    before = Detector(clean=True).fit(X[:1460])
    after = before.with_feedback(MARKED, REAL)
    assert flags(before, X[FAR]).all() and not flags(after, X[FAR]).any()
    assert_array_equal(after.p_values(X[FAR]), before.p_values(X[FAR]))


def test_marks_replace_earlier_ones_and_leave_the_old_model_alone(numbers):
    digest, taught = numbers.fingerprint(), numbers.with_feedback(MARKED, REAL)
    again = numbers.with_feedback(MARKED, ~REAL).with_feedback(MARKED, REAL)
    assert numbers.fingerprint() == digest != taught.fingerprint() == again.fingerprint()
    assert taught.with_feedback(X[:0], []).fingerprint() == digest
    assert_allclose(numbers.outlier_score(X), numbers.outlier_scores_, atol=1e-6)


def test_added_marks_overrule_only_those_on_the_same_rows(numbers):
    taught = numbers.with_feedback(MARKED, REAL).with_feedback(MARKED[:1], [True], add=True)
    assert flags(taught, MARKED).tolist() == [True, *REAL[1:]]


def test_a_score_depends_on_its_row_alone_and_survives_saving(model, tmp_path):
    taught = model.with_feedback(MARCH[np.argsort(-model.outlier_scores_)[:6]], [True, False] * 3)
    scores = taught.outlier_score(APRIL)
    assert abs(np.median(scores)) < 0.1
    for row in (0, scores.argmax()):
        assert_allclose(taught.outlier_score(APRIL[[int(row)]]), scores[row], atol=1e-4)
    taught.save(tmp_path / "taught.outvote")
    for other in (outvote.load(tmp_path / "taught.outvote"), pickle.loads(pickle.dumps(taught))):
        assert_array_equal(other.outlier_score(APRIL), scores)


def test_a_fine_mark_excuses_its_own_fault_tomorrow_and_no_other(model):
    taught = model.with_feedback(MARCH.filter(aged(MARCH))[:1].to_pandas(), [False])
    assert flags(model, APRIL)[aged(APRIL)].all()
    assert_array_equal(flags(taught, APRIL), flags(model, APRIL) & ~aged(APRIL))
    assert "marked fine" in taught.explain(APRIL.filter(aged(APRIL)))[0][0].text


def test_a_fine_row_is_raised_again_once_it_is_much_worse(model):
    row = MARCH.filter(aged(MARCH))[:1]
    taught = model.with_feedback(row, [False])
    older, worse = (row.with_columns(customer_age=age) for age in (205, 1990))
    assert not flags(taught, older) and flags(taught, worse)
    assert "far worse than any marked fine" in taught.explain(worse)[0][0].text
    assert flags(taught, row.with_columns(payment=pl.lit("voucher")))


def test_a_reason_says_when_a_real_mark_is_why(numbers):
    raised = X[MILD[:5]][~flags(numbers, X[MILD[:5]])]
    reasons = numbers.with_feedback(MARKED, REAL).explain(raised)
    assert reasons and all(own[0].text.startswith("like a row marked real") for own in reasons)
    assert not any(own[0].blames_cell for own in reasons)


def test_one_mistaken_mark_does_little_harm(numbers):
    for row in range(5):
        assert flags(numbers.with_feedback(X[[row]], [True]), X[:1460]).mean() < 0.02
    taught = numbers.with_feedback(X[FAR[:6]], [False] + [True] * 5)
    assert flags(taught, X[FAR]).tolist() == [False] + [True] * 19


@pytest.mark.parametrize("embedding", ["pixels", "precomputed"])
def test_images_and_embeddings_learn(embedding):
    images = rings(200, odd=4)
    rows = images if embedding == "pixels" else images.reshape(200, -1) / 255
    before = Detector(embedding=embedding).fit(rows)
    after = before.with_feedback(rows[-2:], [False, False])
    assert flags(before, rows[-4:]).all() and not flags(after, rows[-4:]).any()


def test_a_released_model_learns_among_rows_that_it_is_given():
    folder = released(1)
    old, rows = outvote.load(folder / "orders.outvote"), pl.read_csv(folder / "orders.csv")
    oddest = rows[[int(old.outlier_score(rows).argmax())]]
    with pytest.raises(ValueError, match="`among`"):
        old.with_feedback(oddest, [False])
    assert flags(old, oddest) and not flags(old.with_feedback(oddest, [False], among=rows), oddest)


@pytest.mark.parametrize("table", [pl.DataFrame({"a": [1.0] * 30}), MARCH[:3], MARCH[["placed"]]])
def test_the_barest_tables_take_marks(table):
    model = Detector().fit(table)
    for real in (True, False):
        assert flags(model.with_feedback(table[:1], [real]), table[:1]) == real


@pytest.mark.parametrize("real", [[True], ["real", "fine"], [1, -1], [[True, False]]])
def test_each_row_needs_one_boolean(numbers, real):
    with pytest.raises(ValueError, match="True or False for each"):
        numbers.with_feedback(X[:2], real)


def test_the_mode_is_what_a_general_optimiser_finds():
    rng = np.random.default_rng(0)
    root, mean = 3 * rng.normal(size=(12, 12)), rng.normal(-4, 1, 12)
    real, trust = rng.random(12) < 0.5, rng.uniform(0.1, 1, 12)

    def loss(z):
        odds = mean + root @ z
        return trust @ (np.log1p(np.exp(odds)) - real * odds) + z @ z / 2

    shift = root @ root.T @ _mode(root @ root.T, mean, real, trust)
    assert_allclose(shift, root @ minimize(loss, np.zeros(12)).x, atol=0.01)


def test_several_fine_marks_raise_the_cutoff_but_not_for_another_fault():
    rng = np.random.default_rng(0)
    ways = rng.choice([-1, 1], (12, 12))  # odd as a whole, each in its own direction
    table = np.vstack(
        [normal(1500, 12), ways * np.repeat([3.2, 2.6], 6)[:, None], np.eye(12)[:1] * 10]
    )
    before = Detector().fit(table)
    assert flags(before, table[1500:]).all()
    assert flags(before.with_feedback(table[1500:1502], [False] * 2), table[1506:]).mean() > 0.7
    after = before.with_feedback(table[1500:1506], [False] * 6)
    assert flags(after, table[1500:]).tolist() == [False] * 12 + [True]
