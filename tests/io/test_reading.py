import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from helpers import read, read_text
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from xopen import xopen

from outvote import Detector
from outvote.cli.demo import orders
from outvote.io import streams, tables
from outvote.io.delimited import DelimitedFile
from outvote.io.opening import open_source
from outvote.io.settings import ReadOptions

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TABLE = orders(300, "2026-03", 0).with_columns(pl.col("department").replace("garden", "café"))
CSV = TABLE.write_csv()
GERMAN = TABLE.write_csv(separator=";", decimal_comma=True)


@pytest.fixture(scope="module")
def expected():
    return Detector().fit(TABLE).outlier_scores_


def dated(spelling):
    return TABLE.with_columns(pl.col("placed").str.to_datetime().dt.strftime(spelling)).write_csv()


VARIANTS = {
    "plain.csv": CSV,
    "tabs.tsv": TABLE.write_csv(separator="\t"),
    "pipes.txt": TABLE.write_csv(separator="|"),
    "german.csv": GERMAN,
    "hint.csv": "sep=;\n" + GERMAN,
    "quoted.csv": TABLE.write_csv(quote_style="always", decimal_comma=True),
    "spaced.csv": CSV.replace(",", ", "),
    "windows.CSV": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac.csv": CSV.replace("\n", "\r"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "unicode.txt": TABLE.write_csv(separator="\t").encode("utf-16"),
    "title.csv": "Orders, March\n\nExported by the shop,,,,,,,,,,\n" + CSV,
    "empty rows.csv": CSV.replace("\n2603-0005", "\n\n,,,,,,,,,,\n2603-0005") + "\n\n",
    "joined.csv": CSV.replace("\n2603-00100", "\n" + CSV.partition("\n")[0] + "\n2603-00100"),
    "trailing commas.csv": CSV.replace("\n", ",\n"),
    "short rows.csv": CSV.replace(",\n", "\n"),
    "units.csv": CSV.replace("\n", "\n,,,pieces,EUR,EUR,kg,,,,years\n", 1),
    "total.csv": CSV + f"Total,,,{TABLE['quantity'].sum()},,,,,,,\n",
    "source.csv": CSV + "\nSource: head office, March\nNot for publication\n",
    "total and notes.csv": CSV + f"Total,,,{TABLE['quantity'].sum()}\n* in euros\n",
    "bare unicode.csv": CSV.encode("utf-16-le"),
    "python.jsonl": TABLE.write_ndjson().replace("null", "NaN"),
    "na.csv": TABLE.write_csv(null_value="N/A"),
    "upper.csv": CSV.upper(),
    "american.csv": dated("%m/%d/%Y %I:%M %p"),
    "named months.csv": dated("%d %b %Y %H:%M"),
    "table.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "table.csv.bz2": bz2.compress(CSV.encode()),
    "table.csv.xz": lzma.compress(CSV.encode()),
    "table.jsonl": TABLE.write_ndjson(),
    "table.json": TABLE.write_json(),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_scores_like_the_clean_one(name, tmp_path, expected):
    frame, _ = read_text(tmp_path, VARIANTS[name], name)
    assert_allclose(Detector().fit(frame).outlier_scores_, expected)


def test_parquet_zip_and_excel(tmp_path, expected):
    typed = TABLE.with_columns(pl.col("placed").str.to_datetime())
    typed.write_parquet(tmp_path / "a[1].parquet")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        typed.write_excel(book, "Orders", position="B4")
        book.get_worksheet_by_name("Orders").write(1, 1, "March")
    for name in ("a[1].parquet", "a.zip", "a.xlsx"):
        assert_allclose(Detector().fit(read(tmp_path / name)[0]).outlier_scores_, expected)
    with pytest.raises(ValueError, match="no sheet 'May'; there are 'About', 'Orders'"):
        read(tmp_path / "a.xlsx", sheet="May")


def test_the_largest_sheet_is_found_by_its_cells_not_by_its_stated_size(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        cover = book.add_worksheet("About")
        cover.write_column(0, 0, ["Read me", "Exported in March"])
        cover.write_blank(999, 25, None, book.add_format({"bold": True}))
        book.add_worksheet("Data").write_column(0, 0, ["amount", 1.5, 2.5, 4.0])
    assert read(tmp_path / "a.xlsx")[0].to_dict(as_series=False) == {"amount": [1.5, 2.5, 4.0]}


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ('a,b\n5" pipe,"x,\ny"\n', ["a", "b"], [('5" pipe', "x,\ny")]),
        ('a,b\n"x", kept \n', ["a", "b"], [("x", " kept ")]),
        ('a, b\nx, "y, z"\n', ["a", "b"], [("x", "y, z")]),
        ("1.5,2\n3,4\n", ["x0", "x1"], [("1.5", "2"), ("3", "4")]),
        ("name,2019,2020\nx,3,4\n", ["name", "2019", "2020"], [("x", "3", "4")]),
        (",a,a\n0,1,2\n", ["unnamed_1", "a", "a_2"], [("0", "1", "2")]),
        ("y,n\n" + "y,y\nn,n\n" * 3, ["x0", "x1"], [("y", "n")] + [("y", "y"), ("n", "n")] * 3),
        ("a,b\nBP,1\nEni,2\nTotal,9\n", ["a", "b"], [("BP", "1"), ("Eni", "2"), ("Total", "9")]),
        ("price\n1,5\n2\n", ["price"], [("1,5",), ("2",)]),
        ("a b\n1  2\n 3 4\n", ["a", "b"], [("1", "2"), ("3", "4")]),
        ("n1,$5.10\nn2,$6.25\n", ["x0", "x1"], [("n1", "$5.10"), ("n2", "$6.25")]),
        ("x,2026-01-01\ny,2026-01-05\n", ["x0", "x1"], [("x", "2026-01-01"), ("y", "2026-01-05")]),
        ("A-1,5 kg\nA-2,7 kg\n", ["x0", "x1"], [("A-1", "5 kg"), ("A-2", "7 kg")]),
        ("2001,7.5\n2002,8\n", ["x0", "x1"], [("2001", "7.5"), ("2002", "8")]),
        ("x,2000\nx,31\n", ["x0", "x1"], [("x", "2000"), ("x", "31")]),
        ("7,,\n8,9,1\n", ["x0", "x1", "x2"], [("7", None, None), ("8", "9", "1")]),
        ("land,2010,2000\nx,3,4\n", ["land", "2010", "2000"], [("x", "3", "4")]),
        ("land,2020\nx,3\n", ["land", "2020"], [("x", "3")]),
        ("land,2026-01-01\nx,3\n", ["land", "2026-01-01"], [("x", "3")]),
        ("1,2,3\n4,5,6\n", ["x0", "x1", "x2"], [("1", "2", "3"), ("4", "5", "6")]),
        ("1,2\n1,5\n4,2\n", ["x0", "x1"], [("1", "2"), ("1", "5"), ("4", "2")]),
        ("0,1,2,3\n0,1,2,0\n1,1,0,3\n", [*"0123"], [(*"0120",), (*"1103",)]),
        ("400,402,404\n1,5,2\n", ["400", "402", "404"], [("1", "5", "2")]),
        (",value\n0,5\n1,7\n", ["unnamed_1", "value"], [("0", "5"), ("1", "7")]),
        (",0\n0,5.5\n1,7\n", ["unnamed_1", "0"], [("0", "5.5"), ("1", "7")]),
        ('a,b\r\n"x\r\ny\rz", 1\r\n', ["a", "b"], [("x\r\ny\rz", " 1")]),
        ('a,b\n"x, ""y""", z\n', ["a", "b"], [('x, "y"', " z")]),
        ("a,b\nx^,1\n'=2,3\n", ["a", "b"], [("x^", "1"), ("'=2", "3")]),
        ("a,b\nx,1\nNew York City,\n", ["a", "b"], [("x", "1"), ("New York City", None)]),
        ("a,b\nx,1\nNote: late,2\n", ["a", "b"], [("x", "1"), ("Note: late", "2")]),
        ("a,b\nx,1\n\ny,\n", ["a", "b"], [("x", "1"), ("y", None)]),
        ("a,b\nx,1\n\nSource: A, B, C\n(1 row)\n", ["a", "b"], [("x", "1")]),
        ("^a.*$,*\n1,2\n", ["^a.*$ ", "* "], [("1", "2")]),
    ],
)
def test_layouts(tmp_path, content, columns, rows):
    frame, _ = read_text(tmp_path, content)
    assert (frame.columns, frame.rows()) == (columns, rows)


@pytest.mark.parametrize(
    "first",
    [
        'x,"($91,200.00)","($95,000.00)"',
        "x,tbc,tbc",
        ",tbc,tbc",
        "x,<0.01,<0.01",
        "x,m,m",
        ",(a),?",
    ],
)
@pytest.mark.parametrize("header", ["shop,a,b", ",a,b"])
def test_an_odd_first_row_is_a_row(tmp_path, header, first):
    frame, notes = read_text(tmp_path, f"{header}\n{first}\n" + "x,1.5,2\ny,3,4.5\n" * 5)
    assert (len(frame), frame.columns[1:], notes) == (11, ["a", "b"], [])


@given(
    st.integers(0, 2**32),
    st.lists(
        st.sampled_from(["{:.2f}", "${:,.2f}", "n{:.0f}x", "{:.1f} kg"]), min_size=1, max_size=4
    ),
    st.booleans(),
)
def test_a_table_keeps_all_its_rows_with_a_header_or_without(
    tmp_path_factory, seed, spellings, named
):
    values = np.random.default_rng(seed).normal(5000, 2000, (20, len(spellings)))
    table = pl.DataFrame(
        {
            f"col {'abcd'[i]}": [*map(own.format, abs(values[:, i]))]
            for i, own in enumerate(spellings)
        }
    )
    text = table.write_csv(include_header=named)
    assert read_text(tmp_path_factory.getbasetemp(), text)[0].rows() == table.rows()


def test_a_total_and_a_note_are_found_below_many_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK", 200)
    frame, notes = read_text(tmp_path, "a,b\n" + "x,2\n" * 509 + "Total,1018\n\nSource: us\n")
    assert (len(frame), len(notes)) == (509, 3)


@pytest.mark.parametrize(
    ("cell", "encoding"),
    [("✓", "utf-8"), ("✓", "utf-8-sig"), ("Ã©§", "utf-8"), ("€€€€", "cp1252"), ("✗", "utf-32")],
)
@pytest.mark.parametrize("plain_rows", [0, 50])
def test_text_is_decoded_as_it_was_encoded(tmp_path, monkeypatch, cell, encoding, plain_rows):
    monkeypatch.setattr(streams, "_BLOCK", 64)
    text = "a,b\n" + "x,1\n" * plain_rows + f"{cell},2\n" * 40
    assert read_text(tmp_path, text.encode(encoding))[0].row(-1, named=True) == {
        "a": cell,
        "b": "2",
    }


@pytest.mark.parametrize("ending", streams.COMPRESSIONS)
@pytest.mark.parametrize("place", [0.002, 0.3, 0.9, "cut"])
def test_a_damaged_archive_is_called_damaged(tmp_path, ending, place):
    path = tmp_path / f"a.csv{ending}"
    if ending == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", CSV)
    elif ending == ".zst":  # with a checksum, as the zstd command writes it
        path.write_bytes(
            zstd.compress(CSV.encode(), options={zstd.CompressionParameter.checksum_flag: 1})
        )
    else:
        with xopen(path, "wb", threads=0) as file:
            file.write(CSV.encode())
    assert len(read(path)[0]) == len(TABLE)
    packed = bytearray(path.read_bytes())
    if place == "cut":
        del packed[-200:]
    else:
        start = int(place * len(packed))
        packed[start : start + 40] = b"\xff" * 40
    path.write_bytes(packed)
    with pytest.raises(ValueError, match=f"a.csv{ending}: the archive is damaged"):
        read(path)


def test_excel_keeps_error_cells_and_words(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["amount", 0.1234567890123, "n/a"])
        sheet.write_formula(3, 0, "=1/0", value="#DIV/0!")
    assert read(tmp_path / "a.xlsx")[0]["amount"].to_list() == ["0.1234567890123", "n/a", "#DIV/0!"]


def test_whatever_is_skipped_is_said(tmp_path):
    assert read_text(tmp_path, "Title\na,b,c\n1,2,3\n\n,,\n4,5,6\n")[1] == [
        "skipped 1 title row above the table",
        "skipped 2 empty or repeated header rows",
    ]


def test_a_quoted_cell_may_span_two_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK", 16)
    table = pl.DataFrame(
        {"a": [f"one\ntwo {i}\nthree" if i % 3 else "plain" for i in range(50)], "b": "x"}
    )
    assert read_text(tmp_path, table.write_csv())[0].equals(table)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "it is empty"),
        ("a.csv", "a,b\n", "it has no rows"),
        ("a.csv", "a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells under a header of 2"),
        ("a.csv", 'a,b\n1,2\n3,"4\n5,6\n', "line 3 has a quote that is not closed"),
        ("a.csv", bytes(range(256)) * 9, "it is not (a )?text"),
        ("a.csv", "a,b\n1," + "x" * 1_000_001, "over the limit of 1,000,000 characters"),
        ("a.csv", "a," * 20_001 + "\n1", "the limit is 20,000"),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-50], "ended before"),
        (
            "a.csv.gz",
            gzip.compress(b"a,b\n" + (b"1," + b"2" * 9999 + b"\n") * 15_000, mtime=0),
            "unpacks to over",
        ),
        ("a.parquet", "junk", "[Pp]arquet"),
        ("a.xlsx", "junk", "not a readable workbook"),
        ("a.npy", b"\x93NUMPY\1\0\4\0{'a\n", "header"),
        ("a.npz", "junk", "not a NumPy file"),
        ("a.jsonl", '{"a": 1}\n{"a": ', "line 2 is not JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=rf"{name}: .*{message}"):
        read_text(tmp_path, content, name)


def test_arrays_never_unpickle(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([[{}]]))
    with pytest.raises(ValueError, match="allow_pickle"):
        read(tmp_path / "a.npz")


def test_a_partitioned_folder_and_a_glob(tmp_path):
    TABLE.write_parquet(tmp_path / "all", partition_by="carrier")
    (tmp_path / "all/_SUCCESS").touch()
    for pattern in (tmp_path / "all", tmp_path / "all/*/*.parquet"):
        assert read(pattern)[0].sort("order").equals(TABLE)


def test_a_large_input_is_sampled_evenly_and_its_levels_are_all_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 4000)
    monkeypatch.setattr(streams, "_BLOCK", 2**14)
    rows = np.arange(40_000)
    pl.DataFrame({"at": rows, "kind": np.where(rows == 39_999, "rare", "usual")}).write_csv(
        tmp_path / "a.csv"
    )
    table, _, total = open_source(tmp_path / "a.csv").sample(0, None)
    assert (len(table), total) == (1000, 40_000)
    quarters = np.bincount(table.data["at"].cast(int) // 10_000)
    assert quarters.min() > 200
    assert dict(table.count_all(["kind"])[0].rows()) == {"usual": 39_999, "rare": 1}


@settings(max_examples=150)
@given(st.lists(st.text('ab," \n\r', max_size=6), min_size=1, max_size=12), st.data())
def test_both_parsers_agree_wherever_the_fast_one_answers(tmp_path_factory, cells, data):
    (path := tmp_path_factory.mktemp("quoted") / "t.csv").write_text("a,b\nx,1\ny,2\n")
    file = DelimitedFile(path, ReadOptions())
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    ends = st.sampled_from([",x\n", ',""\r\n', ",\n", "\n", "\n\n", ',5"\n', ",x,y\n", ","])
    block, schema = "".join(cell + data.draw(ends) for cell in quoted), file.schema()
    if (fast := file._parse_regular(block, schema)) is not None:
        assert fast.rows() == file._parse_any(block, io.StringIO(), schema, 0)[0].rows()
