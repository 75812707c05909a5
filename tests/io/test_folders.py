from datetime import date, datetime

import polars as pl
import pytest
from helpers import read

TABLE = pl.DataFrame({"shop": ["east", "west"], "amount": [1.5, 2.5]})


@pytest.fixture(autouse=True)
def _within(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_reads_every_file_of_its_table_and_names_the_others(tmp_path):
    for name in ("year", "elsewhere"):
        (tmp_path / name).mkdir()
    for name in ("jan.csv", "feb.txt", "_mar.csv", "apr", ".may.csv", "../elsewhere/jun.csv"):
        TABLE.write_csv(f"year/{name}")
    (tmp_path / "year/linked").symlink_to("../elsewhere")
    (tmp_path / "year/loop").symlink_to(".")
    (tmp_path / "year/README.md").write_text("Sales by month")
    (tmp_path / "year/_about.json").write_text('{"rows": 10}')
    (tmp_path / "year/jul.csv").touch()
    (tmp_path / "year/~$open.xlsx").write_text("a lock")
    frame, notes = read("year")
    assert len(frame) == 10
    assert notes == [
        "passed over 4 hidden, empty or other files: README.md, _about.json, jul.csv, .may.csv"
    ]


@pytest.mark.parametrize(
    "pattern", ["lake", "lake/*", "lake/day=*", "lake/day=*/*", "lake/**/*.parquet", "l*e/*/part*"]
)
def test_a_spark_folder_by_any_name(tmp_path, pattern):
    for folder in ("day=a%3Db", "day=__HIVE_DEFAULT_PARTITION__", "_temporary/0/day=1"):
        TABLE.write_parquet(f"lake/{folder}/part-0.parquet", mkdir=True)
    for marker in ("_SUCCESS", "day=a%3Db/_committed_12", "day=a%3Db/.part-0.parquet.crc"):
        (tmp_path / "lake" / marker).write_text("{}")
    frame, notes = read(pattern)
    assert (frame["day"].to_list(), notes) == ([None, None, "a=b", "a=b"], [])


def test_a_glob_within_one_partition_keeps_its_column():
    TABLE.write_parquet("lake/year=2026/day=1/a.parquet", mkdir=True)
    assert read("lake/year=2026/day=1/*.parquet")[0].row(0) == ("east", 1.5, "2026", "1")


def test_a_delta_table_without_its_log_is_refused(tmp_path):
    TABLE.write_parquet("lake/a.parquet", mkdir=True)
    (tmp_path / "lake/_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta table"):
        read("lake")


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        ([1], [2.5], [1.0, 2.5]),
        ([None], [[1]], [None, [1]]),
        ([1.583], [" x"], ["1.5830", " x"]),
        ([True], [2], ["true", "2"]),
        ([1], [[2]], ["1", "[2]"]),
        ([date(2026, 1, 1)], [5], ["2026-01-01", "5"]),
        (pl.Series(["a"], dtype=pl.Categorical), ["b"], ["a", "b"]),
        ([date(2026, 1, 1)], [datetime(2026, 1, 1, 9)], [datetime(2026, 1, 1, h) for h in (0, 9)]),
    ],
)
def test_parts_whose_types_disagree_keep_their_values(first, second, together):
    pl.DataFrame({"a": first}).write_parquet("1.parquet")
    pl.DataFrame({"A": second}).write_parquet("2.parquet")
    assert read(".")[0]["a"].to_list() == together


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (TABLE.drop("shop"), "unlike the first file, it has no column named 'shop'"),
        (TABLE.with_columns(tax=1), "it has a column 'tax' that the first file lacks"),
    ],
)
def test_parts_whose_columns_disagree_are_named(other, message):
    TABLE.write_parquet("1.parquet")
    other.write_parquet("2.parquet")
    with pytest.raises(ValueError, match=f"2.parquet: {message}"):
        read("*.parquet")
