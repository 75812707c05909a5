"""Each column at a glance: its role, its blanks, a small chart, and its findings."""

from typing import Any

import numpy as np

from outvote.checks.columns.parsed import Parsed
from outvote.report.geometry import bars
from outvote.scanning.result import Scan
from outvote.table.column import Column
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date
from outvote.table.times import DAY
from outvote.wording.findings import Finding

_MOST_COLUMNS, _MOST_FINDINGS, _LEVELS = 200, 8, 3
_BINS, _WIDTH, _HEIGHT = 24, 240, 44
_ENDS = 0.01  # of the rows, at each end, go into the outer bins
_ROLES = {"key": "identifier", "prose": "free text", "none": "not scored"}


def glances(scan: Scan, findings: list[Finding]) -> list[dict[str, Any]]:
    """From the report's sample of the rows. Identifiers and free text show none of their values."""
    if not scan.model.schema_:
        return []
    sample = Parsed(scan.typical.rows, scan.model.schema_)
    return [_glance(each, sample, findings) for each in scan.model.columns_[:_MOST_COLUMNS]]


def _glance(column: Column, sample: Parsed, findings: list[Finding]) -> dict[str, Any]:
    name = column.name
    about = [(place, each) for place, each in enumerate(findings, 1) if name in each.columns]
    glance = {
        "column": column,
        "role": _ROLES.get(column.role, column.role),
        "findings": about[:_MOST_FINDINGS],
        "more": max(len(about) - _MOST_FINDINGS, 0),
    }
    if name in sample.quantities or name in sample.dates:
        blanks = float(np.isnan(sample.as_read(name)).mean())
        return glance | {"blanks": blanks} | _histogram(sample.ascending(name), sample.number(name))
    if name in sample.roles:
        glance["blanks"] = sample.text(name).null_count() / len(sample)
        if column.kind == "category":
            commonest = [*sample.counts(name).items()][:_LEVELS]
            glance["levels"] = [(level, rows / len(sample)) for level, rows in commonest]
    return glance


def _histogram(ascending: np.ndarray, number: Number) -> dict[str, Any]:
    if not len(ascending):
        return {}
    low, high = np.quantile(ascending, [_ENDS, 1 - _ENDS], method="nearest")
    places = (ascending.clip(low, high) / 2 - low / 2) / (high / 2 - low / 2 or 1)
    counts, step = np.histogram(places, _BINS, (0, 1))[0], _WIDTH / _BINS
    tops = _HEIGHT * (1 - np.sqrt(counts / counts.max()))
    ends = [*dict.fromkeys(number.spell(each, exact=True) for each in (low, high))]
    if isinstance(number, Date) and 0 <= low <= DAY < high:  # alone, it would be a time of day
        ends[0] = str(np.datetime64(int(low), "s").astype("M8[D]"))
    return {
        "bars": bars(step * np.arange(_BINS), step - 1, tops, _HEIGHT),
        "span": " to ".join(ends),
    }
