"""Rows that repeat, and the list of wrong cells."""

import zipfile
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import outvote
from outvote.checks.duplicates.grouping import are_upheld
from outvote.checks.duplicates.records import Tokens
from outvote.checks.duplicates.sketches import min_hashes
from outvote.cli.demo import orders
from outvote.io import streams, tables


def payments(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "invoice": [f"INV-{each:07}" for each in range(rows)],
            "vendor": rng.choice([f"{chr(97 + each) * 4} ltd" for each in range(20)], rows),
            "day": np.datetime64("2026-01-01") + rng.integers(200, size=rows),
            "amount": rng.lognormal(6, 0.5, rows).round(2),
        }
    )


def duplicates(source):
    findings = outvote.scan(source).findings
    return {each.id: each for each in findings if each.kind == "duplicate"}


@pytest.mark.parametrize(
    ("rows", "copies"), [(100, 1), (2000, 1), (2000, 60), (500, 500), (40_000, 9)]
)
def test_exact_repeats_with_their_total(rows, copies):
    table = payments(rows)
    (finding,) = duplicates(pl.concat([table, table[:copies]])).values()
    assert finding.rows.tolist() == [*range(copies), *range(rows, rows + copies)]
    assert f"{table['amount'][:copies].sum():.2f} in all" in finding.text.replace(",", "")


def test_a_record_under_a_new_number_and_in_another_case():
    table = payments(3000)
    again = table[:5].with_columns(
        pl.col("invoice").str.replace("-0", "-9"), pl.col("vendor").str.to_uppercase() + " "
    )
    found = duplicates(pl.concat([table, again]))
    assert found["duplicate:invoice"].rows.tolist() == [*range(5), *range(3000, 3005)]


@pytest.mark.parametrize("as_number", [False, True])
def test_a_repeat_in_a_column_that_is_otherwise_unique(as_number):
    table = payments(3000).with_columns(**{"invoice": pl.int_range(3000)} if as_number else {})
    table[7, "invoice"] = table["invoice"][900]
    assert duplicates(table)["duplicate:invoice:value"].rows.tolist() == [7, 900]


@pytest.mark.parametrize("columns", [1, 3, 6, 8, 10])
def test_repeats_by_chance_are_no_finding(columns):
    assert not duplicates(np.random.default_rng(columns).integers(1, 6, (3000, columns)))


def test_columns_that_go_together_repeat_by_chance_too():
    rng = np.random.default_rng(0)
    item = rng.integers(300, size=4000)
    table = {
        "item": item,
        "price": item * 1.37,
        "weight": item**0.5,
        "day": rng.integers(365, size=4000),
    }
    assert not duplicates(pl.DataFrame(table))


def test_random_codes_collide_by_chance():
    codes = np.random.default_rng(0).integers(10**6, size=6000)
    assert not duplicates(
        payments(6000).with_columns(invoice=pl.Series([f"A{c:06}" for c in codes]))
    )


def test_repeats_are_found_across_the_parts_of_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 8000)
    monkeypatch.setattr(streams, "_BLOCK", 2**15)
    table = payments(9000)
    pl.concat([table, table[[5, 4000]]]).write_csv(tmp_path / "big.csv")
    scan = outvote.scan(tmp_path / "big.csv", output=tmp_path / "out.csv")
    told = pl.read_csv(tmp_path / "out.csv").with_row_index().drop_nulls("duplicate_group")
    assert told["index"].to_list() == [5, 4000, 9000, 9001]
    assert told["duplicate_group"].to_list() == [1, 2, 1, 2]
    assert told["reason"][0] == "it is the same as row 9001"
    assert scan.flags[told["index"]].all()


def test_the_command_writes_the_wrong_cells_and_marks_them_in_a_workbook(cli):
    (table := orders(1500, "2026-03", 0)).write_csv("march.csv")
    assert cli("scan", "march.csv", "--cells", "cells.csv", "-o", "out.xlsx").error is None
    cells = pl.read_csv("cells.csv").filter(column="customer_age")
    assert table["customer_age"][cells["row"] - 1].to_list() == [199, 199]
    with zipfile.ZipFile("out.xlsx") as book:
        notes = book.read("xl/comments1.xml").decode()
    assert all(f'ref="K{row + 1}"' in notes for row in cells["row"])
    assert (
        outvote.scan("out.xlsx").source.sample(0, None).cells.data["customer_age"].cast(float).max()
        == 199
    )


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    syllables = np.array([first + second for first in "bcdfglmnprstw" for second in "aeiou"])

    def names(distinct):
        return rng.choice([*map("".join, rng.choice(syllables, (distinct, 4)))], count)

    return pl.DataFrame(
        {
            "number": [f"P{each:07}" for each in rng.choice(10**7, count, replace=False)],
            "given": names(400),
            "family": names(2000),
            "street": [f"{rng.integers(1, 200)} {each} road" for each in names(900)],
            "born": (np.datetime64("1950-01-01") + rng.integers(20_000, size=count)).astype(str),
            "town": names(30),
        }
    )


def entered_again(table):
    """Its first four rows under new numbers: mistyped, abbreviated, with a blank, and swapped."""
    again = table[:4].with_columns(pl.col("number").str.replace("P", "P9"))
    again[0, "family"] = table[0, "family"][:-1]
    again[1, "street"] = table[1, "street"].replace("road", "rd.")
    again[2, "born"] = None
    again[3, "given"], again[3, "family"] = table[3, "family"], table[3, "given"]
    return pl.concat([table, again])


@pytest.mark.parametrize("in_parts", [False, True])
def test_records_entered_again_with_differences(in_parts, tmp_path, monkeypatch):
    if in_parts:
        monkeypatch.setattr(tables, "_MEMORY_CELLS", 8000)
        monkeypatch.setattr(streams, "_BLOCK", 2**15)
    entered_again(people(3000)).write_csv(tmp_path / "people.csv")
    scan = outvote.scan(tmp_path / "people.csv", output=tmp_path / "out.csv")
    assert scan.duplicates.columns == ["row", "group", "probability"]
    assert scan.duplicates["row"].to_list() == [0, 1, 2, 3, 3000, 3001, 3002, 3003]
    assert scan.duplicates["group"].to_list() == [1, 2, 3, 4] * 2
    reason = pl.read_csv(tmp_path / "out.csv")["reason"][3001]
    assert reason.startswith("it is probably the same as row 2, but differs in number and street")
    scan.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count('<th scope="col">Row 300') == 3


def test_score_finds_a_twin_within_the_batch():
    scan = outvote.score(outvote.scan(people(1000)).model, entered_again(people(200, 1)))
    assert scan.duplicates["row"].to_list() == [0, 1, 2, 3, 200, 201, 202, 203]


def test_twins_and_one_shops_inspections_are_no_duplicates():
    table, rng = people(2000), np.random.default_rng(0)
    twins = table[:25].with_columns(people(25, 1)["number"], table["given"][-25:])
    assert outvote.scan(pl.concat([table, twins])).duplicates.is_empty()
    visits = table[rng.integers(400, size=2000)].with_columns(
        table["number"], day=table["born"], score=rng.integers(70, 100, 2000)
    )
    assert outvote.scan(visits).duplicates.is_empty()


def test_an_invoice_that_is_paid_again_on_another_day():
    table = payments(2000).with_columns(
        paid=pl.col("day") + pl.duration(days=pl.int_range(2000) % 31)
    )
    again = table[:3].with_columns(pl.col("paid") + pl.duration(days=40))
    scan = outvote.scan(pl.concat([table, again]))
    assert scan.duplicates["row"].to_list() == [0, 1, 2, 2000, 2001, 2002]


def test_a_load_that_was_tried_three_times_in_any_order():
    table = payments(1000)
    load = pl.concat([table[:300], table[:600], table]).sample(fraction=1, shuffle=True, seed=0)
    assert outvote.scan(load).duplicates["group"].n_unique() == 600


@pytest.mark.parametrize("reused", [3, 400])
def test_a_given_identifier_is_checked_at_any_share(reused):
    table = payments(1000)
    table[[*range(reused)], "invoice"] = table["invoice"][500 : 500 + reused]
    (finding,) = outvote.scan(table, ids=["invoice"]).findings
    assert (finding.id, len(finding.rows)) == ("duplicate:invoice:value", 2 * reused)


def test_a_number_stays_an_identifier_when_a_few_rows_repeat():
    numbers = np.random.default_rng(0).choice(800_000, 4000, replace=False)
    table = payments(4000).drop("invoice").with_columns(ref=numbers)
    assert outvote.scan(pl.concat([table, table[:6]])).model.columns_[-1].role == "key"


def test_one_doubtful_pair_does_not_join_two_groups():
    cliques = [pair for start in (0, 10) for pair in combinations(range(start, start + 10), 2)]
    ones, others = np.array([*cliques, (9, 10), (30, 31), (31, 32)]).T
    upheld = are_upheld(ones, others, np.r_[np.full(90, 0.95), 0.8, 0.6, 0.6])
    assert np.flatnonzero(~upheld).tolist() == [90]


def test_sketches_estimate_the_weighted_jaccard_index():
    rng = np.random.default_rng(0)
    weights, hashes = (
        np.tile(np.float32([3, 1, 3, 4]), 500),
        rng.integers(2**64, size=2000, dtype=np.uint64),
    )
    hashes[2::4] = hashes[::4]
    found = min_hashes(Tokens(np.arange(0, 2001, 2), hashes), weights)
    assert (found[::2] == found[1::2]).mean() == pytest.approx(3 / 8, abs=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_a_twin_is_found_among_thousands_of_rows_that_are_alike(seed):
    table = people(12_000)
    visits = table[np.arange(12_000) % 2000].with_columns(table["number", "born"])
    again = visits[:1].with_columns(pl.col("street").str.head(-1))
    rows = np.random.default_rng(seed).permutation(12_001)
    found = outvote.scan(pl.concat([visits, again])[rows]).duplicates
    assert sorted(rows[found["row"]]) == [0, 12_000]
