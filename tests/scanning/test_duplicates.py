"""Rows that repeat, and the list of wrong cells."""

import zipfile

import numpy as np
import polars as pl
import pytest

import outvote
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
    told = (
        pl.read_csv(tmp_path / "out.csv")
        .with_row_index()
        .filter(reason="it is the same as 1 other row")
    )
    assert told["index"].to_list() == [5, 4000, 9000, 9001]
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
