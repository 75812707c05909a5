"""What has happened to one column."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outvote.checks.batches.comparing import BLANK, UNKNOWN, Comparison, differs
from outvote.checks.batches.profile import LEVELS
from outvote.table.column import Feature, quoted
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Cycle
from outvote.table.text import as_levels, as_text, shapes

# How large a change must be, whatever the size of the batch.
LEAST_SHARE = 0.05  # of the rows, for blanks, words and new levels
_LEAST_LEVEL = 0.02  # of the rows, that a level had before it vanished
_LEAST_DISTANCE = 0.2  # about half a deviation, for a Gaussian
LEAST_FACTOR = 1.25  # less is inflation
_LEAST_MOVE = 0.1  # of the range of the middle nine tenths, by the average quantile
_NAMED = 3
MANY_LEVELS = 100  # more, of which none is common, are keys that come and go


class Change(NamedTuple):
    kind: str
    facts: dict[str, Any]  # for the wording
    variant: str = ""


def find_change(feature: Feature, compared: Comparison, column: pl.Series) -> Change | None:
    """The plainest account of it comes first."""
    if isinstance(feature, Cycle):  # its date speaks of blanks
        return _shifted_levels(feature, compared)
    found = _blanks(compared)
    if isinstance(feature, Category) and not feature.running:
        is_key = (
            len(feature.levels) > MANY_LEVELS and feature.counts[0] < 0.05 * feature.counts.sum()
        )
        return (
            found
            or _constant(compared)
            or (_keys if is_key else _levels)(feature, compared, column)
        )
    if isinstance(feature, Number):
        found = found or _words(compared, column)
        if len(compared.histogram.quantiles):
            return found or _constant(compared) or _moved(compared)
    return found


def _shares(compared: Comparison, bins: int | np.ndarray) -> dict[str, Any]:
    before, after = (
        counts[bins].sum() / counts.sum() for counts in (compared.before, compared.after)
    )
    return {"before": before, "after": after}


def _blanks(compared: Comparison) -> Change | None:
    shares = [own[BLANK] / own.sum() for own in (compared.before, compared.after)]
    # Near a half, a share moves more by itself than it does near none or all.
    if np.ptp(np.arcsin(np.sqrt(shares))) >= 0.2 and compared.share_moved(BLANK, LEAST_SHARE):
        return Change("blanks", _shares(compared, BLANK))
    return None


def _words(compared: Comparison, column: pl.Series) -> Change | None:
    if compared.after[UNKNOWN] and compared.share_moved(UNKNOWN, LEAST_SHARE):
        example = as_text(column)[int(np.isinf(compared.values).argmax())]
        return Change("words", _shares(compared, UNKNOWN) | {"example": example})
    return None


def _constant(compared: Comparison) -> Change | None:
    histogram = compared.histogram
    filled = np.arange(histogram.size + UNKNOWN)
    values = np.sort(compared.values[histogram.bins(compared.values) <= len(filled)])
    if len(values) < 2 or np.mean(values == (value := values[len(values) // 2])) < 0.995:
        return None
    if histogram.bins(np.array([value]))[0] == len(filled):
        return None
    others = np.delete(filled, histogram.bins(np.array([value])))
    if not compared.share_moved(others, _LEAST_LEVEL):
        return None
    before = compared.before[others].sum() / compared.before[filled].sum()
    return Change("constant", {"value": value, "before": before})


def _moved(compared: Comparison) -> Change | None:
    if not compared.distance(_LEAST_DISTANCE / 3):
        return None
    before, levels = compared.histogram.quantiles, LEVELS
    levels = levels if len(before) == len(levels) else np.array([0.05, 0.5, 0.95])
    after = np.quantile(compared.values[np.isfinite(compared.values)], levels)
    if scaled := _scaled(before, after, compared):
        return scaled
    low, middle, high = np.abs(levels[:, None] - [0.05, 0.5, 0.95]).argmin(axis=0)
    is_far = np.abs(after - before).mean() >= _LEAST_MOVE * (before[high] - before[low])
    if not (is_far and compared.distance(_LEAST_DISTANCE)):
        return None
    return Change("shift", {"was": before[[low, high, middle]], "is": after[[low, high, middle]]})


def _scaled(before: np.ndarray, after: np.ndarray, compared: Comparison) -> Change | None:
    if not (known := np.sign(before) * np.sign(after) > 0).any():
        return None
    factor = float(np.median(after[known] / before[known]))
    undone = replace(compared, values=_snapped(compared.values / factor, before))
    if max(factor, 1 / factor) < LEAST_FACTOR or not undone.is_alike():
        return None
    return Change("scale", {"factor": factor})


def _snapped(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """A factor is never exact, so a value within 2% of a quantile is taken for it."""
    nearest = quantiles[np.abs(np.nan_to_num(values)[:, None] - quantiles).argmin(axis=1)]
    return np.where(np.isclose(values, nearest, 0.02, 0), nearest, values)


def _levels(category: Category, compared: Comparison, column: pl.Series) -> Change | None:
    before, after = (own / own.sum() for own in (compared.before, compared.after))
    lost = np.flatnonzero((before >= _LEAST_LEVEL) & (after <= before / 10))
    gone = [code for code in lost[lost < len(before) - 3] if _has_vanished(code, compared)]
    new = _new_levels(category, compared, column)
    facts = {"gone": gone, "new": new, "after": after[UNKNOWN]}
    if gone and new:
        return Change("renamed", facts, category.spell(gone[0]))
    if gone:
        return Change(
            "vanished", facts | _shares(compared, np.array(gone)), category.spell(gone[0])
        )
    if new:
        return Change("appeared", facts)
    return _shifted_levels(category, compared)


def _keys(category: Category, compared: Comparison, column: pl.Series) -> Change | None:
    """New keys are a change only if they are written in a new form."""
    new = as_text(column.filter(compared.values == len(category.levels)))
    forms = shapes(pl.Series(category.labels, dtype=pl.String))["runs"]
    strange = new.filter(~shapes(new)["runs"].is_in(forms.implode()))
    if len(strange) < LEAST_SHARE * len(column) or not differs(
        0, category.counts.sum(), len(strange), len(column), compared.chance
    ):
        return None
    examples = [*map(quoted, strange.unique(maintain_order=True)[:_NAMED])]
    return Change("appeared", {"new": examples, "after": len(strange) / len(column)})


def _has_vanished(code: int, compared: Comparison) -> bool:
    """Unless it also came and went in training."""
    periods = compared.histogram.counts
    expected = periods.sum(axis=1) * compared.before[code] / compared.before.sum()
    counts = (
        compared.before[code],
        compared.before.sum(),
        compared.after[code],
        compared.after.sum(),
    )
    return not ((periods[:, code] <= expected / 10) & (expected > 5)).any() and differs(
        *counts, compared.chance
    )


def _new_levels(category: Category, compared: Comparison, column: pl.Series) -> list[str]:
    """If there are far more than the levels that training saw only once would suggest."""
    counts, (count, total) = category.counts, (compared.after[UNKNOWN], compared.after.sum())
    usual = (counts[:-1] <= 2).sum() + counts[-1]
    is_large = count / total >= LEAST_SHARE + 2 * usual / counts.sum()
    if not (is_large and differs(usual, counts.sum(), count, total, compared.chance)):
        return []
    new = column.filter(compared.values == len(category.levels))
    found = (
        pl.DataFrame({"level": as_levels(new), "text": as_text(new)})
        .group_by("level")
        .agg(pl.first("text"), pl.len())
    )
    return [quoted(each) for each in found.sort("len", "level", descending=True)["text"][:_NAMED]]


def _shifted_levels(category: Category, compared: Comparison) -> Change | None:
    if not compared.distance(_LEAST_DISTANCE):
        return None
    before, after = (
        own[: min(len(category.levels), len(own) - 3)] / own.sum()
        for own in (compared.before, compared.after)
    )
    code = int(np.abs(after - before).argmax())
    return Change("shift", _shares(compared, code) | {"level": code})
