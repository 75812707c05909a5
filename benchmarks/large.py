"""Large files, single rows, and tables that invite quadratic work."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import blobs, header, outvote_command, row, seconds
from pyod.utils.ad_engine import ADEngine
from sklearn.ensemble import IsolationForest

import outvote


def write_parts(folder, millions):
    folder.mkdir()
    X = blobs(1_000_000, 20)
    for part in range(millions):
        noise = 0.1 * np.random.default_rng(part).normal(size=X.shape)
        pl.DataFrame((X + noise).round(4)).write_parquet(folder / f"{part}.parquet")
    return folder


def files(place):
    X = blobs(100_000, 20)
    theirs = len(X) / seconds(lambda: ADEngine().investigate(X))
    header("Rows of 20 columns", "Seconds", "Peak MB", "Rows a second", "Times PyOD's at 100,000")
    for millions in (1, 10):
        source = write_parts(place / str(millions), millions)
        taken, peak = outvote_command(
            "scan", source, "-o", place / "out.parquet", "--report", place / "r.html"
        )
        row(
            f"{millions} million",
            taken,
            peak,
            1e6 * millions / taken,
            1e6 * millions / taken / theirs,
        )


def quotes(place):
    rng = np.random.default_rng(0)
    names = [f"shop {each}" for each in rng.integers(500, size=1_000_000)]
    table = pl.DataFrame(blobs(1_000_000, 8).round(3)).with_columns(shop=pl.Series(names))
    header("A million rows of CSV, quoted", "Seconds to scan")
    for style in ("never", "non_numeric", "always"):
        table.write_csv(path := place / "table.csv", quote_style=style)
        row(style, min(outvote_command("scan", path)[0] for _ in range(2)))


def single_rows(_):
    X = blobs(10_000, 20)
    ours, theirs = outvote.Detector().fit(X).outlier_score, IsolationForest().fit(X).score_samples
    times = [1000 * seconds(partial(score, X[:1]), 200) for score in (ours, theirs)]
    print("\nOne row: {:.2f} ms; scikit-learn's IsolationForest takes {:.2f} ms".format(*times))


def awkward(place):
    rng = np.random.default_rng(0)

    def levels(n):
        kinds = [f"c{index}" for index in range(n // 2)] + ["usual"] * (n // 2)
        return pl.DataFrame({"x": rng.normal(size=n), "kind": kinds})

    tables = {
        "2,000 rows of 500 and 5,000 columns": lambda k: pl.DataFrame(blobs(2000, 500 * k)),
        "100,000 and a million categories": lambda k: levels(200_000 * k),
        "50,000 and 500,000 rows, 99% duplicates": lambda k: pl.DataFrame(
            blobs(500 * k, 10).repeat(100, axis=0)
        ),
    }
    header("Table", "Seconds", "Peak MB", "Ten times as large, s", "Peak MB")
    for name, make in tables.items():
        found = []
        for factor in (1, 10):
            make(factor).write_parquet(place / "table.parquet")
            found += outvote_command("scan", place / "table.parquet")
        row(name, *found)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (files, quotes, single_rows, awkward)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
