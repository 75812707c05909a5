"""The report of `scan` and `score`. Its size does not depend on the input's."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from outvote.auto.vector_model import VectorModel
from outvote.features.table.source import Table
from outvote.io.findings import Findings
from outvote.io.inputs import ImageSource
from outvote.report import gallery
from outvote.report.overview import agreement, row_map, score_chart
from outvote.report.page import write_page
from outvote.report.sparks import Sparks

_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS, _MOST_LISTED = 25, 200, 16, 200


def write_report(findings: Findings, ids: list[str], path: Path) -> None:
    source, model = findings.source, findings.detector.model_
    shown = min(int(np.clip(findings.flagged, _LEAST_ROWS, _MOST_ROWS)), len(findings.reasons))
    cards = []
    if isinstance(source, ImageSource) and isinstance(model, VectorModel):
        cards = gallery.gallery(findings, source, model)
    columns, sparks = _columns_shown(findings, ids[:3], shown), _sparks(findings, shown)
    blamed = Counter(reasons[0].columns[0] for reasons in findings.reasons[: findings.flagged])
    write_page(
        "scan.html",
        path,
        findings=findings,
        name=Path(source.name).name or source.name,
        ids=ids[:3],
        columns=columns,
        rows=[
            _row(findings, index, [*ids[:3], *columns], sparks)
            for index in range(len(cards) or shown)
        ],
        backgrounds=sparks.backgrounds.values() if sparks else [],
        cards=cards,
        blamed=blamed.most_common(8) if sparks else [],
        scores=score_chart(findings),
        map=row_map(findings, shown),
        agreement=agreement(findings, max(shown, len(cards))),
        treatments=findings.detector.columns_[:_MOST_LISTED],
        unreadable=[(Path(path).name, why) for path, why in findings.unreadable()[:_MOST_LISTED]],
    )


def _columns_shown(findings: Findings, ids: list[str], shown: int) -> list[str]:
    """Only columns that were scored, since the report may be mailed; the most blamed, if many."""
    scored = [
        each.name
        for each in findings.detector.columns_
        if each.kind != "ignore" and each.name not in ids
    ]
    blame = Counter(
        name for reasons in findings.reasons[:shown] for each in reasons for name in each.columns
    )
    chosen = set(sorted(scored, key=lambda name: -blame[name])[:_MOST_CELLS])
    return [name for name in scored if name in chosen]


def _sparks(findings: Findings, shown: int) -> Sparks | None:
    model = findings.detector.model_
    if isinstance(model, VectorModel):
        return None
    tables = (
        Table(cells).matched(model.schema)
        for cells in (findings.sample.cells, findings.oddest.cells[:shown])
    )
    sample, oddest = (model.cells.evidence(table.read(schema)) for table, schema in tables)
    return Sparks(model.schema, np.r_[sample.shaped, oddest.shaped], sample.cells, oddest.cells)


def _row(
    findings: Findings, index: int, columns: list[str], sparks: Sparks | None
) -> dict[str, Any]:
    position, reasons = int(findings.oddest.positions[index]), findings.reasons[index]
    marks = {name: "given" for each in reasons for name in each.columns[1:]}
    marks |= {each.columns[0]: "guilty" for each in reasons}
    return {
        "number": position + 1,
        "score": float(findings.scores[position]),
        "flagged": bool(findings.scores[position] > findings.detector.threshold_),
        "reasons": [(each.text, sparks and sparks.of(index, each)) for each in reasons],
        "cells": {name: (findings.cell_text(index, name), marks.get(name, "")) for name in columns},
    }
