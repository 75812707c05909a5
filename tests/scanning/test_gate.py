"""A saved model as a gate for whole batches."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import released

import outvote
from outvote.io import streams, tables

C = pl.col


def sales(rows, seed, month=1):
    rng = np.random.default_rng(seed)
    kind = rng.choice(["book", "toy", "lamp", "desk"], rows, p=[0.4, 0.3, 0.2, 0.1])
    quantity, price = 1 + rng.poisson(1.5, rows), rng.lognormal(3, 0.4, rows).round(2)
    days = rng.integers(28, size=rows)
    return pl.DataFrame(
        {
            "sold": np.datetime64(f"2026-{month:02}-01") + days,
            "month": np.full(rows, month),
            "jour": days + 1,
            "kind": kind,
            "paid_by": rng.choice(["card", "cash"], rows, p=[0.7, 0.3]),
            "quantity": quantity,
            "price": price,
            "total": (quantity * price).round(2),
            "tip": np.where(rng.random(rows) < 0.4, 0, rng.gamma(4, 1, rows)).round(2),
            "celsius": rng.normal(15, 4, rows).round(1),
        }
    )


@pytest.fixture(scope="module")
def model():
    return outvote.scan(sales(4000, 0)).model


BREAKAGES = {
    "blanks tip": lambda t: t.with_columns(tip=None),
    "blanks kind": lambda t: t.with_columns(
        kind=pl.when(pl.int_range(len(t)) % 2 == 0).then("kind")
    ),
    "words celsius": lambda t: t.with_columns(celsius=pl.lit("#REF!")),
    "constant tip": lambda t: t.with_columns(tip=0.0),
    "scale price": lambda t: t.with_columns(price=100 * C("price")),
    "shift celsius": lambda t: t.with_columns(celsius=32 + 1.8 * C("celsius")),
    "vanished kind": lambda t: t.with_columns(C("kind").replace("book", "toy")),
    "renamed paid_by": lambda t: t.with_columns(C("paid_by").replace("card", "credit")),
    "appeared kind": lambda t: t.with_columns(
        kind=pl.when(C("quantity") == 1).then(pl.lit("gift")).otherwise("kind")
    ),
    "swap price": lambda t: t.rename({"price": "celsius", "celsius": "price"}).with_columns(
        C("celsius") * 1
    ),
    "swap kind": lambda t: t.rename({"kind": "paid_by", "paid_by": "kind"}),
    "broken total": lambda t: t.with_columns(C("total").reverse()),
    "duplicate": lambda t: pl.concat([t, t]),
}


@pytest.mark.parametrize("rows", [50, 1000, 20_000])
@pytest.mark.parametrize("case", BREAKAGES)
def test_one_cause_is_one_finding_which_holds_the_rows_that_it_makes_odd(model, case, rows):
    kind, _, column = case.partition(" ")
    scan = outvote.score(model, BREAKAGES[case](sales(rows, 1, month=7)))
    (finding,) = [each for each in scan.findings if each.fails]
    assert (scan.passed, finding.kind, finding) == (False, kind, scan.findings[0])
    assert not column or column in finding.columns
    assert np.delete(scan.flags, finding.rows).sum() <= 0.04 * rows


@pytest.mark.parametrize(
    ("factor", "words"), [(1.609, "1.6 times larger"), (0.001, "1,000 times smaller")]
)
def test_a_changed_unit_names_its_factor_and_shows_both_sides(model, factor, words):
    finding = outvote.score(model, sales(3000, 2).with_columns(C("celsius") * factor)).findings[0]
    assert words in finding.text
    assert [sum(finding.shift.before), sum(finding.shift.after)] == pytest.approx([1, 1])
    assert finding.shift.after[-1 if factor > 1 else 0] > 0.5


def test_far_more_odd_rows_than_usual(model):
    batch, rows = sales(2000, 3), pl.int_range(2000)
    for place, name in enumerate(["celsius", "tip"]):
        batch = batch.with_columns(
            pl.when(rows % 25 == place).then(-500.0).otherwise(name).alias(name)
        )
    assert outvote.score(model, batch).findings[0].kind == "flood"


@pytest.mark.parametrize("rows", [50, 400, 30_000])
def test_healthy_batches_of_later_months_pass(model, rows):
    for seed in range(2, 4 if rows > 1000 else 12):
        scan = outvote.score(model, sales(rows, seed, month=seed))
        assert scan.passed, scan
        assert scan.flags.mean() <= 0.02


def test_a_trivial_shift_passes_however_many_rows_show_it(model):
    assert outvote.score(model, sales(60_000, 4).with_columns(C("celsius") + 0.4)).passed


def test_a_batch_may_stray_as_far_as_the_seasons_of_training_did():
    rng, day = np.random.default_rng(5), np.arange(730).repeat(8)
    temp = 10 - 12 * np.cos(day / 365 * 2 * np.pi) + rng.normal(0, 3, len(day))
    table = pl.DataFrame(
        {
            "at": np.datetime64("2024-01-01") + day,
            "temp": temp.round(1),
            "z": rng.normal(size=len(day)),
        }
    )
    model, july = outvote.Detector().fit(table[:2920]), table[4380:4620]
    assert outvote.score(model, july).passed
    assert not outvote.score(model, july.with_columns(C("temp") + 40)).passed


def test_the_command_exits_with_3_on_a_file_in_parts(model, cli, monkeypatch):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 20_000)
    monkeypatch.setattr(streams, "_BLOCK", 2**15)
    model.save("m")
    sales(6000, 6).write_csv("good.csv")
    sales(6000, 6).with_columns(C("price") * 100).write_csv("bad.csv")
    assert cli("score", "m", "good.csv", "--gate").error is None
    assert cli("score", "m", "bad.csv").error is None
    run = cli("score", "m", "bad.csv", "--gate", "--json")
    result = json.loads(run.out)
    assert (run.error, result["passed"], result["findings"][0]["id"]) == (
        3,
        False,
        "batch:scale:price",
    )
    assert result["findings"][0]["count"] == result["flagged"] == 6000


def test_a_file_in_parts_may_have_no_odd_row(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 2000)
    monkeypatch.setattr(streams, "_BLOCK", 2**13)
    table = pl.DataFrame(np.random.default_rng(0).uniform(size=(3000, 2)))
    table.write_csv(tmp_path / "even.csv")
    scan = outvote.score(outvote.Detector().fit(table), tmp_path / "even.csv")
    assert (scan.flagged, scan.findings, len(scan.scores)) == (0, [], 3000)


def test_a_chosen_method_is_gated_too():
    model = outvote.Detector(method=outvote.KNN()).fit(sales(1000, 0))
    assert outvote.score(model, sales(300, 1)).passed
    assert not outvote.score(model, sales(300, 1).with_columns(tip=None)).passed


def test_a_format_1_model_checks_what_it_can_and_says_what_it_cannot():
    from outvote.cli.demo import orders

    path, batch = (
        released(1) / "orders-polluted.outvote",
        orders(600, "2026-04", 3),
    )
    healthy = outvote.score(path, batch)
    assert healthy.passed
    assert any("not by its relations" in note for note in healthy.notes)
    for column, broken in {"price": C("price") * 100, "carrier": pl.lit(None, pl.String)}.items():
        assert (
            outvote.score(path, batch.with_columns(broken.alias(column))).findings[0].columns[0]
            == column
        )


def shipments(seed, rows=1500):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "parcel": [f"P{seed}-{each:05}" for each in rng.permutation(rows)],
            "invoice": [f"INV{seed}{each:03}" for each in rng.integers(300, size=rows)],
            "sent": rng.normal(50, 5, rows).round(1),
            "weighed": rng.normal(50, 5, rows).round(1),
        }
    )


@pytest.fixture(scope="module")
def of_shipments():
    return outvote.scan(shipments(1), contamination=0.02).model


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        ({}, []),
        ({"invoice": C("invoice").str.replace("INV", "#")}, ["appeared"]),
        ({"parcel": pl.when(C("sent") > 48).then("parcel")}, ["blanks"]),
        ({"parcel": pl.lit("P1-00001")}, ["duplicate", "constant"]),
        (
            {name: pl.when(C("invoice") < "INV2150").then(name) for name in ("sent", "weighed")},
            ["blanks"],
        ),
    ],
)
def test_new_keys_pass_but_lost_ones_do_not_and_blanks_are_no_swap(of_shipments, change, kinds):
    scan = outvote.score(of_shipments, shipments(2).with_columns(**change))
    assert [each.kind for each in scan.findings if each.fails] == kinds
