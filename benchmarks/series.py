"""What context costs: a million rows of 1,000 entities, with it and without, in one run."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import header, outvote_command, row

ENTITIES, EACH = 1000, 1000
WITHOUT = ("--sequence", "none", "--entity", "none")


def readings(rng, columns):
    """Hourly, with a level, a daily season and a weekly one for each host."""
    host, hour = np.divmod(np.arange(ENTITIES * EACH), EACH)
    table = {"when": np.datetime64("2026-01-05", "ms") + hour * 3_600_000, "host": names(host)}
    for column in range(columns):
        level, phase = rng.lognormal(4, 1, ENTITIES)[host], rng.uniform(0, 24, ENTITIES)[host]
        shape = 1 + 0.3 * np.sin((hour + phase) / 24 * 2 * np.pi) - 0.2 * (hour // 24 % 7 >= 5)
        table[f"x{column}"] = (level * shape * rng.normal(1, 0.03, len(host))).round(2)
    return table


def payments(rng):
    customer = rng.integers(ENTITIES, size=ENTITIES * EACH)
    when = np.datetime64("2026-01-05", "ms") + rng.integers(365 * 86400, size=len(customer)) * 1000
    amount = rng.lognormal(rng.normal(4, 1, ENTITIES)[customer], 0.4).round(2)
    return {"when": when, "customer": names(customer), "amount": amount}


def names(codes):
    return "n" + pl.Series(codes).cast(pl.String)


def main():
    rng = np.random.default_rng(0)
    tables = {
        "Readings of one number": lambda: readings(rng, 1),
        "Readings of five numbers": lambda: readings(rng, 5),
        "Payments": lambda: payments(rng),
    }
    header("A million rows", "Seconds", "Without context", "Ratio", "Peak MB", "Without context")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        for name, make in tables.items():
            table = pl.DataFrame(make())
            table.head(5 * EACH).write_parquet(path)
            outvote_command("scan", path)  # compiles what is needed
            table.sample(fraction=1, shuffle=True, seed=0).write_parquet(path)
            (taken, peak), (plain, plain_peak) = (
                min(outvote_command("scan", path, *options) for _ in range(3))
                for options in ((), WITHOUT)
            )
            row(name, taken, plain, taken / plain, peak, plain_peak)


if __name__ == "__main__":
    main()
