"""The report of `scan` and `score`. Its size does not depend on the input's."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from outvote.pipeline.result import Scan
from outvote.report.gallery import gallery
from outvote.report.overview import agreement, row_map, score_chart
from outvote.report.page import render_page
from outvote.report.sparks import Sparks
from outvote.report.traces import trace_chart

_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS, _MOST_LISTED = 25, 200, 16, 200
_MOST_TRACES = 12


def render(scan: Scan) -> str:
    source, ids = scan.source, scan.ids
    shown = min(int(np.clip(scan.flagged, _LEAST_ROWS, _MOST_ROWS)), len(scan.reasons))
    cards, columns = gallery(scan), _columns_shown(scan, ids[:3], shown)
    sparks = Sparks(scan.typical.rows, scan.oddest.rows[:shown]) if columns else None
    blamed = Counter(reasons[0].columns[0] for reasons in scan.reasons[: scan.flagged])
    return render_page(
        "scan.html",
        scan=scan,
        name=Path(source.name).name or source.name,
        ids=ids[:3],
        columns=columns,
        rows=[
            _row(scan, index, [*ids[:3], *columns], sparks) for index in range(len(cards) or shown)
        ],
        backgrounds=sparks.backgrounds.values() if sparks else [],
        cards=cards,
        blamed=blamed.most_common(8) if sparks else [],
        traces=[(f.text, trace_chart(f.trace)) for f in scan.findings if f.trace][:_MOST_TRACES],
        scores=score_chart(scan),
        map=row_map(scan, shown),
        agreement=agreement(scan, max(shown, len(cards))),
        treatments=scan.model.columns_[:_MOST_LISTED],
        unreadable=[(Path(path).name, why) for path, why in scan.unreadable[:_MOST_LISTED]],
    )


def _columns_shown(scan: Scan, ids: list[str], shown: int) -> list[str]:
    """Only columns that were scored, since the report may be mailed; the most blamed, if many."""
    scored = [
        each.name for each in scan.model.columns_ if each.kind != "ignore" and each.name not in ids
    ]
    blame = Counter(
        name for reasons in scan.reasons[:shown] for each in reasons for name in each.columns
    )
    chosen = set(sorted(scored, key=lambda name: -blame[name])[:_MOST_CELLS])
    return [name for name in scored if name in chosen]


def _row(scan: Scan, index: int, columns: list[str], sparks: Sparks | None) -> dict[str, Any]:
    position, reasons = int(scan.oddest.positions[index]), scan.reasons[index]
    marks = {name: "given" for each in reasons for name in each.columns[1:]}
    marks |= {each.columns[0]: "guilty" for each in reasons}
    return {
        "number": position + 1,
        "score": float(scan.scores[position]),
        "flagged": bool(scan.scores[position] > scan.model.threshold_),
        "reasons": [(each.text, sparks and sparks.of(index, each)) for each in reasons],
        "cells": {name: (scan.cell_text(index, name), marks.get(name, "")) for name in columns},
    }
