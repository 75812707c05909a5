"""Detector on raw tables: what it makes of each column, and what it says."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import normal
from numpy.testing import assert_allclose

from outvote import Detector
from outvote.cli.demo import orders


@pytest.fixture(scope="module")
def table():
    return orders(3000, "2026-03", 5)


@pytest.fixture(scope="module")
def model(table):
    return Detector().fit(table)


ORDINARY = {
    "order": "2605-00001",
    "placed": "2026-05-06 18:10",
    "department": "garden",
    "quantity": 2,
    "price": 50.0,
    "total": 100.0,
    "weight_kg": 8.0,
    "carrier": "post",
    "payment": "card",
    "gift": False,
    "customer_age": 40,
}


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"customer_age": 400}, r"customer_age is 400; 2\d to 6\d is usual"),
        (
            {"total": 1000.0},
            r"total is 1000.00; about (100.\d\d|99.\d\d) is usual when .*price is 50.00",
        ),
        ({"weight_kg": 0.5}, r"weight_kg is 0.50; about [78].\d\d is usual when .*"),
        ({"price": None}, r"price is blank, as in none of 3,000 rows; about \d\d.\d\d is usual"),
        ({"price": "ask Ann"}, r"price is ask Ann, which is not a number"),
        ({"price": -50.0}, r"price is -50.00"),
        (
            {"payment": "Barter"},
            r"payment is Barter, which was never seen before; card is most common",
        ),
        ({"placed": "2026-05-06 02:10"}, r"placed is between 02:00 and 03:00"),
        ({"placed": "1926-05-06 18:10"}, r"placed is 1926-05-06 18:10; 2026-03-0\d"),
        ({"placed": "soon"}, r"placed is soon, which is not a date"),
        ({"carrier": "freight"}, r"(carrier is freight|department is garden), as in none of"),
    ],
    ids=str,
)
def test_a_planted_fault_is_flagged_for_the_right_reason(model, change, text):
    row = pl.DataFrame([ORDINARY | change])
    reason = model.explain(row)[0][0]
    assert model.predict(row) == -1
    assert next(iter(change)) in reason.columns
    assert pl.Series([reason.text]).str.contains(f"^{text}").item(), reason.text


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"customer_age": None},
        {"payment": " CARD "},
        {"gift": "no"},
        {"price": "$50.00"},
        {"order": None},
    ],
    ids=str,
)
def test_what_is_not_odd(model, change):
    assert model.outlier_score(pl.DataFrame([ORDINARY | change])) < 0.5


def test_the_planted_rows_lead(model, table):
    oddest = table[np.argsort(-model.outlier_scores_)[:16]]
    assert (oddest["customer_age"] == 199).sum() == (oddest["payment"] == "voucher").sum() == 2
    assert (oddest["total"] > 9 * oddest["price"] * oddest["quantity"]).sum() == 2


def test_every_kind_of_table_scores_alike(model, table):
    typed = table.with_columns(pl.col("placed").str.to_datetime())
    frames = [
        typed,
        typed.lazy(),
        typed.to_arrow(),
        typed.to_pandas(),
        typed.to_pandas().convert_dtypes().astype({"carrier": "category"}),
        typed.to_pandas(use_pyarrow_extension_array=True),
        typed.to_pandas().astype(object),
        table.cast(pl.String),
    ]
    for frame in frames:
        assert_allclose(Detector().fit(frame).outlier_scores_, model.outlier_scores_)


def test_columns_are_matched_by_name(model, table):
    shuffled = table.select(extra=1, **{name.upper(): name for name in table.columns[:0:-1]})
    assert_allclose(model.outlier_score(shuffled), model.outlier_scores_)
    with pytest.raises(ValueError, match="no column named 'total'"):
        model.outlier_score(table.drop("total"))


def test_a_row_scores_alike_alone_and_in_its_table(model, table):
    alone = [model.outlier_score(table[row : row + 1])[0] for row in range(0, 3000, 150)]
    assert_allclose(alone, model.outlier_scores_[::150], rtol=1e-9)


n, rng = 300, np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "kind", "why"),
    [
        ("a", np.arange(1000, 1000 + n), "ignore", "a running number"),
        ("a", [f"K{i}" for i in range(n)], "ignore", "an identifier"),
        ("userId", rng.integers(10**9, size=n), "ignore", "an identifier"),
        ("store_id", rng.integers(9, size=n), "category", "named like a key"),
        ("a", rng.choice(["01234", "90210"], n), "category", "codes with leading zeros"),
        ("a", [f"it broke on day {i}" for i in range(n)], "ignore", "free text"),
        ("a", [None] * n, "ignore", "empty"),
        ("a", ["N/A"] * n, "ignore", "empty"),
        ("a", ["x"] * n, "category", "constant so far"),
        ("a", [7] * n, "number", "constant so far"),
        ("paid", rng.integers(10**6, size=n), "number", "numbers"),
        ("a", np.sort(rng.lognormal(10, 1, n).round()), "number", "numbers"),
        (
            "a",
            [*map(str, rng.random(n - 1)), "?!"],
            "number",
            "numbers, but for 1 of the cells examined",
        ),
        ("a", [f"{1 + i % 28} Mar 2026" for i in range(n)], "time", "dates or times"),
        ("a", [[1, 2]] * n, "ignore", "nested or binary values"),
    ],
)
def test_kinds(name, values, kind, why):
    column = Detector().fit(pl.DataFrame({name: values, "other": normal(n, 1)[:, 0]})).columns_[0]
    assert (column.kind, column.why) == (kind, why)


def test_the_user_can_overrule_a_kind(table):
    model = Detector(columns={"Customer_Age": "ignore", "quantity": "category"}).fit(table)
    kinds = {column.name: column.kind for column in model.columns_}
    assert (kinds["customer_age"], kinds["quantity"]) == ("ignore", "category")
    assert model.predict(pl.DataFrame([ORDINARY | {"customer_age": 400}])) == 1
    with pytest.raises(ValueError, match="no column named 'nope'"):
        Detector(columns={"nope": "ignore"}).fit(table)


def test_an_unseen_level_is_odd_only_where_levels_are_few():
    many = [f"shop {each}" for each in rng.zipf(1.3, 3000)]
    model = Detector().fit(pd.DataFrame({"shop": many, "size": rng.choice(["S", "M"], 3000)}))
    new = pd.DataFrame({"shop": ["shop 0", "shop 1"], "size": ["S", "XXL"]})
    assert model.predict(new).tolist() == [1, -1]


def test_a_time_is_checked_against_the_one_it_follows():
    sent = [datetime(2026, 1, 1) + timedelta(days=int(day)) for day in rng.integers(300, size=500)]
    days = np.r_[rng.integers(2, 7, 499), -30]
    arrived = [each + timedelta(days=int(gap)) for each, gap in zip(sent, days, strict=True)]
    table = pd.DataFrame({"sent": sent, "arrived": arrived})
    model = Detector().fit(table)
    assert model.outlier_scores_.argmax() == 499
    assert model.explain(table[499:])[0][0].text.startswith("arrived is -30 days after sent")


def test_rounding_does_not_break_a_relation():
    amount = rng.lognormal(3, 1.5, 2000).round(2)
    model = Detector().fit(pd.DataFrame({"amount": amount, "tax": (0.2 * amount).round()}))
    assert model.predict(pd.DataFrame({"amount": [2.4, 200], "tax": [0, 80]})).tolist() == [1, -1]


def test_putting_the_first_reason_right_lowers_the_score_most():
    X = normal(1000, 6)
    model, row = Detector().fit(X), np.array([0.5, -3.2, 0.2, 2.5, 0, -0.4])
    repaired = model.outlier_score(row * (1 - np.eye(6)))
    assert model.explain([row])[0][0].columns[0] == "x1"
    assert repaired.argsort()[:2].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame({"a": [None, None]}), "no column to score: 'a' is empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column is named 'a'"),
        (np.zeros((2, 20_001)), "20,001 columns; the limit is 20,000"),
    ],
)
def test_tables_that_cannot_be_scored(frame, message):
    with pytest.raises(ValueError, match=message):
        Detector().fit(frame)


rows = np.arange(1000)
BOOKKEEPING = {
    "order lines": [[f"ORD-{(start + row) // 4:05}" for row in rows] for start in (0, 1000)],
    "batches": [[f"B{start + row // 100}" for row in rows] for start in (0, 10)],
    "months": [["2024-01"] * 1000, ["2024-02"] * 1000],
    "month names": [["January"] * 1000, ["February"] * 1000],
    "dates as digits": [20240101 + rows % 28, 20240201 + rows % 28],
    "epoch seconds": [1.7e9 + 600 * rows, 1.71e9 + 600 * rows],
}


@pytest.mark.parametrize("case", BOOKKEEPING)
def test_next_months_bookkeeping_is_not_odd(case):
    old, new = (
        pl.DataFrame(normal(1000, 2)).with_columns(z=pl.Series(z)) for z in BOOKKEEPING[case]
    )
    assert (Detector().fit(old).predict(new) == -1).mean() <= 0.005


@pytest.mark.parametrize("share", [0.02, 0.1])
def test_a_labelled_group_is_judged_against_itself(share):
    own = np.random.default_rng(1)
    kind = own.choice(["flat", "house", "land"], 1000, p=[0.6 - share, 0.4, share])
    beds = np.where(kind == "land", np.nan, own.integers(1, 5, 1000))
    area = np.where(
        kind == "land", own.lognormal(8, 0.5, 1000), 30 * beds + own.normal(20, 5, 1000)
    )
    model = Detector().fit(pd.DataFrame({"kind": kind, "beds": beds, "area": area.round()}))
    assert np.median(model.outlier_scores_[kind == "land"]) < 0.8
    new = pd.DataFrame(
        {"kind": ["land", "land", "flat"], "beds": [None, None, 2], "area": [3000, 300_000, 3000]}
    )
    assert model.predict(new).tolist() == [1, -1, -1]


def test_a_small_group_with_its_own_rule_breaks_no_relation():
    own = np.random.default_rng(1)
    status = own.choice([200, 304, 404, 500, 301], 5000, p=[0.85, 0.08, 0.05, 0.005, 0.015])
    size = np.where(status == 200, own.lognormal(8, 1, 5000), 0).astype(int)
    table = pd.DataFrame({"status": status, "bytes": size, "ms": own.lognormal(4, 0.8, 5000)})
    reasons = Detector().fit(table).explain(table[status == 500])
    assert not any("bytes is 0; about -" in each[0].text for each in reasons)


def test_a_date_of_birth_is_checked_against_the_age():
    born = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(28_000, size=500), "D")
    table = pd.DataFrame({"born": born, "age": (pd.Timestamp("2024-04-01") - born).days // 365})
    model = Detector().fit(table)
    wrong = pd.DataFrame({"born": ["1990-01-01", "1990-01-01", "2031-01-01"], "age": [34, 74, 20]})
    assert model.predict(wrong).tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        ([f"{n:.1f} kg" for n in rng.normal(70, 9, 300)] + ["7000 kg"], "a is 7000.0 kg; "),
        ([f"{n:.1f} kg" for n in rng.normal(70, 9, 300)] + ["70 lb"], "a is 70 lb, which is not"),
        (
            [f"{n // 60}:{n % 60:02}" for n in rng.integers(900, 1500, 300)] + ["95:00"],
            "a is 95 minutes; ",
        ),
        (
            [timedelta(minutes=int(n)) for n in rng.integers(10, 40, 300)] + [timedelta(hours=9)],
            "a is 9 hours; ",
        ),
    ],
)
def test_units_and_durations(cells, text):
    model = Detector().fit(table := pl.DataFrame({"a": cells}))
    assert np.flatnonzero(model.outlier_scores_ > 1).tolist() == [300]
    assert model.explain(table[-1:])[0][0].text.startswith(text)
    assert model.explain(table[:0]) == []
