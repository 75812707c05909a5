"""The report of `scan` and `score`. Its size is bounded, whatever the input's."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outvote.checks.evidence import DUPLICATE, WHOLE_VECTOR
from outvote.report.columns import glances
from outvote.report.fixes import OfferedFixes
from outvote.report.gallery import gallery
from outvote.report.listing import MOST_REASONS, Listing
from outvote.report.overview import agreement, row_map, score_chart
from outvote.report.page import render_page
from outvote.report.plots import Plots
from outvote.report.script_data import MOST_COLUMNS_SHOWN, script_data
from outvote.report.sparks import Sparks
from outvote.report.twins import side_by_side
from outvote.scanning.result import Scan
from outvote.scanning.rules.blanks import is_among
from outvote.wording.findings import Finding
from outvote.wording.reason import Reason

_SCRIPTS = ["compare", "data", "rows", "marks", "search", "list", "charts", "findings", "export"]
_MOST_FINDINGS, _MOST_LISTED, _MOST_BLAMED = 100, 200, 8
_MOST_NUMBERS = 12  # of a finding's rows that are not listed
_MOST_GUILTY, _MOST_GIVEN = 12, 4  # cells beside a row's reasons


def render(scan: Scan) -> str:
    name = Path(scan.source.name).name or scan.source.name
    if not len(scan.scores):
        return render_page("empty.html", [], scan=scan, name=name)
    findings = sorted(scan.findings, key=lambda each: not each.fails)[:_MOST_FINDINGS]
    listing = Listing(scan, findings)
    plots = Plots(scan, listing)
    sparks = Sparks(scan.typical.rows, listing.rows) if scan.model.schema_ else None
    fixes = OfferedFixes(scan)
    fixed = fixes.of_rows(listing.positions.tolist())
    data = script_data(scan, name, findings, listing, fixes.groups)
    return render_page(
        "scan.html",
        _SCRIPTS,
        scan=scan,
        name=name,
        noun=scan.source.noun,
        listing=listing,
        data=data,
        fixes=fixes,
        earlier=data["earlier"][:_MOST_LISTED],
        findings=[_finding(scan, each, listing, plots) for each in findings],
        rows=[_row(listing, place, sparks, fixed) for place in range(len(listing))],
        sortable=listing.columns[:MOST_COLUMNS_SHOWN],
        backgrounds=sparks.backgrounds.values() if sparks else [],
        pictures=gallery(scan, listing) if listing.are_images else [],
        blamed=_blamed(scan),
        scores=score_chart(scan, listing),
        map=row_map(scan, listing),
        agreement=agreement(scan, listing),
        treatments=glances(scan, findings),
        unreadable=scan.unreadable[:_MOST_LISTED],
    )


def _blamed(scan: Scan) -> list[tuple[str, int]]:
    """The columns with the most outliers that have a wrong cell in them."""
    guilty = (_guilty(reasons) for reasons in scan.reasons[: scan.flagged])
    return Counter(name for each in guilty for name in each).most_common(_MOST_BLAMED)


def _guilty(reasons: list[Reason]) -> list[str]:
    """The columns to blame."""
    return [*dict.fromkeys(r.columns[0] for r in reasons if r.blames_cell and r.columns)]


def _text(reason: Reason, fix: dict[str, Any] | None) -> str:
    """A reason that estimates the cell gives way to the fix, if that has another value."""
    if not (fix and fix["new"] and not fix["mark"] and reason.expected and reason.columns[1:]):
        return reason.text
    numbers = pl.Series(re.findall(r"-?[\d,.]*\d", reason.text), dtype=pl.String)
    if fix["new"] in reason.text or is_among(numbers, [fix["new"]]).any():
        return reason.text
    return f"{fix['column']} is {fix['value']}: {fix['reason']}"


def _finding(scan: Scan, finding: Finding, listing: Listing, plots: Plots) -> dict[str, Any]:
    unlisted = finding.rows[~np.isin(finding.rows, listing.positions)]
    return {
        "finding": finding,
        "twins": (twins := side_by_side(scan, finding, listing)),
        "plot": None if twins else plots.of(finding),
        "unlisted": len(unlisted),
        "numbers": (unlisted[:_MOST_NUMBERS] + 1).tolist(),
    }


def _row(
    listing: Listing, place: int, sparks: Sparks | None, fixed: dict[tuple, Any]
) -> dict[str, Any]:
    """What was expected stands once, in a reason. Beside a cell stands only its fix."""
    row = int(listing.positions[place])
    reasons, cells = listing.reasons[place], listing.cells[place]
    guilty, told = _guilty(reasons), reasons[:MOST_REASONS]
    about_cells = (each for each in told if each.kind not in (DUPLICATE, WHOLE_VECTOR))
    given = dict.fromkeys(n for each in about_cells for n in each.columns if n not in guilty)
    return {
        "name": listing.name(cells),
        "reasons": [
            (_text(each, fixed.get((row, *each.columns[:1]))), sparks and sparks.of(place, each))
            for each in told
        ],
        "untold": len(reasons) - len(told),
        "guilty": [(n, cells[n], fixed.get((row, n))) for n in guilty if n in cells][:_MOST_GUILTY],
        "given": [(name, cells[name]) for name in given if name in cells][:_MOST_GIVEN],
    }
