"""The marks that a scan was given, which its page shows and hands on with any new ones."""

from collections.abc import Iterator
from typing import Any

from outvote.report.listing import Listing
from outvote.report.page import clip
from outvote.scanning.fixes.choices import Choice, as_json
from outvote.scanning.fixes.listing import ACCEPTED, REFUSED
from outvote.scanning.result import Scan
from outvote.wording.findings import Finding
from outvote.wording.fixes import choice_text

_LONGEST_LABEL = 300
# A part of the file of marks, a key for what is marked if the page has it, its entry, and a label.
Mark = tuple[str, str | None, dict[str, Any], str]


def earlier_marks(
    scan: Scan, findings: list[Finding], listing: Listing, fixes: list[dict[str, Any]]
) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """The marks by the page's keys, and the entries for what it no longer shows."""
    marks = {f"fix:{place}": each["mark"] for place, each in enumerate(fixes) if each["mark"]}
    carried: list[dict[str, Any]] = []
    for part, key, entry, label in (
        *_findings(scan, findings),
        *_rows(scan, listing),
        *_fixes(scan, fixes),
    ):
        marks[key or f"earlier:{len(carried)}"] = entry["mark"]
        if key is None:
            carried.append({"part": part, "entry": entry, "label": clip(label, _LONGEST_LABEL)})
    return marks, carried


def _findings(scan: Scan, findings: list[Finding]) -> Iterator[Mark]:
    """One that is shown though it was marked fine has worsened, so the mark is not for it."""
    keys = {each.id: f"finding:{place}" for place, each in enumerate(findings)}
    for each in {f.id: f for marks in scan.reviews for f in marks.findings}.values():
        entry: dict[str, Any] = {"id": each.id, "mark": _word(each.is_real), "text": each.text}
        entry |= {"weight": each.weight, "count": each.size}
        yield "findings", keys.get(each.id) if each.is_real else None, entry, each.text


def _rows(scan: Scan, listing: Listing) -> Iterator[Mark]:
    """A row is known by its cells, and among equal ones by its number."""
    latest = {}
    for each in (row for marks in scan.reviews for row in marks.rows):
        names = scan.model.find_columns(listing.scored, [*each.cells]) if listing.scored else []
        cells = dict(zip(listing.scored, map(each.cells.get, names), strict=True)) or each.cells
        latest[as_json(cells), each.row] = each._replace(cells=cells)
    places: dict[tuple[str, int | None], int] = {}
    for place, (row, own) in enumerate(zip(listing.positions.tolist(), listing.cells, strict=True)):
        places[content := as_json({name: own[name] for name in listing.marked}), row] = place
        if listing.marked:
            places.setdefault((content, None), place)
    for (content, row), each in latest.items():
        found = places.get((content, row), places.get((content, None)))
        entry = {"row": row + 1, "mark": _word(each.is_real), "cells": each.cells}
        label = f"{scan.source.noun} {row + 1}: {', '.join(filter(None, each.cells.values()))}"
        yield "rows", None if found is None else f"row:{found}", entry, label


def _fixes(scan: Scan, fixes: list[dict[str, Any]]) -> Iterator[Mark]:
    shown = {Choice(*map(each.get, Choice._fields)).subject for each in fixes}  # type: ignore[arg-type]
    for each in {c.subject: c for marks in scan.reviews for c in marks.fixes}.values():
        if each.subject not in shown:
            entry = each._asdict() | {"mark": ACCEPTED if each.is_accepted else REFUSED}
            del entry["is_accepted"]
            yield "fixes", None, entry, choice_text(each.column, each.value, each.new)


def _word(is_real: bool) -> str:
    return "real" if is_real else "fine"
