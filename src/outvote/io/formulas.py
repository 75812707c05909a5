"""Keeping text in a CSV file from running as a formula when a spreadsheet opens it."""

import polars as pl

_START = r"(\s*[=+\-@]|[\t\r])"
_UNIT = r"[%\p{Sc}\p{L}°][\p{L}/°²³]*[23]?"
# A signed amount with any unit, and the dashes that stand for a blank, compute nothing.
_HARMLESS = (
    rf"^\s*(-+|[-+]\s*(inf|\p{{Sc}}?\s*[\d.,:'\u2019\s]*\d[.,]?([eE][-+]?\d+)?\s*({_UNIT})?)?)\s*$"
)


def _runs(text: pl.Series) -> pl.Series:
    return text.str.contains(f"^{_START}") & ~text.str.contains(_HARMLESS)


def guarded(text: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run gets an apostrophe in front."""
    suspects = text.str.contains(f"^{_START}").arg_true()
    runs = suspects.filter(_runs(text.gather(suspects)))
    return text.clone().scatter(runs, "'" + text.gather(runs)) if len(runs) else text


def unguarded(text: pl.Series) -> pl.Series:
    marked = text.str.starts_with("'").arg_true()
    marked = marked.filter(_runs(text.gather(marked).str.slice(1)))
    return text.clone().scatter(marked, text.gather(marked).str.slice(1)) if len(marked) else text
