"""The result of a scan, which the terminal, the output file and the report all show."""

import os
from copy import copy
from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outvote.core.atomic import only_for, replacing
from outvote.default.detector import Detector
from outvote.default.reason import Reason
from outvote.io.source import Source
from outvote.io.writers import output_format, write_table
from outvote.pipeline.accepting import ACCEPTED, Sifted, weighed_without_marks
from outvote.pipeline.across.survey import Conclusion, Survey
from outvote.pipeline.annotating import annotated, as_read
from outvote.pipeline.collector import LEAST_EXPLAINED, Held, Scored
from outvote.pipeline.findings import Finding, gather
from outvote.pipeline.summary import counts_of, summary_of
from outvote.table.text import as_text

_CELL_COLUMNS = {"row": pl.Int64} | dict.fromkeys(
    ["column", "value", "expected", "kind", "reason"], pl.String
)


class Scan:
    """What `scan` and `score` return.

    Attributes
    ----------
    scores, flags : ndarray
        For each row, how odd it is, and whether that is past the cut-off. An image that could not
        be read scores NaN.
    findings : list of Finding
        The most important first. Every flagged row is in one.
    cells : polars.DataFrame
        The cells that are held to be wrong: `row` (from 0), `column`, `value`, `expected`, `kind`
        and `reason`.
    passed : bool
        False if the batch as a whole is broken.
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
        scorer: Detector,
        scored: Scored,
        surveys: list[Survey],
        ids: list[str],
    ) -> None:
        self.source, self.model, self.scores = source, model, scored.scores
        self._fitted = copy(scorer)  # reasons are worked out later, perhaps after another fit
        self._texts: dict[str, list[str | None]] = {}
        self._conclusions: list[Conclusion] = []
        self._by_model = scored.scores > model.threshold_  # and acquitted by no survey
        for survey in surveys:
            conclusion = survey.conclude(self.scores)
            self._conclusions.append(conclusion._replace(scores=np.empty(0)))
            self.scores = conclusion.scores
            self._by_model &= self.scores > model.threshold_
            self._by_model[list(conclusion.claimed)] = False
        self._sifted = Sifted()
        self._settle(replace(scored, scores=self.scores))
        if model.feedback_ or ACCEPTED in model.memory_:
            self._leave_out_the_fine()
        self.ids = ids or source.naming_columns or self._identifiers()

    def _settle(self, scored: Scored) -> None:
        self._scored, self.scores, threshold = scored, scored.scores, self.model.threshold_
        self.flags, self.accuracy = self.scores > threshold, scored.measure(self.scores)
        self.oddest = scored.oddest(threshold, self.model.n_features_in_)

    def _leave_out_the_fine(self) -> None:
        surveyed = {each.id for one in self._conclusions for each in one.findings}
        findings, fine = weighed_without_marks(self.findings, surveyed, self._fitted, self.oddest)
        self._sifted = sifted = Sifted.of(findings, self.model.memory_, len(self.scores), fine)
        self._conclusions = [*map(sifted.concluded, self._conclusions)]
        vars(self)["findings"] = sifted.kept
        if len(sifted.released):
            scores, self._by_model[sifted.released] = self.scores.copy(), False
            scores[sifted.released] = np.median(np.fmin(scores, self.model.threshold_))
            del self._model_reasons  # other rows are now the oddest
            self._settle(replace(self._scored, scores=scores))

    @cached_property
    def reasons(self) -> list[list[Reason]]:
        """Of each of the `oddest` rows."""
        reasons = []
        for row, told in zip(self.oddest.positions.tolist(), self._model_reasons, strict=True):
            own = self._sifted.heard(told)
            across = [each for one in self._conclusions for each in one.reasons(row)]
            reasons.append([*across, *own] if self._by_model[row] or not across else across)
        return reasons

    @cached_property
    def _model_reasons(self) -> list[list[Reason]]:
        """Past the first few, a row that only a survey has flagged needs none."""
        wanted = self._by_model[self.oddest.positions]
        wanted[:LEAST_EXPLAINED] = True
        told = iter(self._fitted.explain(self.oddest.rows[np.flatnonzero(wanted)], most=None))
        return [next(told) if each else [] for each in wanted]

    @cached_property
    def typical(self) -> Held:
        return self._scored.typical(self.model.n_features_in_)

    @cached_property
    def findings(self) -> list[Finding]:
        own = np.flatnonzero(self._by_model[self.oddest.positions])
        explained, reasons = self.oddest.positions[own], [self._model_reasons[i] for i in own]
        flagged = np.flatnonzero(self._by_model)
        findings = gather(self.scores, flagged, explained, reasons, self.source.noun)
        findings += [each for one in self._conclusions for each in one.findings]
        return sorted(findings, key=lambda each: -each.weight)

    @cached_property
    def cells(self) -> pl.DataFrame:
        lines = [
            (row, name, self.cell_text(index, name), each.expected, each.kind, each.text)
            for index, row in enumerate(self.oddest.positions[: self.flagged].tolist())
            for each in self.reasons[index]
            if each.blames_cell
            for name in each.columns[:1]
        ]
        return pl.DataFrame(lines, _CELL_COLUMNS, orient="row").sort("row", maintain_order=True)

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
        notes = [*self.source.notes, *self._scored.notes, *self._sifted.notes]
        notes += [note for each in self._conclusions for note in each.notes]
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

    def summary(self, top: int = 10) -> dict[str, Any]:
        """The result as `--json` prints it, with the `top` oddest rows. Rows count from 1."""
        return summary_of(self, top)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Every row with its results. The name's ending picks the format."""
        self.source.check_outputs([Path(path)])
        told = zip(self.oddest.positions[: self.flagged].tolist(), self.reasons, strict=False)
        texts = {row: " | ".join(map(str, own)) for row, own in told} | self.source.problems
        spelling = getattr(self.oddest.rows, "spelling", None)
        style = as_read(self.source.style, self._fitted, self.oddest.cells.columns, spelling)
        if output_format(Path(path)) == ".xlsx":
            style = style._replace(marks=self._marks())
        parts = annotated(self.source.parts(), self.scores, self.model.threshold_, texts)
        with only_for(self.source.audience):
            write_table(Path(path), parts, style)

    def write_cells(self, path: str | os.PathLike[str]) -> None:
        """`cells`, with the rows counted from 1 as the command line counts them."""
        self.source.check_outputs([Path(path)])
        style = self.source.style._replace(untyped=frozenset())
        with only_for(self.source.audience):
            write_table(Path(path), [self.cells.with_columns(pl.col("row") + 1)], style)

    def report(self, path: str | os.PathLike[str]) -> None:
        """One HTML file that fetches nothing."""
        self.source.check_outputs([Path(path)])
        page = self._page().encode(errors="replace")
        with only_for(self.source.audience), replacing(path) as file:
            file.write(page)

    def __repr__(self) -> str:
        return "\n- ".join([f"{self.source.name}: {self.headline}", *map(str, self.findings[:10])])

    def _repr_html_(self) -> str:
        """In a frame of its own, so that neither its style nor its script meets the notebook's."""
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:700px;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self._page())}"></iframe>'

    def _page(self) -> str:
        from outvote.report.scan_page import render

        return render(self)

    def _marks(self) -> dict[tuple[int, str], str]:
        names = self.cells["column"].unique().to_list()
        found = self._fitted.find_columns(names, self.oddest.cells.columns)
        written = dict(zip(names, found, strict=True))
        cells = self.cells.select("row", "column", "reason").iter_rows()
        return {(row, written[name]): why for row, name, why in cells}

    def _identifiers(self) -> list[str]:
        names = (each.name for each in self.model.columns_ if each.names_rows)
        return [name for name in names if name in self.oddest.cells.columns][:1]
