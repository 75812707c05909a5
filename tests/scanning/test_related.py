"""Whole databases: foreign keys, orphans, and totals of lines."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import UUID

import duckdb
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import outvote
from outvote.checks.tables.check import survey
from outvote.checks.tables.links import Link
from outvote.checks.tables.names import Naming, naming
from outvote.checks.tables.relation import BLANK, Relation, key_codes
from outvote.io import databases, tables
from outvote.io.catalogs import open_catalog
from outvote.io.settings import ReadOptions
from outvote.wording.tables import total_text

ORPHANS, WRONG = [5, 50, 250], [7, 70, 170]


def shop(seed=0):
    """Every key runs from 1, so that any small whole number could pass for one."""
    rng = np.random.default_rng(seed)
    owners = np.arange(1, 301).repeat(rng.integers(1, 6, 300))
    count = len(owners)
    lines = {
        "order_id": owners,
        "item": rng.integers(1, 61, count),
        "price": rng.lognormal(2.5, 0.6, count).round(2),
        "quantity": rng.geometric(0.1, count),
        "discount": rng.choice([0, 0.05, 0.1], count),
    }
    orders = {
        "id": np.arange(1, 301),
        "buyer": rng.integers(1, 81, 300),
        "freight": rng.uniform(2, 20, 300).round(2),
        "total": by_order(lines, lines["price"] * lines["quantity"]).round(2),
    }
    return {
        "customers": {"id": np.arange(1, 81), "age": rng.normal(45, 15, 80).astype(int)},
        "products": {"id": np.arange(1, 61), "cost": rng.uniform(1, 30, 60).round(2)},
        "orders": orders,
        "lines": lines,
    }


def by_order(lines, values):
    frame = pl.DataFrame({"order": lines["order_id"], "value": values})
    return frame.group_by("order").sum().sort("order")["value"].to_numpy(writable=True)


def spoilt():
    data = shop()
    data["orders"]["buyer"][ORPHANS] = [81, 500, 9999]
    data["orders"]["total"][WRONG] += [0.05, 10, -3]
    return {name: pl.DataFrame(columns) for name, columns in data.items()}


def surveyed(data, *declared):
    relations = {
        name: Relation(
            name,
            pl.DataFrame(columns).iter_slices(200),
            [key for link in declared for own, key in (link[:2], link[2:4]) if own == name],
        )
        for name, columns in data.items()
    }
    return survey(relations, declared)


def pairs(found):
    return {(f"{e.table}.{e.columns[0]}", f"{e.parent}.{e.keys[0]}") for e in found.links}


def faults(found, table):
    return {each.fault.kind: each.found.rows.tolist() for each in found.faults[table]}


def rows_of(scan, kind):
    return [row for each in scan.findings if each.kind == kind for row in each.rows.tolist()]


def write_sqlite(path, frames, *statements):
    with closing(sqlite3.connect(path)) as database, database:
        for name, frame in frames.items():
            frame.to_pandas().to_sql(name, database, index=False)
        for each in statements:
            database.execute(each)


@pytest.fixture(scope="module")
def scans():
    return outvote.scan_all(spoilt())


@pytest.mark.parametrize("seed", range(4))
def test_keys_are_told_from_quantities_and_a_sound_shop_has_no_fault(seed):
    found = surveyed(shop(seed))
    assert pairs(found) == {
        ("orders.buyer", "customers.id"),
        ("lines.order_id", "orders.id"),
        ("lines.item", "products.id"),
    }
    assert not any(found.faults.values())


def test_orphans_and_wrong_totals_are_flagged_and_explained(scans):
    orders, right = scans["orders"], shop()["orders"]["total"]
    assert (rows_of(orders, "orphan"), rows_of(orders, "total")) == (ORPHANS, WRONG)
    assert orders.flags[ORPHANS + WRONG].all()
    assert {(each.kind, each.severity) for _, each in scans.findings[:2]} == {
        ("orphan", "error"),
        ("total", "error"),
    }
    cells = {row["row"]: row for row in scans.cells.filter(table="orders").to_dicts()}
    assert cells[50]["reason"] == "buyer is 500, which is missing from customers.id"
    assert [cells[row]["expected"] for row in WRONG] == [f"{right[row]:.2f}" for row in WRONG]
    assert "but the sum of price * quantity in lines is" in cells[7]["reason"]


FORMULAS = {
    "the number of its rows in lines": lambda d, o, s: s(np.ones(len(d["price"]))),
    "the sum of quantity in lines": lambda d, o, s: s(d["quantity"]),
    "the sum of price * quantity * (1 - discount) in lines": lambda d, o, s: s(
        (d["price"] * d["quantity"] * (1 - d["discount"])).round(2)
    ),
    "the sum of price * quantity in lines plus freight": lambda d, o, s: (
        s(d["price"] * d["quantity"]) + o["freight"]
    ),
    "the sum of price * quantity in lines times 1.19": lambda d, o, s: (
        s(d["price"] * d["quantity"]) * 1.19
    ),
    "the sum of quantity * products.cost in lines": lambda d, o, s: s(
        d["quantity"] * shop()["products"]["cost"][d["item"] - 1]
    ),
}


@pytest.mark.parametrize("text", FORMULAS)
def test_the_formula_of_a_total_is_found(text):
    data = shop()
    lines, orders = data["lines"], data["orders"]
    orders["total"] = FORMULAS[text](lines, orders, lambda each: by_order(lines, each)).round(2)
    orders["total"][WRONG] += 1
    found = surveyed(data)
    assert [*map(total_text, found.totals)] == [f"orders.total is {text}"]
    assert faults(found, "orders") == {"total": WRONG}


def test_a_total_that_only_tends_to_follow_its_lines_is_no_rule():
    data = shop()
    noise = np.random.default_rng(1).normal(1, 0.005, 300)
    data["orders"]["total"] = (data["orders"]["total"] * noise).round(2)
    assert surveyed(data).totals == []


def test_an_order_that_lost_its_lines_is_found_but_not_if_many_have_none():
    data = shop()
    lines = pl.DataFrame(data["lines"])
    lost = surveyed(data | {"lines": lines.filter(pl.col("order_id") != 9)})
    recent = surveyed(data | {"lines": lines.filter(pl.col("order_id") > 100)})
    assert (faults(lost, "orders"), faults(recent, "orders")) == ({"total": [8]}, {})


def test_text_as_people_type_it_gives_the_same_faults():
    data = spoilt()
    comma = pl.col(pl.Float64).round(2).cast(pl.String).str.replace(".", ",", literal=True)
    data["orders"] = data["orders"].with_columns(comma + " €", pl.col("buyer") * 1.0)
    data["lines"] = data["lines"].with_columns(comma, pl.col("order_id").cast(str).str.zfill(5))
    assert faults(surveyed(data), "orders") == {"orphan": ORPHANS, "total": WRONG}


def test_what_only_looks_like_a_link_is_none():
    rng, data = np.random.default_rng(0), shop()
    data["customers"]["orders"] = rng.poisson(4, 80)  # a count, named like the table
    names = [f"n{each}" for each in range(100)]
    data["march"] = {"name": names[:95], "x": rng.normal(size=95)}
    data["april"] = {"name": names[5:], "x": rng.normal(size=95)}
    data["cards"] = {"customer_id": np.arange(1, 77), "points": rng.normal(size=76)}
    found = surveyed(data)
    assert pairs(found) - pairs(surveyed(shop())) == {("cards.customer_id", "customers.id")}
    assert not any(found.faults.values())


def test_a_key_by_name_may_stop_short_or_point_to_its_own_table():
    rng = np.random.default_rng(0)
    staff = {"id": np.arange(1, 401), "ReportsTo": np.r_[999, rng.integers(1, 9, 399)]}
    calls = {"agent_id": np.r_[rng.integers(1, 360, 3000), 777]}
    calls["shop_id"] = rng.integers(1, 421, 3001)  # of a table that is not here
    found = surveyed({"staff": staff, "calls": calls})
    assert pairs(found) == {("staff.ReportsTo", "staff.id"), ("calls.agent_id", "staff.id")}
    assert (faults(found, "staff"), faults(found, "calls")) == ({"orphan": [0]}, {"orphan": [3000]})


def test_a_common_zero_points_nowhere_on_purpose_unless_the_key_is_declared():
    data = shop()
    data["orders"]["buyer"][:40] = 0
    link = Link("orders", ("buyer",), "customers", ("id",), True)
    assert faults(surveyed(data), "orders") == {}
    assert faults(surveyed(data, link), "orders") == {"orphan": [*range(40)]}


def test_a_partial_list_is_one_finding_that_flags_no_row():
    data = shop()
    data["products"] = {"product_id": np.arange(1, 41)}
    data["lines"]["product_id"] = data["lines"].pop("item")
    ((fault, found),) = surveyed(data).faults["lines"]
    assert fault.blames == "column"
    assert found.rows.tolist() == np.flatnonzero(data["lines"]["product_id"] > 40).tolist()


@pytest.mark.parametrize(
    ("column", "table", "key", "expected"),
    [
        ("CustomerID", "Customers", "ID", Naming.KEY),
        ("billing_address_id", "addresses", "id", Naming.KEY),
        ("categoryid", "tbl_categories", "nr", Naming.KEY),
        ("MediaTypeId", "media_types", "id", Naming.KEY),
        ("o_custkey", "customer", "c_custkey", Naming.KEY),
        ("invoice", "sales.invoices", "number", Naming.TABLE),
        ("sku", "products", "SKU", Naming.SAME),
        ("id", "products", "id", Naming.NONE),
        ("order_count", "orders", "id", Naming.NONE),
    ],
)
def test_names(column, table, key, expected):
    assert naming(column, table, key) == expected


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.none(), min_size=1))
def test_codes_are_equal_just_where_keys_are(values):
    column = pl.Series(values, dtype=pl.Int64)
    codes = key_codes([column]).tolist()
    assert codes == key_codes([" " + column.cast(pl.String)]).tolist()
    assert [each == BLANK for each in codes] == [each is None for each in values]
    assert len(set(codes)) == len(set(values))


def test_declared_keys_of_sqlite_hold_even_where_nothing_could_be_inferred(tmp_path):
    write_sqlite(
        tmp_path / "d.db",
        {},
        "create table Shelf (aisle, place, width, primary key (aisle, place))",
        "insert into shelf values (1, 1, 2.5), (1, 2, 3.5), (2, 1, 2.5)",
        "create table box (a, p, inside references BOX(n), n, foreign key (a, p) references shelf,"
        " foreign key (n) references gone(n))",
        "insert into box values (1, 2, null, 1), (2, 2, 1, 2), (9, null, 7, 3)",
        "create table empty (x)",
        "create view seen as select * from box",
    )
    scans = outvote.scan_all(tmp_path / "d.db")
    assert ([*scans], scans.skipped) == (["Shelf", "box"], {"empty": "it has no rows"})
    assert {(e.text, *e.rows) for e in scans["box"].findings if e.kind == "orphan"} == {
        ("a is 2 and p is 2, which is missing from Shelf.(aisle, place)", 1),
        ("inside is 7, which is missing from box.n", 2),
    }


def test_rows_that_are_written_meanwhile_are_no_orphans(tmp_path, monkeypatch):
    path, spool = tmp_path / "d.db", databases.spool_rows
    write_sqlite(path, dict.fromkeys("ab", pl.DataFrame({"n": [1]})), "pragma journal_mode = wal")

    def meanwhile(*arguments):
        write_sqlite(path, {}, "insert into a values (2)", "insert into b values (2)")
        return spool(*arguments)

    monkeypatch.setattr(databases, "spool_rows", meanwhile)
    catalog = open_catalog(path, ReadOptions())
    assert [pl.concat(e.parts())["n"].to_list() for e in catalog.tables.values()] == [[1], [1]]


DECLARING = [
    "create table ov_a (x int, y int, primary key (x, y))",
    "create table ov_b (p int, q int, foreign key (p, q) references ov_a (x, y))",
    "insert into ov_a values (1, 2)",
    "insert into ov_b values (1, 2)",
]


def test_duckdb_declares_its_keys(tmp_path):
    with duckdb.connect(tmp_path / "d.duckdb") as database:
        database.execute(";".join(DECLARING))
    catalog = open_catalog(tmp_path / "d.duckdb", ReadOptions())
    assert catalog.keys == [("ov_b", ("p", "q"), "ov_a", ("x", "y"))]


@pytest.mark.skipif("OUTVOTE_TEST_POSTGRES" not in os.environ, reason="needs .ci/postgres")
def test_postgresql_declares_its_keys_and_a_refused_table_costs_no_other():
    import psycopg

    url = os.environ["OUTVOTE_TEST_POSTGRES"]
    with psycopg.connect(url, autocommit=True) as server:
        server.execute("create database related")
        server.execute("create user clerk password 'of-the-clerk'")
    with psycopg.connect(url, dbname="related") as database:
        database.execute(";".join(["create table closed (n int)", *DECLARING]))
        database.execute("grant select on ov_a, ov_b to clerk")
    place = url.rpartition("@")[2].replace("/postgres", "/related")
    catalog = open_catalog(f"postgresql://clerk:of-the-clerk@{place}", ReadOptions())
    assert catalog.keys == [("ov_b", ("p", "q"), "ov_a", ("x", "y"))]
    assert catalog.unreadable == {"closed": "permission denied for table closed"}
    assert "of-the-clerk" not in catalog.name


def test_a_workbook_gives_its_visible_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx") as book:
        for name, frame in spoilt().items():
            frame.write_excel(book, name)
        book.add_worksheet("hidden").hide()
    catalog = open_catalog(tmp_path / "shop.xlsx", ReadOptions())
    read = {name: pl.concat(each.parts()) for name, each in catalog.tables.items()}
    assert [*read] == [*shop()]
    assert faults(surveyed(read), "orders") == {"orphan": ORPHANS, "total": WRONG}


def test_a_folder_that_is_read_in_parts_gives_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 1000)
    monkeypatch.setattr(tables, "_LEAST_SAMPLE", 200)
    data = spoilt()
    (tmp_path / "orders").mkdir()
    for index, part in enumerate(data.pop("orders").iter_slices(100)):
        part.write_csv(tmp_path / "orders" / f"{index}.csv")
    for name in ("customers", "lines"):
        data[name].write_parquet(tmp_path / f"{name}.parquet")
    orders = outvote.scan_all(tmp_path)["orders"]
    assert "uniform sample" in " ".join(orders.notes)
    assert (rows_of(orders, "orphan"), rows_of(orders, "total")) == (ORPHANS, WRONG)


def test_the_command_writes_one_report_in_which_names_stay_text(cli):
    data = spoilt()
    write_sqlite("shop.db", {"<b>customers": data["customers"], "orders": data["orders"]})
    Path("shop.db").chmod(0o600)
    out = cli("scan", "shop.db", "--all", "--report", "r.html", "--cells", "c.csv").out
    assert "buyer is missing from <b>customers.id in 3 rows" in out
    assert "Checked: orders.buyer points to <b>customers.id (inferred)" in out
    assert pl.read_csv("c.csv").filter(kind="orphan")["row"].to_list() == [6, 51, 251]
    assert "<b>customers" not in Path("r.html").read_text()
    assert Path("r.html").stat().st_mode & 0o077 == 0
    summary = json.loads(cli("scan", "shop.db", "--all", "--json").out)
    assert summary["links"][0]["parent"] == "<b>customers"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["shop.db", "-o", "out.csv"], "--output is for one table"),
        (["shop.db", "--table", "t"], "--table is for one table"),
        (["shop.db", "--report", "shop.db"], "is an input"),
        (["shop.db", "--decimal", "x"], "decimal must be"),
        (["shop.db"], "no table can be scanned (t: it has no rows)"),
        (["one.csv"], "one.csv: it is one table"),
    ],
)
def test_refusals(cli, words, cause):
    write_sqlite("shop.db", {}, "create table t (x)")
    Path("one.csv").write_text("a,b\n1,2\n")
    assert cause in cli("scan", "--all", *words).error


def test_marks_go_to_their_own_table(scans, tmp_path):
    orphans = next(each for each in scans["orders"].findings if each.kind == "orphan")
    finding = {"id": orphans.id, "mark": "fine", "weight": orphans.weight, "count": 3}
    marks = {"format": "outvote-marks", "version": 1, "rows": []}
    marks["columns"] = [*shop()["orders"]]
    path, data = tmp_path / "marks.json", spoilt()
    path.write_text(json.dumps(marks | {"input": "orders", "findings": [finding]}))
    again = outvote.scan_all({name: data[name] for name in ("customers", "orders")}, feedback=path)
    assert rows_of(again["orders"], "orphan") == []
    assert "marked fine: buyer is missing" in " ".join(again["orders"].notes)
    with pytest.raises(ValueError, match="is for 'orders', which is none of the tables"):
        outvote.scan_all({"customers": data["customers"]}, feedback=path)


def test_keys_that_no_model_reads_can_be_orphans_too(tmp_path):
    names = [np.random.default_rng(each).bytes(16) for each in range(41)]
    people = pl.DataFrame({"id": names[:40], "age": range(40)})
    visits = pl.DataFrame({"who": [*names[:40] * 3, names[40]], "floor": [1, 2, 3] * 40 + [1]})
    scans = outvote.scan_all({"people": people, "visits": visits}, report=tmp_path / "r.html")
    assert rows_of(scans["visits"], "orphan") == [120]
    assert str(UUID(bytes=names[40])) in scans.cells.filter(kind="orphan")["value"]
