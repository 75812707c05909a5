"""Random tables in which several sources report the same records."""

import numpy as np
import polars as pl
from numpy.random import Generator

from training.labels import words
from training.simulated import amounts
from training.slips import log_uniform, pick


def reports(rng: Generator) -> tuple[pl.DataFrame, dict[tuple[int, str], str]]:
    """Sources that report the same records and copy each other's mistakes; and the wrong cells."""
    records, sources = int(log_uniform(rng, 30, 300)), rng.integers(5, 35)
    record, source = np.nonzero(rng.random((records, sources)) < rng.uniform(0.6, 1))
    accuracy = np.where(
        rng.random(sources) < 0.3, 0.98, rng.uniform(rng.uniform(0.1, 0.7), 0.95, sources)
    )
    columns, wrong = (
        {"source": words(rng, sources)[source], "record": words(rng, records)[record]},
        {},
    )
    for name in map(str, range(rng.integers(2, 6))):
        minutes = (
            rng.integers(1440, size=records)
            + rng.integers(-40, 40, (4, 1))
            + rng.integers(9, size=(4, records))
        )
        minutes = minutes.ravel() % 1440
        clocks = np.array(
            [f"{each // 60 % 12 or 12}:{each % 60:02} {'ap'[each // 720]}.m." for each in minutes]
        )
        values = pick(
            rng,
            [
                words(rng, 4 * records),
                clocks,
                clocks,
                amounts(rng, 4 * records).round(3).astype(str),
                minutes.astype(str),
            ],
        ).reshape(4, -1)
        is_wrong = rng.random(len(record)) > accuracy[source] ** rng.uniform(0.3, 1.2)
        copied = rng.integers(1, 4, sources)[source]  # most sources copy one other's mistakes
        mistakes = np.where(
            rng.random(len(record)) < rng.random(), copied, rng.integers(1, 4, len(record))
        )
        cells = values[is_wrong * mistakes, record]
        is_blank = is_wrong & (rng.random(sources) < rng.uniform(0, 0.6))[source]
        is_blank |= (rng.random(sources) * accuracy < pick(rng, [0, 0.1, 0.25]))[source]
        columns[name] = np.where(is_blank, "", cells)
        wrong |= {
            (int(row), name): "source" for row in np.flatnonzero(columns[name] != values[0, record])
        }
    return pl.DataFrame(columns), wrong
