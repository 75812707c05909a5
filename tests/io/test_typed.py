import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import normal, read, read_text
from numpy.testing import assert_array_equal
from pyarrow import feather, parquet

import outvote
from outvote.io import streams
from outvote.io.writers import FORMATS


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "s"])
def test_periods_are_read_as_pandas_names_them(tmp_path, frequency):
    periods = pd.period_range("1969-11-30", periods=60, freq=frequency)
    pd.DataFrame({"a": [*periods, None]}).to_parquet(tmp_path / "a.parquet")
    *cells, blank = read(tmp_path / "a.parquet")[0]["a"].str.replace("T", " ")
    assert (cells, blank) == ([str(each).partition("/")[0] for each in periods], None)


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather, None])
def test_offsets_and_extension_types_are_scanned_and_written(tmp_path, write):
    table = pd.DataFrame(normal(30, 1), columns=["x"]).assign(
        india=pd.date_range("2026-01-01", periods=30, freq="h", tz="+05:30"),
        canada=pd.date_range("2026-01-01", periods=30, freq="h", tz="-03:30"),
        month=pd.period_range("2010-01", periods=30, freq="M"),
        span=pd.interval_range(0, 30),
    )
    source = pa.Table.from_pandas(table).append_column("more", pa.array(["[1]"] * 30, pa.json_()))
    if write:
        write(source, source := tmp_path / "nameless")
    scan = outvote.scan(source)
    assert {each.name for each in scan.model.columns_ if each.kind == "time"} >= {"india", "month"}
    for ending in FORMATS:
        scan.write(tmp_path / f"out{ending}")
        first = read(tmp_path / f"out{ending}")[0].select("india", "canada", "more").row(0)
        assert first == ("2026-01-01T00:00:00+05:30", "2026-01-01T00:00:00-03:30", "[1]")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "UTC", "+05:30"])
def test_a_pandas_frame_keeps_its_zone_and_is_scored_by_its_clock(tmp_path, zone):
    times = pd.date_range("2026-01-01", periods=60, freq="7h")
    plain = pd.DataFrame({"x": normal(60, 1)[:, 0], "at": times})
    zoned = plain.assign(at=times.tz_localize(zone))
    scan = outvote.scan(zoned, output=tmp_path / "a.csv")
    assert_array_equal(scan.scores, outvote.scan(plain).scores)
    assert pd.to_datetime(pd.read_csv(tmp_path / "a.csv")["at"]).tolist() == zoned["at"].tolist()


def test_a_json_array_on_one_long_line(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_CHARACTERS", 100)
    monkeypatch.setattr(streams, "_BLOCK", 100)
    assert len(read_text(tmp_path, json.dumps([{"a": 1}] * 999), "a.json")[0]) == 999


def test_json_of_mixed_types_keeps_its_values(tmp_path):
    rows = [{"a": [1], "b": np.inf}, {"a": 2, "b": np.nan, "c": "x"}, {"a": True, "b": 1}]
    for text in (json.dumps(rows), "\n".join(map(json.dumps, rows))):
        frame, _ = read_text(tmp_path, text, "a.json")
        assert frame.rows() == [("[1]", np.inf, None), ("2", None, "x"), ("true", 1, None)]


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.arrows"])
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    write = {"a.parquet": "write_parquet", "a.feather": "write_ipc", "a.arrows": "write_ipc_stream"}
    getattr(pl.DataFrame(normal(500, 2)), write[name])(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: "):
        read_text(tmp_path, (tmp_path / name).read_bytes()[:3000], name)
