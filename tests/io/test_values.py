"""No value changes on its way from an input to an output."""

import json
from datetime import datetime

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import read, read_text

import outvote
from outvote.table.numbers import parse_numbers

LONG = 1234567890123456789
TOWNS = {
    "cp1250": "Łódź Kraków Gdańsk Wrocław Białystok",
    "iso8859-2": "Plzeň Brno Třebíč Děčín",
    "cp1251": "Москва Казань Самара Пермь",
    "cp1253": "Αθήνα Πάτρα Λάρισα",
    "cp1254": "İzmir Muğla Eskişehir Ankara",
    "shift_jis": "東京 大阪 名古屋 札幌",
    "euc-jp": "東京 大阪 名古屋 札幌",
    "big5": "臺北 高雄 臺中 新竹",
    "mac-roman": "Köln München Bonn Düsseldorf",
}


def towns(names):
    return "town,size\n" + "".join(f"{name},{row}\n" for row, name in enumerate(names.split() * 99))


@pytest.mark.parametrize(("encoding", "names"), TOWNS.items())
def test_a_regional_encoding_is_asked_for(tmp_path, encoding, names):
    with pytest.raises(ValueError, match=r"table\.csv: .*--encoding"):
        read_text(tmp_path, towns(names).encode(encoding))
    assert read(tmp_path / "table.csv", encoding=encoding)[0][0, 0] == names.split()[0]


@pytest.mark.parametrize("names", ["Köln München", "Málaga León Logroño", "£5 £7", "Forlì Cantù"])
def test_western_text_is_read_but_not_a_mix_of_encodings(tmp_path, names):
    assert read_text(tmp_path, towns(names).encode("cp1252"))[0][0, 0] == names.split()[0]
    with pytest.raises(ValueError, match="--encoding"):
        read_text(tmp_path, towns(names).encode() + b"K\xf6ln,1\n")


def test_long_identifiers_survive_a_part_of_floats(tmp_path):
    pl.DataFrame({"order": [LONG], "size": [1]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame({"order": [2.5], "size": [2.5]}).write_parquet(tmp_path / "1.parquet")
    assert read(tmp_path)[0].rows() == [(str(LONG), 1.0), ("2.5", 2.5)]


@pytest.mark.parametrize("cells", [[1, True, 2], [1.5, False], [LONG, 2.5]])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_json_keeps_what_does_not_fit_its_column(tmp_path, cells, name):
    rows = [{'a "b"': cell, "c": True} for cell in cells]
    text = json.dumps(rows) if name == "a.json" else "\n".join(map(json.dumps, rows))
    assert read_text(tmp_path, text, name)[0].rows() == [(json.dumps(c), True) for c in cells]


def test_parquets_logical_types_are_written_as_people_write_them(tmp_path):
    key = "0baec2f5-3b5e-4f7a-9a51-6c2f7f0d1e22"
    duckdb.sql(f"""select '{key}'::uuid a, '{{"k": 1}}'::json b, '\\x00\\xff'::blob c, [a] d,
        if(n = 0, '-infinity', date '2026-01-01') f, n % 7 g
        from range(30) r(n)""").write_parquet(str(tmp_path / "in.parquet"))
    outvote.scan(tmp_path / "in.parquet", output=tmp_path / "out.csv")
    expected = key, '{"k": 1}', "\\x00ff", f'["{key}"]', "-infinity"
    assert read(tmp_path / "out.csv")[0].row(0)[:5] == expected


def test_parquets_intervals_are_refused_by_name(tmp_path):
    duckdb.sql("select interval '2 days' took").write_parquet(str(tmp_path / "in.parquet"))
    with pytest.raises(ValueError, match="column 'took' holds intervals"):
        read(tmp_path / "in.parquet")


def test_sparks_early_and_late_dates_keep_their_years(tmp_path):
    born = [datetime(1066, 1, 1), datetime(1980, 5, 1), datetime(9999, 12, 31)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"born": born}), tmp_path / "in.parquet", **options)
    assert read(tmp_path / "in.parquet")[0]["born"].to_list() == born


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ms", "Asia/Tokyo")])
def test_a_far_date_in_a_frame_is_a_finding(dtype):
    days = pl.Series(np.r_[20_000 + np.arange(200) % 50, 10**8]).cast(pl.Int32).cast(pl.Date)
    dates = days if dtype == pl.Date else (days.cast(pl.Int64) * 86_400_000).cast(dtype)
    scan = outvote.scan(pl.DataFrame({"due": dates, "size": np.arange(201) % 7}))
    assert scan.cells["value"].str.head(6).to_list() == ["275760"]


def test_durations_as_databases_and_pandas_write_them():
    cells = ["1 day 00:00:05", "2 days, 1:00:00", "-1 days +23:00:00", "1 mon 00:00:00", "-0:01:30"]
    assert parse_numbers(pl.Series(cells), ".").tolist() == [86405, 176400, -3600, 2592000, -90]


@pytest.mark.parametrize("as_text", [False, True])
def test_a_clock_change_adds_no_hour(as_text):
    rng = np.random.default_rng(0)
    start = np.datetime64("2026-03-20", "ms") + rng.integers(0, 21 * 86400, 20_000) * 1000
    trips = pl.DataFrame({"start": start, "end": start + rng.integers(480, 1320, 20_000) * 1000})
    trips = trips.select(pl.all().dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"))
    assert not outvote.scan(trips.cast(pl.String) if as_text else trips).flags.any()


def test_parts_are_read_in_the_order_of_their_numbers(tmp_path):
    for part in range(12):
        (tmp_path / f"part-{part}.csv").write_text(f"part,size\n{part},5\n{part},6\n")
    assert read(tmp_path)[0]["part"].cast(int).is_sorted()


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/a", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("source", [".", "data", "data/day=1", "data/*/*.parquet"])
def test_no_way_into_a_versioned_table_reads_its_deleted_rows(tmp_path, log, source):
    for name in (log, "data/day=1/0.parquet"):
        (tmp_path / name).parent.mkdir(parents=True)
        pl.DataFrame({"a": [1]}).write_parquet(tmp_path / name)
    # The table's own folder is read by its log, which here is damaged.
    is_read_by_log = source == "." and log != ".hoodie/a"
    with pytest.raises(
        ValueError, match=tmp_path.name if is_read_by_log else "include deleted rows"
    ):
        read(tmp_path / source)
