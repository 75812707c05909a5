"""Results as text for a person."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from outvote.core.stores import shown

if TYPE_CHECKING:
    from outvote.scanning.result import Scan
    from outvote.table.column import Column
    from outvote.wording.findings import Finding

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LISTED, _FINDINGS = 8, 12
_KINDS = {"number": "Numbers", "category": "Categories", "time": "Times", "ignore": "Not scored"}


def printable(text: object) -> str:
    """Control characters become visible, so that a cell cannot drive the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def new_console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    return console


def new_table(*headers: str, right: int = 0) -> Table:
    """The first `right` columns hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        table.add_column(
            Text(printable(header)), justify="right" if index < right else "left", overflow="fold"
        )
    return table


def print_scan(
    scan: "Scan", top: int, fitted: bool, written: list[Path | None], fixed: bool = False
) -> None:
    from outvote.wording.fixes import fixes_summary

    console, summary = new_console(), scan.summary(top)
    console.print(printable(f"{summary['input']}: {scan.headline}"), style="bold")
    if scan.findings:
        console.print("", _findings_table(scan.findings))
    if summary["oddest"]:
        console.print("", _oddest_table(summary["oddest"], scan.ids), "")
    lines = _treatments(scan.model.columns_) if fitted else []
    lines += [f"Note: {note}" for note in _abridged(scan.notes)]
    lines += _abridged([f"{path} is {cause}" for path, cause in scan.unreadable])
    if accuracy := scan.accuracy:
        lines.append(
            f"Against {accuracy.label} = {', '.join(accuracy.outlier_values)}: "
            f"AUROC {accuracy.auroc:.3f}, average precision {accuracy.average_precision:.3f}"
        )
    if fixed:
        lines.append(f"Fixes: {fixes_summary(scan.fixes)}")
    for line in lines + [f"Wrote {shown(path)}" for path in written if path]:
        console.print(printable(line), soft_wrap=True)


def _findings_table(findings: list["Finding"]) -> Table:
    table = new_table("", "severity", "finding", "rows", right=1)
    for place, finding in enumerate(findings[:_FINDINGS], 1):
        rows = ", ".join(str(row + 1) for row in finding.rows[:3]) + ", ..." * (
            len(finding.rows) > 3
        )
        severity = Text(finding.severity, "bold red" if finding.severity == "error" else "dim")
        table.add_row(str(place), severity, Text(printable(finding.text)), Text(rows, "dim"))
    if len(findings) > _FINDINGS:
        table.add_row(
            "", "", Text(f"and {len(findings) - _FINDINGS:,} more, in --report and --json", "dim")
        )
    return table


def _oddest_table(rows: list[dict[str, Any]], ids: list[str]) -> Table:
    table = new_table("row", "score", "outlier", *ids, "why", right=2)
    for row in rows:
        names = (Text(printable(name)[:80]) for name in row["id"].values())
        why = Text("\n".join(printable(reason["text"]) for reason in row["reasons"]))
        verdict = Text("yes", "bold red") if row["is_outlier"] else Text("no", "dim")
        table.add_row(
            str(row["row"]), f"{row['outlier_score']:#.3g}".rstrip("."), verdict, *names, why
        )
    return table


def _treatments(columns: list["Column"]) -> list[str]:
    lines = []
    for kind, title in _KINDS.items():
        own = [each for each in columns if each.kind == kind]
        names = [f"{each.name} ({each.remark})" if each.remark else each.name for each in own]
        if names:
            lines.append(f"{title}: {', '.join(_abridged(names, 12))}")
    return lines


def _abridged(items: list[str], most: int = _LISTED) -> list[str]:
    return items if len(items) <= most + 1 else [*items[:most], f"and {len(items) - most:,} more"]
