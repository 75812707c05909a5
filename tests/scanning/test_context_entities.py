"""Finding who and when, judging ledgers, and going on from a saved model."""

import json

import numpy as np
import pandas as pd
import pytest
from scanning.test_context import events, fleet, only, readings
from typer.testing import CliRunner

import outvote
from outvote.cli.main import app
from outvote.io import streams, tables


def payments(vendors, each, seed=0):
    """Vendors' levels span a thousandfold, and their amounts lie within about 15% of those."""
    rng, vendor = np.random.default_rng(seed), np.repeat(np.arange(vendors), each)
    level = rng.permutation(np.geomspace(10, 10_000, vendors))[vendor]
    when = pd.Timestamp("2026-01-01") + pd.to_timedelta(
        rng.integers(0, 180 * 86400, len(vendor)), "s"
    )
    amount = (level * rng.lognormal(0, 0.15, len(vendor))).round(2)
    return pd.DataFrame(
        {"when": when, "who": [f"v{v * 7919 % 100_003}" for v in vendor], "amount": amount}
    ).sample(frac=1, random_state=0, ignore_index=True)


def test_a_table_without_such_structure_scores_as_it_did():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.lognormal(size=3000), "b": rng.standard_t(3, 3000)})
    table = table.assign(
        shop=rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 3000), n=rng.poisson(3, 3000)
    )
    even = pd.date_range("2026-01-01", periods=3000, freq="h")
    for own in (table, table.assign(when=even), table.assign(when=rng.choice(even, 3000))):
        scan = outvote.scan(own)
        assert np.array_equal(scan.scores, scan.model.outlier_scores_) and not scan.notes


@pytest.mark.parametrize("entity", ["names", "numbers", "pairs"])
def test_the_entity_and_the_sequence_are_found_and_named(entity):
    table = fleet(12, 20)
    number = table.pop("host").str[4:].astype(int)
    keys = {"names": {"x": "n" + number.astype(str)}, "numbers": {"x": number}}
    table = table.assign(
        **keys.get(entity, {"x": number % 3, "y": np.array(list("abcd"))[number // 3]})
    )
    table["hour"], table["mood"] = (
        table.when.dt.hour,
        np.random.default_rng(0).choice(list("pq"), len(table)),
    )
    who = "x / y" if entity == "pairs" else "x"
    assert outvote.scan(table).notes == [
        f"load was judged in the order of when, for each {who} (12 in all)"
    ]


def test_the_order_of_the_rows_changes_no_event():
    table = fleet(4, 30)
    table = pd.concat([table, table[:1440:2].assign(load=table.load + 0.1)], ignore_index=True)
    table.loc[2000:2159, "load"] *= 1.5
    table.loc[100, "load"] *= 2
    order = np.random.default_rng(0).permutation(len(table))
    first, second = events(outvote.scan(table)), events(outvote.scan(table.iloc[order]))
    assert len(first) == 2 and {f.text: set(f.rows) for f in first} == {
        f.text: set(order[f.rows]) for f in second
    }


@pytest.mark.parametrize(("vendors", "each"), [(2000, 2), (600, 5), (100, 50), (25, 1000)])
def test_an_amount_is_judged_by_its_own_vendor(vendors, each):
    table = payments(vendors, each)
    assert not events(outvote.scan(table))
    row = table.amount.sub(1000).abs().idxmin()
    table.loc[row, "amount"] *= 6  # which is ordinary for others
    scan = outvote.scan(table)
    assert np.flatnonzero(scan.flags).tolist() == [row]
    assert float(scan.cells["expected"][0]) == pytest.approx(1000, rel=0.35)


@pytest.mark.parametrize("rows", [3, 10])
def test_a_habitually_large_customer_is_ordinary(rows):
    rng, table = np.random.default_rng(0), payments(400, 20)
    level = table.groupby("who").amount.transform("median") ** 0.2
    table["amount"] = (level * rng.normal(10, 1, 8000)).round(2)
    large = table[:rows].assign(who="v5", amount=rng.normal(900, 90, rows).round(2))
    scan = outvote.scan(pd.concat([table, large]))
    assert not scan.flagged and scan.scores[-rows:].max() < 0.5


@pytest.mark.parametrize(("vendors", "each"), [(300, 6), (100, 100)])
def test_one_payment_split_into_five(vendors, each):
    table = payments(vendors, each)
    split = table.iloc[[7] * 5].assign(
        when=pd.Timestamp("2026-03-03 10:00") + pd.to_timedelta(range(5), "min")
    )
    split["amount"] += np.arange(1, 6) / 100
    finding = only(outvote.scan(pd.concat([table, split], ignore_index=True)), "burst")
    assert finding.rows.tolist() == [*range(len(table), len(table) + 5)]
    assert finding.id == f"burst:when:{table.who[7]}"


def test_a_vendor_that_always_bills_in_batches_has_no_burst():
    table = payments(100, 40)
    is_batched = table.who == "v0"
    table.loc[is_batched, "when"] = pd.to_datetime([f"2026-0{1 + i % 6}-01" for i in range(40)])
    assert not events(outvote.scan(table))


def test_missing_days_in_a_ledger():
    table = payments(100, 100).assign(when=lambda own: own.when.dt.normalize())
    finding = only(outvote.scan(table[table.when != "2026-03-03"]), "gap")
    assert "between 2026-03-02 and 2026-03-04" in finding.text


@pytest.mark.parametrize("rows", [1, 24, 500])
def test_a_saved_model_goes_on_with_the_next_file(tmp_path, rows):
    table = fleet(3, 90)
    is_past = table.when < "2026-03-06"
    outvote.scan(table[is_past], save=tmp_path / "m")
    later = table[~is_past].groupby("host").head(rows).reset_index(drop=True)
    assert not outvote.score(tmp_path / "m", later).findings
    later.loc[rows, "load"] *= 0.7
    scan = outvote.score(tmp_path / "m", later)
    assert (
        np.flatnonzero(scan.flags).tolist() == [rows] and only(scan, "dip").id == "dip:load:web-1"
    )


def test_an_event_may_begin_in_the_saved_past():
    table = readings(67)
    table.loc[1436:1463, "load"] = table.load[1436]
    finding = only(outvote.score(outvote.scan(table[:1440]).model, table[1440:]), "stuck")
    assert len(finding.rows) == 24 and "for 28 rows" in finding.text


def test_being_later_is_not_odd():
    table = readings(500).assign(month=lambda own: own.when.dt.month)
    model = outvote.scan(table[: 24 * 50]).model
    for day in (50, 120, 240):
        later = table[24 * day : 24 * (day + 7)]
        scan = outvote.score(model, later)
        assert not scan.flagged and not events(scan)
    assert (model.outlier_score(later) > 1).any()  # the model alone knows no trend


def test_a_new_entity_is_judged_by_the_others():
    table = fleet(30, 21)
    model, later = (
        outvote.scan(table[table.when < "2026-01-25"]).model,
        table[table.when >= "2026-01-25"],
    )
    for level, is_odd in ((60, False), (60_000, True)):
        new = readings(1, 9, level, start="2026-01-25").assign(host="web-30")
        flags = outvote.score(model, pd.concat([later, new])).flags
        assert flags[-24:].mean() == is_odd and not flags[:-24].any()


def test_a_vendors_level_is_remembered():
    table = payments(200, 20)
    later = table.sort_values("amount").iloc[[500, 1500]].assign(when=pd.Timestamp("2026-07-01"))
    later["amount"] *= [1, 5]
    assert outvote.score(outvote.scan(table).model, later).flags.tolist() == [False, True]


def test_an_input_in_parts_has_the_events_of_a_whole_one(tmp_path, monkeypatch):
    table = fleet(12, 30).sample(frac=1, random_state=0, ignore_index=True)
    table.loc[(table.host == "web-3") & (table.when > "2026-01-25"), "load"] *= 1.5
    table.to_csv(tmp_path / "in.csv", index=False)
    whole = only(outvote.scan(tmp_path / "in.csv"), "shift")
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 5000)
    monkeypatch.setattr(streams, "_BLOCK", 2**15)
    scan = outvote.scan(tmp_path / "in.csv")
    assert any("sample" in note for note in scan.notes)
    assert only(scan, "shift").text == whole.text and scan.flags[whole.rows].all()


def test_the_options(tmp_path):
    table = fleet(3, 20)
    table.loc[700, "load"] *= 0.7
    table.to_csv(path := tmp_path / "in.csv", index=False)

    def notes(*words):
        return json.loads(CliRunner().invoke(app, ["scan", str(path), "--json", *words]).stdout)[
            "notes"
        ]

    assert notes() == notes("--entity", "HOST", "--sequence", "when") != []
    assert notes("--entity", "none", "--sequence", "none") == []
    assert "level of each host" in notes("--entity", "host", "--sequence", "none")[0]
    for options, message in (
        ({"entity": "rack"}, "no column named 'rack'"),
        ({"sequence": "host"}, "'host' holds neither times nor numbers"),
        ({"entity": "when", "sequence": "when"}, "cannot be both"),
        ({"entity": 3}, "got 3"),
    ):
        with pytest.raises(ValueError, match=message):
            outvote.scan(table, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [1, 2, 5, 30, 200])
@pytest.mark.parametrize("flaw", ["none", "one time", "blanks", "huge", "constant", "singles"])
def test_awkward_tables_are_scored(tmp_path, rows, flaw):
    table = fleet(2, 10).groupby("host").head(rows).reset_index(drop=True)
    some = table.index % 3 == 1
    table = {
        "none": table,
        "one time": table.assign(when=table.when[0]),
        "blanks": table.assign(
            load=table.load.mask(some),
            when=table.when.mask(table.index % 7 == 3),
            host=table.host.mask(table.index % 11 == 5),
        ),
        "huge": table.assign(
            load=table.load.mask(table.index == 1, 1e300).mask(table.index == 3, -np.inf)
        ),
        "constant": table.assign(load=np.where(table.index > 0.7 * len(table), 2.0, 1.0)),
        "singles": table.assign(host=table.host.where(some, table.index.astype(str))),
    }[flaw]
    for options in ({}, {"entity": "host", "sequence": "when"}):
        scan = outvote.scan(table, save=tmp_path / "m", report=tmp_path / "r.html", **options)
        for own in (scan, outvote.score(tmp_path / "m", table.tail(3))):
            assert np.isfinite(own.scores).all()
            told = np.concatenate([[], *(each.rows for each in own.findings)])
            assert set(np.flatnonzero(own.flags)) == set(told)


@pytest.mark.parametrize(("column", "kinds"), [("area", []), ("amount", ["burst"])])
def test_rows_of_a_list_that_were_entered_together_are_a_burst_only_with_money(column, kinds):
    rng = np.random.default_rng(0)
    streets, days = rng.integers(60, size=600), rng.integers(2000, size=600)
    streets[:9], days[:9] = 7, 1000
    table = pd.DataFrame({"street": [f"street {each}" for each in streets]})
    table["sold"] = pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D")
    table[column] = rng.lognormal(3 + streets / 20, 0.3).round(2)
    assert [each.kind for each in outvote.scan(table).findings if 0 in each.rows] == kinds
