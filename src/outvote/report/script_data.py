"""What the page's script needs in order to search, sort, export and keep marks."""

import hashlib
from typing import Any

import numpy as np
import polars as pl

from outvote.io.formulas import guarded
from outvote.report.earlier import earlier_marks
from outvote.report.listing import MOST_REASONS, Listing
from outvote.report.page import clip
from outvote.scanning.result import Scan
from outvote.table.kinds.time import Interval
from outvote.wording.findings import Finding

MOST_COLUMNS_SHOWN = 60  # under a row and in the menu for sorting; an export has them all
_LONGEST_TEXT = 1000


def script_data(
    scan: Scan, name: str, findings: list[Finding], listing: Listing, fixes: list[dict[str, Any]]
) -> dict[str, Any]:
    marks, earlier = earlier_marks(scan, findings, listing, fixes)
    rows = [
        {
            "number": position + 1,
            "score": float(scan.scores[position]),
            "rank": int(listing.ranks[index]),
            "flagged": bool(scan.flags[position]),
            "reason": clip(" | ".join(map(str, reasons[:MOST_REASONS])), _LONGEST_TEXT),
            "cells": [*cells.values()],
        }
        for index, position, reasons, cells in zip(
            listing.indices, listing.positions.tolist(), listing.reasons, listing.cells, strict=True
        )
    ]
    data = {
        "input": name,
        "noun": scan.source.noun,
        "total": len(scan.scores),
        "flagged": scan.flagged,
        "unlisted": scan.flagged - listing.flagged,
        "columns": listing.columns,
        "columnsShown": MOST_COLUMNS_SHOWN,
        "scored": listing.scored,
        "marked": listing.marked,
        "rows": rows,
        "named": listing.named,
        "findings": [_finding(each, listing) for each in findings],
        "fixes": [
            {key: each[key] for key in ("column", "value", "given", "new")} for each in fixes
        ],
        "marks": marks,
        "earlier": earlier,
        "orders": _orders(scan, listing),
        "formulas": _formulas(listing, [row["reason"] for row in rows]),
    }
    return data | {"key": hashlib.sha256(ascii(data).encode()).hexdigest()[:32]}


def _finding(finding: Finding, listing: Listing) -> dict[str, Any]:
    return {
        "id": finding.id,
        "text": clip(finding.text, _LONGEST_TEXT),
        "weight": float(np.nan_to_num(finding.weight)),
        "count": len(finding.rows),
        "members": listing.members(finding),
    }


def _orders(scan: Scan, listing: Listing) -> list[tuple[int, list[int | None]]]:
    """For each column of numbers or dates, the order of its cells as the scan read them."""
    places = {name: place for place, name in enumerate(listing.columns[:MOST_COLUMNS_SHOWN])}
    orders = []
    for feature in scan.model.schema_.numbers if scan.model.schema_ else []:
        if feature.column in places and not isinstance(feature, Interval):
            values = listing.rows.values(feature)
            order = pl.Series(np.where(np.isfinite(values), values, np.nan)).fill_nan(None)
            orders.append((places[feature.column], order.rank("dense").to_list()))
    return orders


def _formulas(listing: Listing, reasons: list[Any]) -> list[str]:
    """The texts of an export that a spreadsheet would run."""
    cells = (text for row in listing.cells for text in row.values() if text)
    texts = pl.Series([*dict.fromkeys([*listing.columns, *reasons, *cells])], dtype=pl.String)
    return texts.filter(guarded(texts) != texts).to_list()
