"""The result of a scan, which the terminal, the output file and the report all show."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outvote.core.atomic import only_for, replacing
from outvote.core.seeds import generator, sample_rows
from outvote.default.detector import Detector
from outvote.io.copying import write_copy
from outvote.io.source import Source
from outvote.io.style import Style
from outvote.io.writers import output_format, write_table
from outvote.scanning.annotating import as_read
from outvote.scanning.ci import as_junit, as_markdown
from outvote.scanning.collector import LEAST_EXPLAINED, Held, Scored
from outvote.scanning.describing import Description
from outvote.scanning.fixes.listing import REFUSED, list_fixes
from outvote.scanning.marks import Marks
from outvote.scanning.resolve import Resolved
from outvote.scanning.rules.proposing import proposed_rules
from outvote.scanning.summary import counts_of, summary_of
from outvote.scanning.twins import twins_of
from outvote.scanning.writing import Results, write_results
from outvote.table.text import as_text
from outvote.wording.findings import Finding
from outvote.wording.reason import Reason

_PROPOSING_CELLS = 5_000_000  # rules are proposed from a sample of so many
_TEXT_COLUMNS = dict.fromkeys(["column", "value", "expected", "kind", "reason"], pl.String)
_CELL_COLUMNS = {"row": pl.Int64, **_TEXT_COLUMNS, "probability": pl.Float64}


class Scan:
    """What `scan` and `score` return. It does not change once it is built.

    Attributes
    ----------
    scores, flags : ndarray
        For each row, how odd it is, and whether that is past the cut-off. An image that could not
        be read scores NaN.
    findings : list of Finding
        The most important first. Every flagged row is in one.
    cells : polars.DataFrame
        The cells that are held to be wrong: `row` (from 0), `column`, `value`, `expected`, `kind`,
        `reason`, and the `probability` that the cell is wrong.
    duplicates : polars.DataFrame
        A line for each row that has a twin: `row` (from 0), its `group` (from 1), and the
        `probability` that it is the same record as another in that group.
    fixes : polars.DataFrame
        The changes that `write_fixed` makes: `row` (from 0), `column`, `value`, `new` and `reason`.
        Without `new` the cell is blanked, and without a `column` the row is dropped.
    passed : bool
        False if the batch as a whole is broken, or breaks a rule that fails it.
    model : Detector
    notes : list of str
        What to know of how the input was read and scored.
    accuracy : Accuracy or None
        Against the label, if there was one.
    """

    def __init__(
        self,
        source: Source,
        model: Detector,
        scored: Scored,
        resolved: Resolved,
        ids: list[str],
        reviews: Sequence[Marks] = (),
    ) -> None:
        self.reviews, self._causes = reviews, resolved.causes
        self.source, self.model, self.scores = source, model, resolved.scores
        self._fitted = copy(model)  # reasons are worded later, perhaps after another fit
        self._scored, self._description = (
            replace(scored, scores=self.scores),
            Description(resolved, source.noun),
        )
        self.flags, self.accuracy = self.scores > model.threshold_, scored.measure(self.scores)
        self.oddest = self._scored.oddest(model.threshold_, model.n_features_in_)
        self.ids = ids or source.naming_columns or self._identifiers()
        self.twins = twins_of(resolved.causes)
        self._texts: dict[str, list[str | None]] = {}

    @cached_property
    def reasons(self) -> list[list[Reason]]:
        """Of each of the `oddest` rows. Of those in no finding, only the first few have any."""
        reasons = self._description.reasons(self.oddest.positions)
        rest = [index for index, each in enumerate(reasons[:LEAST_EXPLAINED]) if not each]
        for index, each in zip(
            rest, self._fitted.explain(self.oddest.rows[np.array(rest, int)], None), strict=True
        ):
            reasons[index] = each
        return reasons

    @cached_property
    def typical(self) -> Held:
        return self._scored.typical(self.model.n_features_in_)

    @property
    def findings(self) -> list[Finding]:
        return self._description.findings

    @cached_property
    def cells(self) -> pl.DataFrame:
        lines, rows = {}, self.oddest.positions[: self.flagged]
        for index, reasons in enumerate(self._description.reasons(rows)):
            for each in (each for each in reversed(reasons) if (each.probability or 0) > 0.5):
                row, name = int(rows[index]), each.columns[0]
                told = each.expected, each.kind, each.text, each.probability
                lines[row, name] = row, name, self.cell_text(index, name), *told
        return pl.DataFrame([*lines.values()][::-1], _CELL_COLUMNS, orient="row").sort(
            "row", maintain_order=True
        )

    @property
    def duplicates(self) -> pl.DataFrame:
        return self.twins.drop("twin")

    @cached_property
    def offered_fixes(self) -> pl.DataFrame:
        """With those that a review refused, and with each one's `given` cells and `mark`."""
        evidence = [each for cause in self._causes for each in cause.evidence]
        return list_fixes(self.source, self._fitted, self._scored, evidence)

    @property
    def fixes(self) -> pl.DataFrame:
        return self.offered_fixes.filter(pl.col("mark").ne_missing(REFUSED)).drop("given", "mark")

    @property
    def passed(self) -> bool:
        return not any(each.fails for each in self.findings)

    @cached_property
    def flagged(self) -> int:
        return int(self.flags.sum())

    @property
    def scored(self) -> int:
        return len(self.scores) - len(self.source.problems)

    @property
    def notes(self) -> list[str]:
        notes = [*self.source.notes, *self._scored.notes, *self._description.notes]
        if self.flagged > len(self.oddest.positions):
            notes.append(f"only the {len(self.oddest.positions):,} oddest rows are given a reason")
        return notes

    @property
    def headline(self) -> str:
        return counts_of(self) if self.passed else f"the batch fails: {counts_of(self)}"

    @property
    def unreadable(self) -> list[tuple[str, str]]:
        """The path of each image that could not be read, and the cause."""
        return [(str(self.source.paths[row]), why) for row, why in self.source.problems.items()]

    def cell_text(self, index: int, column: str) -> str:
        """A cell of one of the `oddest` rows, as the input has it."""
        if column not in self._texts:
            (found,) = self._fitted.find_columns([column], self.oddest.cells.columns)
            self._texts[column] = as_text(self.oddest.cells[found]).to_list()
        return self._texts[column][index] or ""

    def cells_of(self, rows: np.ndarray) -> pl.DataFrame:
        """Any rows, in ascending order, as the input has them."""
        return self._scored.holding(rows).cells

    def summary(self, top: int = 10) -> dict[str, Any]:
        """The result as `--json` prints it, with the `top` oddest rows. Rows count from 1."""
        return summary_of(self, top)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Every row with its results. The name's ending picks the format."""
        self.source.check_outputs([Path(path)])
        told = zip(self.oddest.positions[: self.flagged].tolist(), self.reasons, strict=False)
        texts = {row: " | ".join(map(str, own)) for row, own in told} | self.source.problems
        style = self._style()
        if output_format(Path(path)) == ".xlsx":
            style = style._replace(marks=self._marks())
        results = Results(self.scores, self.model.threshold_, texts, self.duplicates)
        with only_for(self.source.audience):
            write_results(Path(path), self.source, results, style)

    def write_cells(self, path: str | os.PathLike[str]) -> None:
        """`cells`, with the rows counted from 1 as the command line counts them."""
        self._write_lines(Path(path), self.cells)

    def write_fixed(self, path: str | os.PathLike[str]) -> None:
        """A copy of the input with the `fixes` made, and every other cell as it was."""
        is_kept = np.ones(len(self.scores), bool)
        is_kept[self.fixes.filter(pl.col("column").is_null())["row"].to_numpy()] = False
        self._write_copy(Path(path), is_kept, self.fixes.drop_nulls("column"))

    def write_changes(self, path: str | os.PathLike[str]) -> None:
        """`fixes`, with the rows counted from 1. It is enough to undo them."""
        self._write_lines(Path(path), self.fixes)

    def write_passing(self, path: str | os.PathLike[str]) -> None:
        """The rows that are not flagged, as the input has them."""
        self._write_copy(Path(path), ~self.flags)

    def write_flagged(self, path: str | os.PathLike[str]) -> None:
        """The flagged rows, as the input has them."""
        self._write_copy(Path(path), self.flags)

    def write_rules(self, path: str | os.PathLike[str]) -> None:
        """What holds in the rows that are not flagged, as a file for `rules=`."""
        self.source.check_outputs([Path(path)])
        rows = np.flatnonzero(self.scores <= self._fitted.threshold_)
        most = max(_PROPOSING_CELLS // self._fitted.n_features_in_, LEAST_EXPLAINED)
        ordinary = self._scored.holding(rows[sample_rows(generator(0), len(rows), most)])
        text = proposed_rules(Path(self.source.name).name, self._fitted, ordinary)
        with only_for(self.source.audience), replacing(path) as file:
            file.write(text.encode(errors="replace"))

    def report(self, path: str | os.PathLike[str]) -> None:
        """One HTML file that fetches nothing."""
        self._write_bytes(Path(path), self._page().encode(errors="replace"))

    def write_junit(self, path: str | os.PathLike[str]) -> None:
        """XML for continuous integration, with a failed test for each finding that fails."""
        self._write_bytes(Path(path), as_junit(self))

    def write_markdown(self, path: str | os.PathLike[str]) -> None:
        """The headline, the findings and the notes."""
        self._write_bytes(Path(path), as_markdown(self))

    def __repr__(self) -> str:
        return "\n- ".join([f"{self.source.name}: {self.headline}", *map(str, self.findings[:10])])

    def _repr_html_(self) -> str:
        """In a frame of its own, so that neither its style nor its script meets the notebook's."""
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:700px;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self._page())}"></iframe>'

    def _page(self) -> str:
        from outvote.report.scan_page import render

        return render(self)

    def _style(self) -> Style:
        spelling = getattr(self.oddest.rows, "spelling", None)
        return as_read(self.source.style, self._fitted, self.oddest.cells.columns, spelling)

    def _write_bytes(self, path: Path, content: bytes) -> None:
        self.source.check_outputs([path])
        with only_for(self.source.audience), replacing(path) as file:
            file.write(content)

    def _write_lines(self, path: Path, lines: pl.DataFrame) -> None:
        self.source.check_outputs([path])
        style = self.source.style._replace(untyped=frozenset())
        with only_for(self.source.audience):
            write_table(path, [lines.with_columns(pl.col("row") + 1)], style)

    def _write_copy(
        self, path: Path, is_kept: np.ndarray, changes: pl.DataFrame | None = None
    ) -> None:
        self.source.check_outputs([path])
        with only_for(self.source.audience):
            write_copy(self.source, path, self._style(), is_kept, changes)

    def _marks(self) -> dict[tuple[int, str], str]:
        names = self.cells["column"].unique().to_list()
        found = self._fitted.find_columns(names, self.oddest.cells.columns)
        written = dict(zip(names, found, strict=True))
        cells = self.cells.select("row", "column", "reason").iter_rows()
        return {(row, written[name]): why for row, name, why in cells}

    def _identifiers(self) -> list[str]:
        names = (each.name for each in self.model.columns_ if each.names_rows)
        return [name for name in names if name in self.oddest.cells.columns][:1]
