"""A study of a file, a folder or a raw table, from the input to the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from outvote.core.atomic import only_for
from outvote.core.parallel import at_most
from outvote.default.detector import Detector
from outvote.default.fitting import method_input
from outvote.io.opening import open_source
from outvote.io.settings import ReadOptions
from outvote.io.source import naming
from outvote.scanning.checkpoints import Checkpoints, digest
from outvote.scanning.intake import Intake
from outvote.sensitivity.results import Study
from outvote.sensitivity.running import study
from outvote.table.spelling import Spelling


def study_source(
    method: Any,
    source: Any,
    *,
    label: str | None = None,
    ignore: Iterable[str] = (),
    reading: ReadOptions | None = None,
    spelling: Spelling | None = None,
    report: Path | None = None,
    cache: Path | None = None,
    **options: Any,
) -> Study:
    """`study` of the rows as `scan` would give them to the method.

    Without a `cache`, finished runs are kept in the current folder until the study ends.
    """
    opened, spelling = open_source(source, reading), spelling or Spelling()
    opened.check_outputs([report])
    with at_most(options.get("n_jobs")):
        intake = Intake.of(opened, label, 0, None)
        with naming(opened.name):
            detector = Detector(decimal=spelling.decimal, date_order=spelling.date_order)
            intake.keep_out(detector, ignore)
            X, y = method_input(method, intake.sample.data, detector.choices()), _labels(intake)
    folder = cache or Path(f".outvote-study-{digest(X, method, options | {'n_jobs': 0})[:12]}")
    with only_for(opened.audience):
        result = study(method, X, y, cache=folder, **options)
        if report:
            from outvote.report.study_page import write_study_report

            write_study_report([result], opened.name, report)
    if cache is None:
        Checkpoints(folder).clear()
    return result


def _labels(intake: Intake) -> np.ndarray | None:
    if (label := intake.label) is None:
        return None
    y = label.truth(intake.sample.cells.frame()[label.column])[0][intake.readable()]
    if blanks := np.isnan(y).sum():
        raise ValueError(f"the label {label.column!r} is blank in {blanks:,} rows")
    return y
