"""What `watch` costs after a month of history and after a year, beside a plain `score`."""

import argparse
import tempfile
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from common import header, row, seconds

import outvote

FIRST, ROWS, TIMED = date(2026, 1, 5), 1000, 9


def orders(index):
    rng, day = np.random.default_rng(index), np.datetime64(FIRST + timedelta(index), "ms")
    price, quantity = rng.lognormal(3, 0.5, ROWS).round(2), rng.integers(1, 6, ROWS)
    return pl.DataFrame(
        {
            "order": [f"A{index * ROWS + each:07}" for each in range(ROWS)],
            "placed": day + np.sort(rng.integers(86400, size=ROWS)) * 1000,
            "shop": rng.choice([f"shop {letter}" for letter in "ABCDEFGH"], ROWS),
            "price": price,
            "quantity": quantity,
            "total": (price * quantity).round(2),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    days, taken, passed = parser.parse_args().days, [], []
    header("Days of history", "watch, s", "score, s", "Ratio", "Failed days", "History, MB")
    with tempfile.TemporaryDirectory() as folder:
        history = Path(folder, "orders.outvote")

        def night(index):
            batch, at = orders(index), FIRST + timedelta(index)
            return seconds(lambda: passed.append(outvote.watch(history, batch, at).passed))

        for index in range(days):
            taken.append(night(index))
            if index + 1 in (30, days):
                ours, batch = median(taken[-TIMED:]), orders(index + 1)
                plain = seconds(lambda batch=batch: outvote.score(history, batch), 3)
                size = history.stat().st_size / 1e6
                row(index + 1, ours, plain, ours / plain, passed.count(False), size)


if __name__ == "__main__":
    main()
