"""The options that several commands share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperGroup

from outvote.core.passwords import without_passwords


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error repeats the words that were not expected, and one may be a URL."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = without_passwords(message)
            raise


def column_option(flag: str, meaning: str) -> Any:
    return Option(flag, metavar="COL", help=meaning)


def file_option(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", help=help, readable=False)


def limit_threads(jobs: int | None) -> None:
    """polars, BLAS and PyTorch size their own pools when they are first imported."""
    for library in ("POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM") if jobs else ():
        os.environ[f"{library}_THREADS"] = str(jobs)


def parse_share(text: str) -> float | str:
    if text.lower() == "auto":
        return "auto"
    with suppress(ValueError):
        share = float(text.rstrip("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 0.5:
            return share
    raise ValueError(f"--contamination must be auto, or from 0 to 0.5 (50%); got {text!r}")


Input = Annotated[
    str,
    Argument(
        metavar="INPUT",
        help="A table, a folder of tables or images, a glob, a database URL, or - for stdin.",
    ),
]
Output = Annotated[
    Path | None,
    file_option(
        "--output",
        "-o",
        help="Write every row with its results: .csv, .tsv, .parquet, .xlsx or .jsonl.",
    ),
]
Cells = Annotated[
    Path | None, file_option("--cells", help="Write each wrong cell with its expected value.")
]
Report = Annotated[Path | None, file_option("--report", help="Write a self-contained HTML report.")]
Feedback = Annotated[
    list[Path] | None, file_option("--feedback", help="Learn from marks that a report wrote.")
]
Junit = Annotated[Path | None, file_option("--junit", help="Write the verdict as JUnit XML.")]
Markdown = Annotated[Path | None, file_option("--markdown", help="Write the findings as Markdown.")]
Rules = Annotated[Path | None, file_option("--rules", help="Apply a TOML file of rules.")]
Fix = Annotated[
    Path | None, file_option("--fix", help="Write a copy with the sure fixes made in it.")
]
Changes = Annotated[
    Path | None, file_option("--changes", help="Write each fix with the old value and the new.")
]
Passing = Annotated[
    Path | None, file_option("--passing", help="Write the rows that are not flagged, as they are.")
]
Flagged = Annotated[
    Path | None, file_option("--flagged", help="Write the flagged rows, as they are.")
]
Gate = Annotated[
    bool, Option("--gate", help="Exit with 3 if the batch is broken, or a rule fails it.")
]
Label = Annotated[
    str | None,
    column_option(
        "--label", "Known outliers, only to report accuracy. COL=A,B names their values."
    ),
]
Id = Annotated[list[str] | None, column_option("--id", "Names the rows, and is not scored.")]
Ignore = Annotated[list[str] | None, column_option("--ignore", "Is carried along, and not scored.")]
Entity = Annotated[str, column_option("--entity", "Whose each row is: a column, auto or none.")]
Sequence = Annotated[
    str, column_option("--sequence", "What orders the rows: a column, auto or none.")
]
Top = Annotated[int, Option(min=0, max=200, help="How many of the oddest rows to print.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int | None, Option(min=1, help="Threads to use. By default, all cores.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
]
Encoding = Annotated[
    str | None, Option(help="Of a text file that is not UTF-8, UTF-16 or Windows-1252.")
]
Sheet = Annotated[str | None, Option(help="Of a workbook. By default, the largest.")]
Table = Annotated[
    str | None, Option(metavar="NAME", help="Of a database. By default, its only one.")
]
Query = Annotated[str | None, Option(metavar="SQL", help="The rows to read from a database.")]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="'.' or ',', if numbers read both ways.")
]
DateOrder = Annotated[
    str | None, Option(metavar="ORDER", help="dmy or mdy, if dates read both ways.")
]
