"""Series: what their checks cost, their speed beside STUMPY's, and the cut-off for odd shapes."""

import argparse
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from common import header, outvote_command, row, seconds
from scipy.signal import lfilter

import outvote
from outvote.checks.series import shapes
from outvote.checks.series.events import SHAPE, Readings
from outvote.checks.series.judging import Extent, judge
from outvote.checks.series.memory import SERIES
from outvote.checks.series.panel import Panel
from outvote.checks.series.windows import pool_size
from outvote.table.kinds.number import Number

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


def one_series(rng, count):
    minutes = np.arange(count)
    load = 50 + 10 * np.sin(minutes / 1440 * 2 * np.pi) + wander(rng, count, 0.95)
    return {"when": np.datetime64("2026-01-05", "ms") + minutes * 60_000, "load": load.round(2)}


def wander(rng, count, memory):
    return lfilter([1], [1, -memory], rng.normal(size=count))


def faultless(rng, count):
    """Series of many sorts, none of which has anything planted."""
    steps, period = np.arange(count), rng.choice([7, 24, 48, 96, 168, 288])
    season, noise = np.sin(steps / period * 2 * np.pi), rng.normal(size=(5, count))
    yield from (wander(rng, count, memory) for memory in (0, 0.95, 1))
    yield lfilter([1], [1, -1.8, 0.81], noise[0])
    yield from (np.exp(0.3 * wander(rng, count, 0.95)), np.exp(noise[1]), rng.standard_t(3, count))
    yield from (rng.poisson(2 + season), rng.poisson(0.05, count))
    yield (1 + 0.3 * season - 0.25 * (steps // period % 7 > 4) + steps / count) * (50 + noise[2])
    yield noise[3] * np.exp(0.1 * wander(rng, count, 0.98))
    yield (wander(rng, count, 0.7) > 1) * rng.exponential(1, count)
    yield np.exp(3 * steps / count) * (20 + noise[4])
    yield (0.2 * wander(rng, count, 0.99)).round()


def cutoff():
    rng, strengths = np.random.default_rng(0), []
    for count in [300, 1000, 3000, 10_000] * 4:
        for values in faultless(rng, count):
            panel = Panel(np.arange(count), np.zeros(count, int), np.arange(count), np.zeros(count))
            own = Readings(panel, values.astype(float), Number("x"), Number("step"), 1e-9)
            with mock.patch.object(shapes, "LIMIT", 1):
                events = judge(own, SERIES, Extent(1, 1, pool_size(count))).events
            strengths.append(max((e.ratio for e in events if e.kind == SHAPE), default=0))
    header("Limit", f"Per cent of {len(strengths)} faultless series with an odd shape")
    for limit in (3, 3.5, 4, 4.5, 5, 6):
        row(limit, 100 * np.mean(np.array(strengths) > limit))


def beside_stumpy():
    """STUMPY gives one window's matrix profile, and outvote a whole scan."""
    import stumpy

    table = pl.DataFrame(one_series(np.random.default_rng(0), 100_000))
    outvote.scan(table[:2000]), stumpy.stump(table["load"][:2000].to_numpy(), 64)
    ours = seconds(lambda: outvote.scan(table), 3)
    theirs = seconds(lambda: stumpy.stump(table["load"].to_numpy(), 64))
    header("Readings", "outvote, s", "STUMPY, s", "Ratio")
    row(len(table), ours, theirs, theirs / ours)


def payments(rng):
    customer = rng.integers(ENTITIES, size=ENTITIES * EACH)
    when = np.datetime64("2026-01-05", "ms") + rng.integers(365 * 86400, size=len(customer)) * 1000
    amount = rng.lognormal(rng.normal(4, 1, ENTITIES)[customer], 0.4).round(2)
    return {"when": when, "customer": names(customer), "amount": amount}


def names(codes):
    return "n" + pl.Series(codes).cast(pl.String)


def cost():
    rng = np.random.default_rng(0)
    tables = {
        "One series": lambda: one_series(rng, ENTITIES * EACH),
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
    parts = {each.__name__: each for each in (cost, beside_stumpy, cutoff)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    for part in parser.parse_args().parts:
        parts[part]()
