"""What `scan` and `score` do, from the input to the last output."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import outvote
from outvote.auto.detector import Detector
from outvote.cli.terminal import print_findings, summarise
from outvote.core.base import Contamination
from outvote.core.checks import check_choice, check_number
from outvote.features.table.schema import match_names
from outvote.io.inputs import open_input
from outvote.io.options import ReadOptions
from outvote.io.scanning import checkpoints_for, examine
from outvote.io.source import naming
from outvote.io.writers import check_outputs, output_format


@dataclass
class Job:
    source: str
    output: Path | None
    report: Path | None
    label: str | None
    ids: list[str]
    top: int
    as_json: bool
    scheduler: str | None
    encoding: str | None
    sheet: str | None

    def run(
        self, detector: Any, fit: bool, save: Path | None = None, model: Path | None = None
    ) -> None:
        if self.output:
            output_format(self.output)
        options, checkpoints = ReadOptions(self.encoding, self.sheet), checkpoints_for(self.output)
        with open_input(self.source, options, getattr(detector, "n_jobs", None)) as source:
            check_outputs([self.output, self.report, save], [*source.paths, *filter(None, [model])])
            with outvote.on_cluster(self.scheduler):
                findings = examine(
                    source, detector, fit=fit, label=self.label, checkpoints=checkpoints
                )
            with naming(source.name):
                ids = (
                    match_names(self.ids, findings.oddest.cells.columns)
                    or findings.naming_columns()
                )
            if save:
                detector.save(save)
            if self.output:
                findings.write(self.output)
            if self.report:
                from outvote.report.scan import write_report

                write_report(findings, ids, self.report)
        checkpoints.clear()
        if self.as_json:
            print(json.dumps(summarise(findings, ids, self.top), indent=2))
        else:
            written = [path for path in (self.output, self.report, save) if path]
            print_findings(findings, ids, self.top, fit, written)


def parse_share(text: str) -> Contamination:
    if text.lower() == "auto":
        return "auto"
    try:
        share = float(text.rstrip("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        return check_number("share", share, 0, 0.5, "[]")
    except ValueError:
        raise ValueError(
            f"--contamination must be auto, or from 0 to 0.5 (50%); got {text!r}"
        ) from None


def load_detector(path: Path, decimal: Any, date_order: Any, n_jobs: int | None) -> Any:
    """A saved model, set to this machine's threads and to the spellings that were asked for."""
    detector = outvote.load(path)
    if isinstance(detector, Detector):
        detector.n_jobs = n_jobs
        if schema := getattr(detector.model_, "schema", None):
            schema = replace(
                schema,
                decimal=check_choice("--decimal", decimal or schema.decimal, (".", ",")),
                date_order=check_choice(
                    "--date-order", date_order or schema.date_order, ("dmy", "mdy", None)
                ),
                spelling_given=(bool(decimal), bool(date_order)),
            )
            detector.model_ = replace(detector.model_, schema=schema)
    return detector
