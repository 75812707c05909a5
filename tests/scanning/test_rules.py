"""Rules that an owner states, and those that a scan proposes."""

import json
import tomllib
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import rings
from hypothesis import given
from hypothesis import strategies as st
from shops import shop, with_cells

import outvote
from outvote.scanning.rules.conditions import Condition, quoted_name


def orders(rows, seed):
    days = [date(2026, 3, 1) + timedelta(row * 11 % 28) for row in range(rows)]
    return shop(rows, seed).with_columns(
        placed=pl.Series(days).dt.strftime("%d/%m/%Y"),
        gift=np.where(np.arange(rows) % 3, "no", "yes"),
    )


MARCH, APRIL = orders(800, 0), orders(300, 1)


@pytest.fixture(scope="module")
def scan():
    return outvote.scan(MARCH)


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (tmp_path / "rules.toml").write_text(text, "utf-8")
        return tmp_path / "rules.toml"

    return write


def breaches(scan):
    return {f.id.removeprefix("rule:"): f.rows.tolist() for f in scan.findings if f.kind == "rule"}


def stated(**conditions):
    return "".join(
        f'[[rules]]\nname = "{n}"\nholds = {json.dumps(c)}\n' for n, c in conditions.items()
    )


def test_conditions_read_cells_as_the_scan_does(scan, rules):
    text = APRIL.with_columns(
        total=pl.format("${}", "total"), note=pl.int_range(300).cast(pl.String)
    )
    found = outvote.score(
        scan.model,
        with_cells(text, total={0: "n/a"}),
        rules=rules(
            stated(
                small="Total <= 120",
                early="placed < DATE '2026-03-28'",
                gifts="NOT gift OR quantity / 2 > 0.6",
                words="gift = 'no' AND note >= 0 OR city IN ('london', 'glasgow')",
                notes="CASE WHEN note % 100 = 7 THEN \"order\" !~ '^O-' ELSE true END",
            )
        ),
    )
    is_gift = APRIL["gift"] == "yes"
    assert breaches(found) == {
        "small": [row for row in (APRIL["total"] > 120).arg_true() if row],
        "early": (APRIL["placed"] == "28/03/2026").arg_true().to_list(),
        "gifts": (is_gift & (APRIL["quantity"] == 1)).arg_true().to_list(),
        "words": (is_gift & APRIL["city"].str.starts_with("b")).arg_true().to_list(),
        "notes": [7, 107, 207],
    }
    assert not found.passed and found.flags[[7, 107, 207]].all()


COLUMNS = """
fails = false
[columns.order]
unique = true
[columns.city]
allowed = ["London", "birmingham", "glasgow", "brighton"]
required = true
[columns.region]
depends_on = "city"
[columns.quantity]
min = 1
max = 5
[columns.placed]
max = 2026-03-28
"""


@pytest.mark.parametrize("in_parts", [False, True])
def test_the_settings_of_columns(scan, rules, tmp_path, monkeypatch, in_parts):
    table = with_cells(
        APRIL,
        order={250: APRIL["order"][1]},
        city={2: "leeds", 3: "N/A"},
        region={4: "wales"},
        quantity={5: 0, 290: 6},
        placed={6: "29/03/2026"},
    )
    table.write_parquet(tmp_path / "in.parquet")
    for name in ("tables._MEMORY_CELLS", "tables._LEAST_SAMPLE", "files.PART_CELLS") * in_parts:
        monkeypatch.setattr(f"outvote.io.{name}", 200)
    found = outvote.score(scan.model, tmp_path / "in.parquet", rules=rules(COLUMNS))
    assert breaches(found) == {
        "order:unique": [250],
        "city:allowed": [2],
        "city:required": [3],
        "region:depends_on": [4],
        "quantity:min": [5],
        "quantity:max": [290],
        "placed:max": [6],
    }
    assert found.passed
    said = '1 row breaks the rule "quantity is at least 1": quantity is 0'
    assert [(f.severity, f.fails) for f in found.findings if f.text == said] == [("error", False)]


def test_declared_blanks_and_roles_stay_in_the_model_and_out_of_the_files(cli, rules):
    with_cells(MARCH, price=dict.fromkeys(range(0, 800, 4), -1)).write_csv("in.csv")
    path = rules('[columns.Price]\nblank = [-1]\nmin = 0\n[columns.quantity]\nrole = "category"\n')
    outputs = "--save", "m.outvote", "-o", "out.csv", "--fix", "fixed.csv", "--json"
    said = json.loads(cli("scan", "in.csv", "--rules", path, *outputs).out)
    assert not any("price" in each["columns"] for each in said["findings"])
    assert [c["kind"] for c in said["columns"] if c["name"] == "quantity"] == ["category"]
    assert [pl.read_csv(name)["price"][0] for name in ("out.csv", "fixed.csv")] == [-1, -1]
    assert not len(outvote.score("m.outvote", "in.csv").cells)
    late = outvote.score("m.outvote", APRIL, rules=rules('[columns.quantity]\nrole = "number"'))
    assert any("needs a new scan" in each for each in late.notes)


@pytest.mark.parametrize("setting", ["allow_new = true", 'allowed = ["leeds", "london", "glasgow", "brighton", "birmingham"]'])  # fmt: skip  # noqa: E501
@pytest.mark.parametrize("count", [2, 60])
def test_new_values_can_be_allowed_and_slips_still_show(scan, rules, setting, count):
    new = dict.fromkeys(range(count), "leeds")
    table = with_cells(APRIL, city=new | {99: "lodnon"}, region=dict.fromkeys(new, "midlands"))
    assert outvote.score(scan.model, table).flags[:count].all()
    found = outvote.score(
        scan.model, table, rules=rules(f"fails = false\n[columns.city]\n{setting}")
    )
    assert found.passed and np.flatnonzero(found.flags).tolist() == [99]


def test_one_kind_is_silenced_for_one_column(scan, rules):
    table = with_cells(APRIL, city={1: "lodnon"}, region={2: "midlnds"}, price={3: -999})
    found = outvote.score(scan.model, table, rules=rules('[columns.city]\nsilence = ["spelling"]'))
    assert found.flags[1:4].tolist() == [False, True, True] and 1 not in found.fixes["row"]
    scaled = APRIL.with_columns(pl.col("price", "total") * 100)
    path = rules('[columns.price]\nsilence = "scale"')
    failing = [f.id for f in outvote.score(scan.model, scaled, rules=path).findings if f.fails]
    assert failing == ["batch:scale:total"]


def test_no_mark_or_share_excuses_a_breach_and_the_gate_says_so(cli, rules, tmp_path):
    APRIL.write_csv("in.csv")
    marks = {"format": "outvote-marks", "version": 1, "input": "x", "columns": APRIL.columns}
    marks["findings"] = [{"id": "rule:few", "mark": "fine", "weight": 9, "count": 300}]
    (tmp_path / "marks.json").write_text(json.dumps(marks | {"rows": []}))
    options = "--feedback", "marks.json", "--contamination", "1%", "--flagged", "bad.csv", "--gate"
    assert cli("scan", "in.csv", "--rules", rules(stated(few="quantity < 5")), *options).error == 3
    assert (pl.read_csv("bad.csv")["quantity"] == 5).sum() == (APRIL["quantity"] == 5).sum()


def test_proposed_rules_hold_next_month_and_catch_faults(rules, tmp_path):
    name = 'a "b"\n# c'
    march, april = (each.rename({"price": name}) for each in (MARCH, APRIL))
    first = outvote.scan(with_cells(march, city={0: "lodnon"}), propose_rules=tmp_path / "new.toml")
    text = (tmp_path / "new.toml").read_text()
    columns = tomllib.loads(text)["columns"]
    assert columns["city"]["allowed"] == ["birmingham", "brighton", "glasgow", "london"]
    assert (columns["order"], columns["region"]["depends_on"]) == ({"unique": True}, "city")
    path = rules(text.replace("\nfails = false", ""))
    assert outvote.score(first.model, april, rules=path).passed
    found = outvote.score(first.model, with_cells(april, quantity={3: -2}), rules=path)
    assert [*breaches(found).values()] == [[3], [3]] and not found.passed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[columns.price]\n\nblank = [-1", "not valid TOML"),
        ("[columns.price]\nmin = 0\nmax 3", r"line 3"),
        ("[columns.price]\nblnk = [-1]", "column 'price': .* did you mean 'blank'"),
        ("[columns.prize]\nmin = 0", "no column named 'prize'"),
        ('[columns.price]\nmin = "0"', "column 'price': min: it must be a number"),
        ("[columns.price]\nmin = 2\nmax = 1", "min is above max"),
        ("[columns.price]\nmin = 2026-01-01", "'price': min is 2026-01-01, but it holds no dates"),
        ("[columns.city]\nmin = 1", "'city': min is 1, but it holds no numbers"),
        ('[columns.price]\nsilence = ["extrem"]', "did you mean 'extreme'"),
        ('[columns.price]\nrole = "money"', "there are number, category"),
        ('[rules]\nholds = "price > 0"', r"begin with \[\[rules\]\]"),
        ("[[rules]]\nfails = true", "rule 1: it needs a condition"),
        (stated(a="price > 0") * 2, "rule 'a': an earlier rule"),
        (stated(a="prize > 0"), "rule 'a': no column named 'prize'"),
        (stated(a="price + 1"), "rule 'a': it must be true or false"),
        (stated(a="price >"), "rule 'a': "),
        (stated(a="city > 3"), "rule 'a': "),
        (stated(a="price > avg(price)"), "rule 'a': .* no function avg"),
    ],
)
def test_a_mistake_names_its_place(scan, rules, text, cause):
    with pytest.raises(ValueError, match=f"^[^\n]*rules.toml: [^\n]*{cause}[^\n]*$"):
        outvote.score(scan.model, APRIL, rules=rules(text))


@pytest.mark.parametrize("text", [stated(a="x0 > 0"), "[columns.x0]\nblank = 0"])
def test_images_take_no_rules(rules, text):
    with pytest.raises(ValueError, match="rules are for tables"):
        outvote.scan(rings(20, odd=1), rules=rules(text))


@pytest.mark.parametrize(
    "text",
    [
        "a IN (SELECT a FROM read_csv('rows.csv'))",
        "a IN (SELECT a FROM t)",
        "a IN (FROM 't')",
        "a > 0) FROM t UNION SELECT (true",
        "a > lag(a) OVER ()",
        "a = ANY(a)",
        "a < now()",
        "a < current_date",
        "a > 0; DROP TABLE t",
        "a > 0 --'\n OR read_csv('rows.csv') --'",
        "a > 0 /*'*/ OR read_csv('rows.csv') /*'*/",
        "a = E'\\'' OR read_csv('rows.csv') = ''",
        "t.a > 0",
    ],
)
def test_a_condition_reaches_nothing_but_its_row(text):
    with pytest.raises(ValueError):
        Condition.parse(text, ["a"])


@given(st.text(min_size=1), st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_any_name_can_be_used_and_each_row_stands_alone(name, rows):
    first, second = (pl.Series(each) for each in zip(*rows, strict=True))
    condition = Condition.parse(f"{quoted_name(name)} IN (other_, 3)", [name, "other_"])
    assert condition.is_broken([first, second]).tolist() == [a not in (b, 3) for a, b in rows]
