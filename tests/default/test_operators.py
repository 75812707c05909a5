"""The operators that a model compiles to, each against an independent or a hand-worked answer."""

import numpy as np
import polars as pl
import pytest
from helpers import normal
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.tree import DecisionTreeRegressor

from outvote.checks.cells.combiner import _share_blame
from outvote.checks.cells.strata import Strata
from outvote.operators.graph import Node, Rows, call, feature
from outvote.operators.matches import RowMatches
from outvote.operators.network import MISSING, standardise
from outvote.operators.position import COMPANY, DIGITS, POSITION, Company, Digits, Distribution
from outvote.operators.spelling import NearestWord
from outvote.operators.tokens import TEXT, TokenCounts
from outvote.operators.trees import Trees
from outvote.operators.vocabulary import Vocabulary
from outvote.operators.words import Words


def test_a_graph_gives_what_numpy_does_on_all_rows_and_on_some():
    def formula(a, b):
        return np.where(np.abs(a) > 1, np.log1p(a**2) / b, -b) + 2

    a, b = normal(50, 2).T
    rows, node = Rows([a, b], {}), formula(feature(0), feature(1))
    assert_allclose(rows.take(np.array([3, 9]))[node], formula(a, b)[[3, 9]])
    assert_allclose(rows[node], formula(a, b))
    assert_allclose(rows.replacing({0: b})[node], formula(b, b))


@pytest.mark.parametrize("name", ["load", "eval", print])
def test_a_node_refuses_what_is_no_operator(name):
    with pytest.raises(ValueError, match="no operator"):
        Node(name, ())


def test_trees_agree_with_scikit_learns():
    X = normal(400, 5).astype(np.float32)
    fitted = DecisionTreeRegressor(max_depth=3, min_samples_leaf=20).fit(X, X[:, :3].sum(axis=1))
    tree, nodes = fitted.tree_, [0, 0]
    for place in range(1, 8):
        nodes += [tree.children_left[nodes[place]], tree.children_right[nodes[place]]]
    inner, leaves = np.reshape(nodes, (2, 1, 8))
    parts = tree.feature[inner].astype("u2"), tree.threshold[inner].astype("f4")
    trees = Trees(*parts, tree.value[leaves, 0, 0].astype("f4"), np.empty((0, 2)))
    assert_allclose(trees.apply(X), fitted.predict(X), atol=1e-6)


def test_inputs_are_standardised_on_a_logarithmic_scale():
    X, scaling = np.float32([[18], [-2], [0], [1e30], [MISSING]]), np.float32([[2], [1], [0.5]])
    expected = [2 * np.log(10) - 2, -2 * np.log(2) - 2, -2, 6, np.nan]
    assert_allclose(standardise(X, scaling)[:, 0], expected, 1e-6)


@pytest.mark.parametrize(
    ("own", "other", "either", "shared"),
    [
        (0.4, 0.3, 0.98, 0.56),
        (0.6, 0.9, 0.98, 0.392),
        (0.99, 0.3, 0.99, 0.99),
        (0.2, 0.1, 0.3, 0.2),
    ],
)
def test_cells_that_disagree_share_the_blame(own, other, either, shared):
    found = _share_blame(logit([own]), logit([either]), np.array([other]), 1.5)
    assert expit(found) == pytest.approx(shared)


def test_two_sure_errors_in_one_row_are_both_blamed():
    assert _share_blame(np.array([5.0]), np.array([9.0]), expit([6.0]), 1.5) == 3.5


def test_a_row_below_an_exit_skips_the_later_trees():
    zeros, leaves = np.zeros((2, 2), np.uint16), np.float32([[-5, 1], [10, 10]])
    trees = Trees(zeros, zeros.astype("f4"), leaves, np.array([[1.0, -2]]))
    assert trees.apply(np.float32([[-1], [1]])).tolist() == [-np.inf, 11]


@given(st.integers(0, 50))
def test_a_distribution_keeps_ranks_to_within_its_knots(seed):
    values = np.sort(np.random.default_rng(seed).lognormal(size=2000))
    found = Distribution.fit(values, 1e-9).apply(values)[:, POSITION.index("rows_beyond")]
    assert_allclose(found, np.minimum(np.arange(1, 2001), np.arange(2000, 0, -1)), 0.1, 2)


def test_positions_by_hand():
    sample = Distribution.fit(np.r_[np.arange(101.0), 1000, 1000], 1)
    far = dict(zip(POSITION, sample.apply(np.array([1000.0]))[0], strict=True))
    assert (far["side"], far["rows_beyond"], far["rows_past_gap"]) == (1, 2, 2)
    assert far["deviations"] == pytest.approx(949 / 25.7, rel=0.05)
    assert far["gap_deviations"] == pytest.approx(900 / 25.7, rel=0.05)
    assert np.isnan(sample.apply(np.array([np.nan, np.inf]))).all()


@pytest.mark.parametrize(
    ("name", "draw"), [("spacing", "exponential"), ("heavy_spacing", "pareto")]
)
@pytest.mark.parametrize("rows", [300, 30_000])
def test_a_spacing_means_the_same_at_any_size(name, draw, rows):
    rng, place, largest, planted = np.random.default_rng(0), POSITION.index(name), [], []
    for _ in range(30):
        values = np.sort(getattr(rng, draw)(2, rows))
        sample = Distribution.fit(values, 1e-9)
        own, far = sample.apply(values[-1] * np.array([1, 1e4]))[:, place]
        largest, planted = [*largest, own], [*planted, far]
    assert 2 < np.median(largest) < 9 < np.median(planted)


def test_rounding_makes_no_new_value():
    values = np.sort(normal(300, 1)[:, 0].round(1))
    sample = Distribution.fit(values, 0.1)
    for operator in (sample, Digits.fit(sample, values)):
        assert_allclose(operator.apply(values * (1 + 1e-13)), operator.apply(values), atol=1e-9)


def test_digits_by_hand():
    values = np.r_[np.linspace(40, 60, 201).round(1), 500, 9999]
    digits = Digits.fit(Distribution.fit(values, 0.1), values)
    slip, filler = (dict(zip(DIGITS, each, strict=True)) for each in digits.apply(values[-2:]))
    assert (slip["last_digit"], slip["nines"], filler["nines"]) == (2, 0, pytest.approx(4))
    assert slip["depth_if_smaller"] == pytest.approx(0.5, abs=0.02)


def test_company_by_hand():
    found = Company(np.array([0.8, -0.6])).apply(np.array([[0.99, 0.9, 0.7]]))[0]
    assert dict(zip(COMPANY, found, strict=True)) == pytest.approx(
        {"beyond_first": 0.1, "beyond_least": 0.1, "beyond_mean": 0.316, "outermost": 0.1}
    )


def measured(column, value):
    counts = TokenCounts.fit(pl.Series(column), False, Vocabulary.of(["garden", "road"]))
    return dict(zip(TEXT, counts.apply(pl.Series([value]))[0].tolist(), strict=True))


STREETS = ["Mill Road"] * 6 + ["Hill Road"] * 3 + ["Kiln Lane"]


def test_tokens_by_hand():
    found = measured(STREETS, "hill road")
    assert (found["count"], found["characters"], found["words"]) == (3, 9, 2)
    assert (found["last_word_rows"], found["near_value"]) == (pytest.approx(6 / 7), 2)
    assert measured(STREETS, "Mill R")["prefix_values"] == 1


def test_a_new_text_is_measured_like_one_that_was_seen_once():
    seen, new = (
        measured([*STREETS, "Mill Raod"], "Mill Raod"),
        measured(STREETS, "Mill Raod"),
    )
    for name in ("count", "near_value", "near_word", "word_rows", "new_trigrams", "unknown_words"):
        assert seen[name] == pytest.approx(new[name], rel=0.2)


def test_a_word_is_unknown_only_outside_the_vocabulary_and_the_column():
    texts = ("Garden Road", "Gardne Road", "Mill Garden")
    assert [measured(STREETS, each)["unknown_words"] for each in texts] == [0, 1, 0]


def test_debris_and_placeholders_by_hand():
    def counts(text, *names):
        return [measured(STREETS, text)[name] for name in names]

    names = "digits_in_words", "marks_in_words", "symbols"
    assert counts("Sm1th a@b Ren\u00c3\u00a9e", *names) == [1, 2, 1]
    assert counts("7th O'Brien-Nu\u00f1ez 66", *names) == [0, 0, 0]
    vocabulary = Vocabulary.of(["road"]).with_placeholders(["not known"], ["xx", "??"])
    found = TokenCounts.fit(pl.Series(STREETS), False, vocabulary).apply(
        pl.Series(["Not-Known", "XXXX", "#!*", "x", "known"])
    )
    assert found[:, TEXT.index("placeholder")].tolist() == [1, 2, 2, 0, 0]


def test_the_nearest_word_must_have_enough_rows():
    nearest = NearestWord(["basic", "premium", "premiun"], np.array([50, 40, 2]), 2)
    found = nearest.apply(pl.Series(["premiu", "absic"]), np.array([3.0, 3]))
    assert found.tolist() == [[1, 1, 0, 0], [0, 1, 1, 0]]
    numbered = NearestWord(["store 11"], np.array([9]), 0)
    assert numbered.apply(pl.Series(["store 13"]), np.ones(1)).tolist() == [[0, 1, 0, 1]]


def test_words_by_hand():
    cells, values = pl.Series(["3", "", "tbc", "<5"]), np.array([3, np.nan, np.inf, np.inf])
    found = Words(["tbc"], np.array([4.0, 1]), False).apply(values, cells)
    assert found.tolist() == [[0, 0, 1, 0, 0], [1, 0, 1, 0, 0], [0, 1, 4, 3, 0], [0, 1, 1, 2, 1]]


def test_a_cell_matches_the_column_that_it_equals_most_seldom():
    rates = np.array([[0, 0.5, 0.1], [0.5, 0, 0.2], [0.1, 0.2, 0]])
    found = RowMatches(rates).apply(np.array([[1.0, 1, 1], [1, 1, 2]]))
    assert found.tolist() == [[0.1, 0.2, 0.1], [0.5, 0.5, np.inf]]


def test_rows_that_share_another_value_cohere():
    region = np.arange(1000) % 4
    strata = Strata(call("stack", feature(0)), np.array([1]))
    rows, groups = np.array([0, 4, 8, 0, 1, 2, 3, 7]), np.array([0, 0, 0, 1, 1, 1, 1, 2])
    found = strata.of(Rows([region], {})).cohesion(rows, groups, 3, 0)
    assert_allclose(found, [[0.75, 1], [-0.25, 0], [np.nan] * 2], atol=0.01)
