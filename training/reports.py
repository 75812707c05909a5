"""Random tables in which several sources report the same records."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.random import Generator

from training.labels import words
from training.simulated import amounts
from training.slips import WORDS, log_uniform, pick

_VERSIONS = 6  # of each cell, of which the first is right
_CLOCKS = "%-I:%M %p", "%-I:%M %p", "%H:%M", "%H:%M:%S", "%Y-%m-%d %H:%M", "%m/%d/%Y"
_STRAYS = "%-I:%M%p%b %-d", "%m/%d/%y %-I:%M %p", "%-I:%M %p (Estimated)", "%a %d %b %H:%M", "%H%M"


def reports(rng: Generator, real: pl.DataFrame) -> tuple[pl.DataFrame, dict[tuple[int, str], str]]:
    """Sources that copy each other's mistakes; and the wrong cells.

    Some of what they report is taken from a `real` table.
    """
    records, sources = int(log_uniform(rng, 30, 200)), rng.integers(5, 40)
    record, source = np.nonzero(rng.random((records, sources)) < rng.uniform(0.5, 1))
    accuracy = rng.uniform(rng.uniform(0.1, 0.7), 0.95, sources)
    accuracy[rng.random(sources) < 0.3] = 0.98
    columns = {"source": words(rng, sources)[source], "record": words(rng, records)[record]}
    varied = [each for each in real if each.n_unique() > max(len(real) / 4, 50)]
    wrong, minutes, has_times = {}, rng.integers(300, 1200, records), rng.random() < 0.5
    omits = (rng.random((2, sources)) * accuracy < pick(rng, [0, 0.1, 0.25]))[:, source]
    for name in map(str, range(rng.integers(2, 6))):
        if has_times:
            minutes = minutes + rng.integers(pick(rng, [20, 300]), size=records)
            versions = _times(rng, minutes)
        else:
            versions = _values(rng, records, varied)
        is_wrong = rng.random(len(record)) > accuracy[source] ** rng.uniform(0.3, 1.2)
        copied, own = rng.integers(1, _VERSIONS, sources), rng.integers(1, _VERSIONS, len(record))
        mistakes = np.where(rng.random(len(record)) < rng.random(), copied[source], own)
        is_blank = is_wrong & (rng.random(sources) < rng.uniform(0, 0.6))[source]
        columns[name] = np.where(
            is_blank | pick(rng, omits), "", versions[is_wrong * mistakes, record]
        )
        differs = (columns[name] != versions[0, record]) & (versions[0, record] != "")
        wrong |= {(row, name): "source" for row in np.flatnonzero(differs).tolist()}
    return pl.DataFrame(columns), wrong


def _times(rng: Generator, minutes: np.ndarray) -> np.ndarray:
    """Laid out (version, record). A wrong one is a little off, or is written another way."""
    form, start = pick(rng, _CLOCKS), datetime(2010 + rng.integers(15), 12, 1)
    unit = timedelta(days=1) if "%M" not in form else timedelta(minutes=1)
    shifts = rng.integers(-40, 40, (_VERSIONS, len(minutes))) // pick(rng, [1, 4])
    forms = [form] * (_VERSIONS - 1) + [pick(rng, [form, *_STRAYS, *_STRAYS])]
    found = [
        [(start + unit * int(each)).strftime(own) for each in minutes + shift * (index > 0)]
        for index, (own, shift) in enumerate(zip(forms, shifts, strict=True))
    ]
    found[1] = [pick(rng, WORDS)] * len(minutes) if rng.random() < 0.2 else found[1]
    return np.array(found)


def _values(rng: Generator, records: int, real: list[pl.Series]) -> np.ndarray:
    size = _VERSIONS, records
    if real and rng.random() < 0.7:
        return rng.choice(pick(rng, real).to_numpy(), size).astype(str)
    if rng.random() < 0.3:
        return words(rng, _VERSIONS * records).reshape(size)
    right, decimals = amounts(rng, records), pick(rng, [0, 2])
    errors = rng.normal(0, log_uniform(rng, 0.01, 1), size) * (np.arange(_VERSIONS) > 0)[:, None]
    return np.char.mod(f"%.{decimals}f", 300 * (right / (right.std() or 1) + errors))
