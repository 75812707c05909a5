"""`scan_all`: every table of a database, each checked against the others."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from outvote.checks.tables.check import Survey, survey
from outvote.checks.tables.links import Link
from outvote.checks.tables.relation import Relation
from outvote.core.atomic import only_for, replacing
from outvote.core.faults import reporting_bugs
from outvote.core.progress import progress
from outvote.default.detector import Detector
from outvote.io.catalogs import Catalog, open_catalog
from outvote.io.sampling import pick
from outvote.io.settings import ReadOptions
from outvote.io.style import Style
from outvote.io.writers import output_format, write_table
from outvote.scanning.marks import Marks
from outvote.scanning.result import Scan
from outvote.scanning.run import PathLike, scan
from outvote.table.numbers import Decimal
from outvote.table.times import DateOrder
from outvote.wording.findings import Finding
from outvote.wording.tables import link_text, total_text
from outvote.wording.words import counted


class Scans(dict[str, Scan]):
    """What `scan_all` returns: each table's `Scan`, by its name.

    Attributes
    ----------
    links : list of Link
        The foreign keys, each with its `table`, `columns`, `parent`, `keys` and `is_declared`.
    totals : list of Total
        Each `column` that was found to be a total of the lines of a `link`.
    skipped : dict
        The tables that could not be scanned, each with the cause.
    """

    def __init__(
        self, scans: dict[str, Scan], catalog: Catalog, surveyed: Survey, skipped: dict[str, str]
    ) -> None:
        super().__init__(scans)
        self.name, self.skipped, self._catalog = catalog.name, skipped, catalog
        self.links, self.totals = surveyed.links, surveyed.totals

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each with its table's name. Errors lead, and among them those between tables."""
        found = [(name, finding) for name, each in self.items() for finding in each.findings]
        return sorted(found, key=lambda each: _rank(each[1]))

    @property
    def cells(self) -> pl.DataFrame:
        """Every scan's `cells`, after the name of their `table`."""
        return pl.concat(
            s.cells.select(pl.lit(n).alias("table"), pl.all()) for n, s in self.items()
        )

    @property
    def relations(self) -> list[str]:
        """The links and the totals, in words."""
        return [*map(link_text, self.links), *map(total_text, self.totals)]

    @property
    def headline(self) -> str:
        rows, tables = sum(each.scored for each in self.values()), counted(len(self), "table")
        found = counted(len(self.findings), "finding") if self.findings else "nothing unusual"
        skipped = f"; {len(self.skipped):,} more not scanned" * bool(self.skipped)
        return f"{found} in {tables} of {counted(rows, 'row')}{skipped}"

    def summary(self, top: int = 10) -> dict[str, Any]:
        """The result as `--json` prints it, with each table's `top` oddest rows."""
        return {
            "input": self.name,
            "links": [each._asdict() for each in self.links],
            "totals": [*map(total_text, self.totals)],
            "skipped": self.skipped,
            "tables": {name: each.summary(top) for name, each in self.items()},
        }

    def write_cells(self, path: PathLike) -> None:
        """`cells`, with the rows counted from 1."""
        with _writing(self._catalog, [Path(path)]):
            write_table(Path(path), [self.cells.with_columns(pl.col("row") + 1)], Style())

    def report(self, path: PathLike) -> None:
        """One HTML file for all tables, which fetches nothing."""
        from outvote.report.tables_page import render

        with _writing(self._catalog, [Path(path)]), replacing(path) as file:
            file.write(render(self).encode(errors="replace"))

    def __repr__(self) -> str:
        lines = (f"{name}: {finding}" for name, finding in self.findings[:10])
        return "\n- ".join([f"{self.name}: {self.headline}", *lines])


def scan_all(
    source: Any,
    *,
    cells: PathLike | None = None,
    report: PathLike | None = None,
    feedback: PathLike | Iterable[PathLike] | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Scans:
    """Scan every table, and find keys that point nowhere and totals that disagree with their lines.

    Parameters
    ----------
    source : path, URL or dict
        A database, a workbook, a folder with a table in each file or subfolder, or a dict of
        anything that `scan` takes.
    cells, report : path or None
        Where to write the wrong cells and the report, each for all tables.
    feedback : path, list of paths, or None
        Files of marks from an earlier report. Each applies to the table that it was made for.
    encoding, decimal, date_order, random_state, n_jobs
        As in `scan`, for every table.
    """
    common: dict[str, Any] = {"decimal": decimal, "date_order": date_order}
    common |= {"random_state": random_state, "n_jobs": n_jobs}
    Detector(**common).choices()  # a bad setting is no table's fault
    if cells:
        output_format(Path(cells))
    catalog = open_catalog(source, ReadOptions(encoding))
    marks = _by_table(feedback, catalog)
    skipped, scans = dict(catalog.unreadable), {}
    outputs = [Path(each) for each in (cells, report) if each]
    with _writing(catalog, outputs, [path for each in marks.values() for path in each]):
        surveyed = _survey(catalog, decimal, skipped)
    with progress("Scanning", len(surveyed.faults)) as advance:
        for name, faults in surveyed.faults.items():
            with _skipping(name, skipped):
                table = catalog.tables[name]
                related = [each.evidence(pick(table.parts(), each.found.rows)) for each in faults]
                scans[name] = scan(table, related=related, feedback=marks.get(name), **common)
            advance(1)
    if not scans:
        causes = "; ".join(f"{name}: {why}" for name, why in [*skipped.items()][:3])
        raise ValueError(f"{catalog.name}: no table can be scanned ({causes or 'it has none'})")
    result = Scans(scans, catalog, surveyed, skipped)
    for path, write in ((cells, result.write_cells), (report, result.report)):
        if path:
            write(path)
    return result


def _by_table(feedback: Any, catalog: Catalog) -> dict[str, list[Path]]:
    found = {name: list[Path]() for name in catalog.tables}
    paths = [feedback] if isinstance(feedback, str | os.PathLike) else feedback or []
    for marks in map(Marks.read, map(Path, paths)):
        if not (names := [name for name in found if Path(name).name == marks.input]):
            raise ValueError(f"{marks.path} is for {marks.input!r}, which is none of the tables")
        found[names[0]].append(marks.path)
    return found


def _survey(catalog: Catalog, decimal: Decimal | None, skipped: dict[str, str]) -> Survey:
    ends = [end for key in catalog.keys for end in (key[:2], key[2:])]
    tables = {}
    for name, source in catalog.tables.items():
        with _skipping(name, skipped):
            declared = [columns for table, columns in ends if table == name]
            tables[name] = Relation(name, source.parts(), declared, decimal)
    links = [Link(*key, True) for key in catalog.keys if {key.table, key.parent} <= set(tables)]
    with reporting_bugs("tables"):
        return survey(tables, links)


@contextmanager
def _skipping(name: str, skipped: dict[str, str]) -> Iterator[None]:
    """One table that is empty or unreadable does not cost the others their scans."""
    try:
        yield
    except ValueError as error:
        skipped[name] = str(error).removeprefix(f"{name}: ")


@contextmanager
def _writing(catalog: Catalog, paths: list[Path], in_use: Sequence[Path] = ()) -> Iterator[None]:
    """Outputs replace no table, and are as closed as every one of them."""
    with ExitStack() as audiences:
        for source in catalog.tables.values():
            source.check_outputs(paths, in_use)
            audiences.enter_context(only_for(source.audience))
        yield


def _rank(finding: Finding) -> tuple[bool, bool]:
    return finding.severity != "error", finding.kind not in ("orphan", "total")
