"""A scan in a line, and in plain types."""

from typing import TYPE_CHECKING, Any

from outvote.wording.words import counted

if TYPE_CHECKING:
    from outvote.scanning.result import Scan

VERSION = 1  # of the JSON. It rises when a field goes or changes its meaning.


def counts_of(scan: "Scan") -> str:
    total = counted(scan.scored, scan.source.noun)
    if not scan.flagged and scan.findings:
        return f"{counted(len(scan.findings), 'finding')} in {total}"
    if not scan.flagged:
        return f"nothing unusual in {total}"
    share = scan.flagged / scan.scored
    percent = f"{share:.1%}" if share >= 0.001 else f"{share:.3%}"
    found = counted(len(scan.findings), "finding")
    return f"{found}, with {counted(scan.flagged, 'outlier')} in {total} ({percent})"


def summary_of(scan: "Scan", top: int) -> dict[str, Any]:
    return {
        "version": VERSION,
        "input": scan.source.name,
        "rows": len(scan.scores),
        "flagged": scan.flagged,
        "threshold": scan.model.threshold_,
        "passed": scan.passed,
        **(scan.accuracy._asdict() if scan.accuracy else {}),
        "columns": [{"name": c.name, "kind": c.kind, "why": c.why} for c in scan.model.columns_],
        "notes": scan.notes,
        "unreadable": [{"path": path, "cause": cause} for path, cause in scan.unreadable],
        "findings": [each.summary() for each in scan.findings],
        "oddest": [
            {
                "row": row + 1,
                "id": {name: scan.cell_text(index, name) for name in scan.ids},
                "outlier_score": float(scan.scores[row]),
                "is_outlier": bool(scan.flags[row]),
                "reasons": [{"columns": r.columns, "text": r.text} for r in scan.reasons[index]],
            }
            for index, row in enumerate(scan.oddest.positions[:top].tolist())
        ],
    }
