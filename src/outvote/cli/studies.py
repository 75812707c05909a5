"""What `study` does, from the input to the last output."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from outvote.auto.detector import Detector
from outvote.auto.inputs import embed
from outvote.auto.methods import build_method
from outvote.auto.vector_model import as_input
from outvote.cli.terminal import new_console, new_table, printable
from outvote.detectors.covariance import Mahalanobis
from outvote.io.checkpoints import Checkpoints, digest
from outvote.io.inputs import ImageSource, open_input
from outvote.io.scanning import choose_label, keep_out_of_features
from outvote.io.source import TableSource, naming
from outvote.io.writers import check_outputs
from outvote.sensitivity.runs import study


def run_study(
    pattern: str,
    method: str,
    label: str | None,
    ignore: list[str],
    grid: str | None,
    cache: Path | None,
    report: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    if (detector := build_method(method)) is None:
        raise ValueError("the default has no hyperparameters to study; name another --method")
    points = _parse_grid(grid)
    with open_input(pattern) as source:
        check_outputs([report], source.paths)
        X, y = _read(source, detector, label, ignore)
    folder = cache or Path(
        f".outvote-study-{digest(X, method, grid, options | {'n_jobs': 0})[:12]}"
    )
    result = study(detector, X, y, grid=points, cache=folder, **options)
    if report:
        from outvote.report.study import write_study_report

        write_study_report([result], source.name, report)
    if cache is None:
        Checkpoints(folder).clear()
    if as_json:
        print(json.dumps(result.summary(), indent=2))
    else:
        _print_summary(result.summary(), report)


def _parse_grid(text: str | None) -> Any:
    try:
        grid = None if text is None else json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"--grid is not JSON: {error}") from error
    if text is not None and not (isinstance(grid, dict) and grid):
        raise ValueError("""--grid must look like '{"name": [1, 2]}'""")
    return grid and {
        name: each if isinstance(each, list) else [each] for name, each in grid.items()
    }


def _read(
    source: TableSource | ImageSource, detector: Any, label: str | None, ignore: list[str]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows as `scan --method` would give them to the detector, and their labels."""
    frame: Any = source.frame if isinstance(source, ImageSource) else source.sample(0)[0].data
    with naming(source.name):
        known = choose_label(label, source, frame)
        y: Any = known and known.truth(frame[known.column])[0]
        if isinstance(source, ImageSource):
            vectors = embed(
                source.images, "pixels" if hasattr(detector, "learning_rate") else "auto"
            )
            unreadable = list(getattr(source.images, "problems", {}))
            X = as_input(detector, vectors.embedder, vectors.vectors)
            y = None if y is None else np.delete(y, unreadable)
        else:
            preparer = Detector(method=Mahalanobis(), columns=dict.fromkeys(ignore, "ignore"))
            keep_out_of_features(preparer, frame.columns, known)
            X = preparer.fit(frame).coordinates(frame)
        if known and np.isnan(y).any():
            raise ValueError(f"the label {known.column!r} is blank in {np.isnan(y).sum():,} rows")
    return X, y


def _print_summary(summary: dict[str, Any], report: Path | None) -> None:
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
