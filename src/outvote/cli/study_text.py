"""The grid that `study` is given, and the text that it prints."""

import json
from pathlib import Path
from typing import Any

from outvote.cli.terminal import new_console, new_table, printable


def parse_grid(text: str | None) -> Any:
    try:
        grid = None if text is None else json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"--grid is not JSON: {error}") from error
    if text is not None and not (isinstance(grid, dict) and grid):
        raise ValueError("""--grid must look like '{"name": [1, 2]}'""")
    return grid and {
        name: each if isinstance(each, list) else [each] for name, each in grid.items()
    }


def print_study(summary: dict[str, Any], report: Path | None) -> None:
    console = new_console()
    console.print(
        "{method}: {n_configs} of {grid_size} configurations, {n_seeds} x each, "
        "on {n_rows:,} rows, {setting} setting".format(**summary),
        style="bold",
    )
    if "mean_auroc" in summary:
        names = [
            "min",
            "lower_quartile",
            "median",
            "upper_quartile",
            "max",
            "mean",
            "lowest_loss",
            "hyper_ensemble",
        ]
        known = {
            name: summary[f"{name}_auroc"] for name in names if summary[f"{name}_auroc"] is not None
        }
        table = new_table("", *(name.replace("_", " ") for name in known), right=9)
        table.add_row("AUROC", *(f"{value:.3f}" for value in known.values()))
        console.print("", table)
    agreement = (
        "\nTwo configurations share {top_agreement:.0%} of their top {top_rows} rows, on average.\n"
    )
    table = new_table("moves the ranking by", "changing", right=1)
    for name, amount in summary["influence"].items():
        table.add_row(f"{amount:.3f}", printable(name))
    console.print(agreement.format(**summary), table)
    if report:
        console.print(printable(f"Wrote {report}"), soft_wrap=True)
