"""What a spreadsheet does to codes: it drops their zeros, rounds them, or takes them for dates."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from outvote.checks.columns.fault import Fault, Found
from outvote.checks.columns.parsed import Parsed

# Whole numbers of any length are otherwise ordinary, so only its name shows that a code is padded.
_PADDED_NAME = re.compile(r"zip|post ?(al ?)?code|\b(plz|fips|ssn|isbn|ean|upc|gtin)\b", re.I)
_SCIENTIFIC = r"^\d([.,]\d{1,5})?[eE]\+?(09|[12]\d)$"
_MADE_DATE = r"^\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$"
_LEAST_DIGITS, _MOST_LOST = 4, 2


def find(sample: Parsed) -> Iterator[Fault]:
    named = {name for name in sample.roles if _PADDED_NAME.search(name.replace("_", " "))}
    for name in sample.with_role("code", "key", "quantity"):
        if name in named or (name not in sample.quantities and sample.is_text(name)):
            yield from _lost_zeros(sample, name, name in named)
    for name in sample.having(_SCIENTIFIC, "code", "key", "label", "quantity"):
        others = (text := sample.text(name)).filter(~text.str.contains(_SCIENTIFIC))
        lengths = others.filter(others.str.contains(r"^\d{10,}$")).str.len_chars()
        is_fixed = 2 * len(lengths) > len(others) and lengths.n_unique() <= 2
        if sample.roles[name] in ("code", "key") or name in named or is_fixed:
            yield Fault("scientific", (name,), partial(_matching, name, _SCIENTIFIC))
    for name in sample.having(_MADE_DATE, "label", "key"):
        if 2 * (text := sample.text(name)).str.contains(_MADE_DATE).sum() < text.count():
            yield Fault("dated", (name,), partial(_matching, name, _MADE_DATE))


def _lost_zeros(sample: Parsed, name: str, is_named: bool) -> Iterator[Fault]:
    digits = (text := sample.text(name)).filter(text.str.contains(r"^\d+$"))
    if 2 * len(digits) <= text.count():
        return
    lengths = digits.str.len_chars()
    width = int(lengths.mode().sort()[-1])
    if width < _LEAST_DIGITS or 2 * (lengths == width).sum() <= len(digits):
        return
    is_padded = digits.str.contains("^0+[1-9]") & (lengths == width)
    short = digits.filter(lengths == width - 1)
    # A few short codes are as likely mistyped, and those that start like the rest are cut off.
    short = short.filter(
        ~short.str.head(3).is_in(digits.filter(lengths == width).str.head(3).mode().implode())
    )
    if is_padded.any() or (is_named and short.n_unique() >= _LEAST_DIGITS):
        pattern = rf"^[1-9]\d{{{width - 1 - _MOST_LOST},{width - 2}}}$"
        starts = {*digits.filter(is_padded).str.head(2)}
        yield Fault("zeros", (name,), partial(_padded, name, pattern, width, starts), "column")


def _matching(name: str, pattern: str, table: Parsed) -> Found:
    return Found(table.text(name).str.contains(pattern).arg_true().to_numpy().astype(int))


def _padded(name: str, pattern: str, width: int, starts: set[str], table: Parsed) -> Found:
    """Where some codes have kept their zeros, the others must start as one of those does."""
    rows = _matching(name, pattern, table).rows
    right: pl.Series = table.text(name)[rows].str.zfill(width)
    if starts:
        is_known = right.str.head(2).is_in([*starts])
        rows, right = rows[is_known.to_numpy()], right.filter(is_known)
    return Found(rows, right.to_list())
