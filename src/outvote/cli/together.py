"""`scan --all`."""

from json import dumps
from typing import Any

from rich.text import Text

import outvote
from outvote.cli.terminal import new_console, new_table, printable
from outvote.core.stores import shown

_FOR_ALL = "cells", "report", "feedback", "encoding", "decimal", "date_order"
_FOR_THE_RUN = "source", "all_tables", "top", "json", "seed", "jobs", "scheduler"
_FINDINGS, _RELATIONS = 20, 20


def scan_all(context: Any) -> None:
    """`context` is Click's, for the command `scan`."""
    given = context.params
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name).name != "DEFAULT"
        if is_given and option.name not in (*_FOR_ALL, *_FOR_THE_RUN):
            raise ValueError(
                f"{option.opts[0]} is for one table, so it does not go with --all, "
                "which writes --report and --cells"
            )
    options = {name: given[name] for name in _FOR_ALL}
    with outvote.on_cluster(given["scheduler"]):
        scans = outvote.scan_all(
            given["source"], random_state=given["seed"], n_jobs=given["jobs"], **options
        )
    if given["json"]:
        print(dumps(scans.summary(given["top"]), indent=2))
    else:
        _print(scans, [given[name] for name in ("cells", "report") if given[name]])


def _print(scans: "outvote.Scans", written: list[str]) -> None:
    console, table = new_console(), new_table("", "table", "severity", "finding", "rows", right=1)
    console.print(printable(f"{scans.name}: {scans.headline}"), style="bold")
    for place, (name, finding) in enumerate(scans.findings[:_FINDINGS], 1):
        rows = [*map(str, finding.rows[:3] + 1), *["..."] * (len(finding.rows) > 3)]
        severity = Text(finding.severity, "bold red" if finding.severity == "error" else "dim")
        texts = Text(printable(name)), severity, Text(printable(finding.text))
        table.add_row(str(place), *texts, Text(", ".join(rows), "dim"))
    if scans.findings:
        console.print("", table, "")
    lines = [f"Checked: {each}" for each in scans.relations[:_RELATIONS]]
    if len(scans.findings) > _FINDINGS or len(scans.relations) > _RELATIONS:
        lines.append("There is more in --report and --json")
    lines += [f"Not scanned: {name}: {cause}" for name, cause in scans.skipped.items()]
    for line in [*lines, *(f"Wrote {shown(path)}" for path in written)]:
        console.print(printable(line), soft_wrap=True)
