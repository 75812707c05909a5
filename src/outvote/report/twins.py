"""Rows beside their twins, field by field."""

from typing import Any

import numpy as np
import polars as pl

from outvote.checks.evidence import DUPLICATE
from outvote.report.listing import Listing
from outvote.scanning.result import Scan
from outvote.wording.findings import Finding

_PAIRS, _FIELDS = 3, 12


def side_by_side(scan: Scan, finding: Finding, listing: Listing) -> list[dict[str, Any]]:
    """A few of a finding's pairs, each with its row numbers and its fields, the differing first."""
    if finding.kind != DUPLICATE:
        return []
    lines = scan.twins.filter(pl.col("row").is_in(finding.rows))
    ordered = lines.sort("probability", descending=True, maintain_order=True)["row", "twin"]
    pairs = [*dict.fromkeys((min(each), max(each)) for each in ordered.head(2 * _PAIRS).rows())]
    if not (pairs := pairs[:_PAIRS]):
        return []
    names = [*dict.fromkeys([*listing.columns, *finding.columns])]
    rows = np.unique(pairs)
    cells = dict(zip(rows.tolist(), listing.read(names, scan.cells_of(rows)), strict=True))
    found = []
    for one, other in pairs:
        fields = [(name, cells[one][name], cells[other][name]) for name in names]
        fields.sort(key=lambda field: field[1] == field[2])
        found.append({"numbers": (one + 1, other + 1), "fields": fields[:_FIELDS]})
    return found
