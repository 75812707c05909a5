"""Wrong cells found in dirty tables, and the cost of text beside numbers."""

import lzma
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import DATA, blobs, header, outvote_command, row, seconds

import outvote

ROWS = 1_000_000


def dirty():
    header("Table", "Wrong cells", "Precision", "Recall", "F1", "Seconds, warm")
    for name in ("hospital", "flights"):
        paths = (DATA / f"dirty/{name}{end}.csv.xz" for end in ("", "_right"))
        wrong, right = (
            pl.read_csv(lzma.decompress(path.read_bytes()), infer_schema=False) for path in paths
        )
        truth = {
            (index, column.name)
            for column, other in zip(wrong, right, strict=True)
            for index in column.ne_missing(other).arg_true()
        }
        found = set(outvote.scan(wrong).cells.select("row", "column").iter_rows())
        hits = 100 * len(found & truth)
        taken = seconds(lambda table=wrong: outvote.scan(table).cells, 3)
        f1 = 2 * hits / (len(found) + len(truth))
        row(name, len(truth), hits / len(found), hits / len(truth), f1, taken)


def strings(place):
    rng = np.random.default_rng(0)
    numbers = pl.DataFrame(blobs(ROWS, 6).round(3))
    words = pl.Series(rng.integers(97, 123, (100_000, 10), np.uint8).view("S10").ravel())
    words, codes = words.cast(pl.String), rng.integers(100_000, size=ROWS)
    text = numbers.with_columns(column_0=words[codes], column_1=words[codes % 500])
    header("A million rows of six columns", "Seconds", "Peak MB")
    for name, table in {"Numbers": numbers, "Two are text, with 100,000 values": text}.items():
        table.write_csv(path := place / "table.csv")
        row(name, *min(outvote_command("scan", path) for _ in range(2)))


if __name__ == "__main__":
    dirty()
    with tempfile.TemporaryDirectory() as folder:
        strings(Path(folder))
