import csv
import errno
import os
import sys
import zipfile

import pandas as pd
import polars as pl
import pytest
from helpers import run_python

from outvote.core.atomic import replacing
from outvote.io.style import Style
from outvote.io.writers import check_outputs, write_table

FORMULAS = [
    "=1+1",
    "+A1",
    "-A1",
    "@SUM(1)",
    " =1",
    "\t=1",
    "-1+1",
    "-1+A1",
    "-2|x!A0",
    "+1*sum(2)",
    "{=1}",
]
HARMLESS = [
    "007",
    "-5",
    "-1,5",
    "+3e-2",
    "-$4.00",
    "-",
    "-1.5 °C",
    "-3 m/s",
    "-0:30",
    "+49 170 12",
    "a=b",
    " padded ",
]


def test_no_csv_cell_runs_as_a_formula_and_all_others_are_unchanged(tmp_path):
    write_table(tmp_path / "a.csv", [pl.DataFrame({"=bad": FORMULAS[:-1] + HARMLESS})], Style())
    cells = [row[0] for row in csv.reader((tmp_path / "a.csv").read_text().splitlines())]
    assert cells == ["'" + each for each in ["=bad", *FORMULAS[:-1]]] + HARMLESS


def test_excel_holds_no_formula_and_keeps_codes_as_text(tmp_path):
    table = pl.DataFrame(
        {"=text": FORMULAS[1:], "code": ["007", "1234567890123456789"] * 5, "amount": "1.50"}
    )
    write_table(tmp_path / "a.xlsx", [table], Style(untyped=set(table.columns)))
    assert b"<f" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    back = pd.read_excel(tmp_path / "a.xlsx", dtype=object, engine="openpyxl")
    assert back["code"].tolist() == table["code"].to_list()
    assert back["amount"][0] == 1.5


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.parquet", pl.read_parquet), ("a.csv.gz", pl.read_csv), ("a.jsonl", pl.read_ndjson)],
)
def test_parts_are_joined_in_order(tmp_path, name, read):
    table = pl.DataFrame({"a": range(10), "b": ["x", None] * 5})
    write_table(tmp_path / name, table.iter_slices(3), Style())
    assert read(tmp_path / name).equals(table)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.jsonl"])
@pytest.mark.parametrize(
    "fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")], ids=repr
)
def test_a_fault_midway_leaves_the_earlier_file_and_nothing_else(tmp_path, name, fault):
    def parts():
        yield pl.DataFrame({"a": [1]})
        raise fault

    (tmp_path / name).write_text("earlier")
    with pytest.raises(type(fault)):
        write_table(tmp_path / name, parts(), Style())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "earlier"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_disk_that_fills_is_an_oserror_and_leaves_nothing(tmp_path):
    code = """
        import pathlib, resource, numpy, polars
        from outvote.io.writers import FORMATS, Style, write_table
        table = polars.DataFrame(numpy.random.default_rng(0).random((4000, 2)))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        for name in FORMATS:
            for size in (500, 4000):
                try:
                    write_table(pathlib.Path("a" + name), table.iter_slices(size), Style())
                except OSError as error:
                    print("a" + name in str(error))
    """
    assert run_python(code, cwd=tmp_path).stdout.split() == ["True"] * 14
    assert not list(tmp_path.iterdir())


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(0o600)
    with replacing(tmp_path / "a") as file:
        file.write(b"new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_an_input_is_never_an_output_under_any_name(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "soft.csv").symlink_to("in.csv")
    os.link(tmp_path / "in.csv", tmp_path / "hard.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(ValueError, match="is an input"):
            check_outputs([tmp_path / name], [tmp_path / "in.csv"])
    with pytest.raises(ValueError, match="two outputs"):
        check_outputs([tmp_path / "a", tmp_path / "a"], [])
