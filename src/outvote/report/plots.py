"""A plot for each finding: its rows against the sample, in the user's own units."""

from collections import Counter
from typing import Any

import numpy as np

from outvote.checks.evidence import Shift
from outvote.report.geometry import Axis, TimeAxis, bars, dots
from outvote.report.listing import Listing
from outvote.report.traces import trace_chart
from outvote.scanning.result import Scan
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Cycle, Date
from outvote.table.times import DAY
from outvote.wording.findings import Finding
from outvote.wording.reason import Reason

Plot = dict[str, Any]  # its "kind" names the macro that draws it

_LEFT, _RIGHT, _TOP, _BASE = 14, 386, 24, 150
_LEFT_OF_LABELS = 70  # where a plot begins that has labels beside it
_BINS, _MOST_DOTS, _MOST_STRIPS, _STRIP_HEIGHT = 36, 500, 5, 38
_USUAL_LEVELS, _ODD_LEVELS = 4, 4
_TIME_UNITS = (DAY, 3600, 60)  # in seconds
_LONG_TAIL = 25  # times the typical size, past which an axis is compressed


class Plots:
    def __init__(self, scan: Scan, listing: Listing) -> None:
        self._scan, self._listing, self._sample = scan, listing, scan.typical.rows

    def of(self, finding: Finding) -> Plot | None:
        if finding.trace:
            return {"kind": "series", **trace_chart(finding.trace)}
        if finding.shift:
            return _shift(finding.shift, finding.columns)
        reasons = {
            place: reason
            for place in self._listing.members(finding)
            for reason in self._listing.reasons[place]
            if reason.features and reason.kind == finding.kind
            if not reason.blames_cell or reason.columns[:1] == finding.columns[:1]
        }
        if reasons:
            likest = min(reasons.values(), key=lambda each: each.columns != finding.columns)
            members = sorted(reasons, key=lambda place: reasons[place] is not likest)
            return self._cells(members, likest)
        return self._whereabouts(finding.rows) if len(finding.rows) else None

    def _cells(self, members: list[int], reason: Reason) -> Plot:
        blamed, *given = reason.features
        if isinstance(blamed, Cycle):
            return self._cycle(members, blamed)
        groups = [each for each in given if type(each) is Category]
        if not isinstance(blamed, Number) or not self._can_draw(members, blamed):
            return self._levels(members, blamed.column, groups[0] if groups else None)
        others = [e for e in given if isinstance(e, Number) and self._can_draw(members, blamed, e)]
        if others and given[0] not in groups:
            return self._scatter(members, blamed, max(others, key=lambda e: self._tie(blamed, e)))
        if groups:
            return self._strips(members, blamed, groups[0])
        return self._histogram(members, blamed)

    def _values(self, members: list[int], *features: Feature) -> tuple[np.ndarray, np.ndarray]:
        """Of the sample and of the members, laid out (feature, row), where all are finite."""
        usual = np.array([self._sample.values(each) for each in features], float)
        odd = np.array([self._listing.rows.values(each)[members] for each in features], float)
        return usual[:, np.isfinite(usual).all(axis=0)], odd[:, np.isfinite(odd).all(axis=0)]

    def _can_draw(self, members: list[int], *features: Feature) -> bool:
        return all(each.size for each in self._values(members, *features))

    def _tie(self, first: Number, second: Number) -> float:
        """How closely they go together, by the covariance of their ranks."""
        values = self._values([], first, second)[0]
        ranks = np.array([np.sort(each).searchsorted(each) / len(each) for each in values])
        return abs(float(np.prod(ranks - ranks.mean(axis=1, keepdims=True), axis=0).mean()))

    def _histogram(self, members: list[int], blamed: Number) -> Plot:
        (usual,), (odd,) = self._values(members, blamed)
        x = _axis(blamed, usual, odd, _LEFT, _RIGHT)
        caption = f"{blamed.column} in these rows and in the others"
        return _marked_columns(caption, blamed.column, x, _binned(x, usual), odd)

    def _cycle(self, members: list[int], blamed: Cycle) -> Plot:
        (usual,), (odd,) = self._values(members, blamed)
        count, labels = len(blamed.levels), blamed.labels
        half = (_RIGHT - _LEFT) / count / 2
        x = Axis([0, count - 1], _LEFT + half, _RIGHT - half, spell=lambda at: labels[int(at)])
        counts = np.bincount(usual.astype(int), minlength=count)[:count]
        caption = "When these rows and the others fall"
        return _marked_columns(caption, blamed.column, x, counts, odd[odd < count])

    def _whereabouts(self, rows: np.ndarray) -> Plot:
        noun, x = self._scan.source.noun, Axis([1, len(self._scan.scores)], _LEFT, _RIGHT)
        return {
            "kind": "columns",
            "caption": f"Where these {noun}s lie in the input",
            "x": x,
            "across": noun,
            "usual": "",
            "odd": _columns(_binned(x, rows + 1), _BASE),
            "marks": "",
        }

    def _scatter(self, members: list[int], blamed: Number, given: Number) -> Plot:
        usual, odd = self._values(members, given, blamed)
        x = _axis(given, usual[0], odd[0], _LEFT_OF_LABELS, _RIGHT)
        y = _axis(blamed, usual[1], odd[1], _BASE + 40, _TOP)
        return {
            "kind": "scatter",
            "caption": f"{blamed.column} against {given.column}",
            "x": x,
            "y": y,
            "across": given.column,
            "up": blamed.column,
            "usual": dots(x(_thinned(usual[0])), y(_thinned(usual[1]))),
            "marks": dots(x(odd[0]), y(odd[1])),
        }

    def _strips(self, members: list[int], blamed: Number, given: Category) -> Plot:
        """The members' own groups first, and then the most common."""
        (usual, groups), (odd, own) = self._values(members, blamed, given)
        x, rng = _axis(blamed, usual, odd, _LEFT, _RIGHT), np.random.default_rng(0)
        common = [code for each in (own, groups) for code, _ in Counter[float](each).most_common()]
        strips = []
        for index, code in enumerate([*dict.fromkeys(common)][:_MOST_STRIPS]):
            y = _STRIP_HEIGHT * index + 25
            others, marked = _thinned(usual[groups == code], _MOST_STRIPS), odd[own == code]
            strips.append(
                {
                    "label": given.spell(code) if code < len(given.levels) else "a new value",
                    "y": y,
                    "usual": dots(x(others), rng.integers(y - 6, y + 7, len(others))),
                    "marks": dots(x(marked), np.full(len(marked), y)),
                }
            )
        caption = f"{blamed.column} for each {given.column}"
        drawing = {"x": x, "across": blamed.column, "base": _STRIP_HEIGHT * len(strips) + 2}
        return {"kind": "strips", "caption": caption, "strips": strips, **drawing}

    def _levels(self, members: list[int], column: str, given: Category | None) -> Plot:
        """The commonest values beside the members' own, in the first member's group if any."""
        listing, typical, where = self._listing, self._scan.typical, ""
        kept = ~np.isin(typical.positions, listing.positions[members])
        if given:
            codes = listing.rows.values(given)
            code = codes[members[0]]
            members = [place for place in members if codes[place] == code]
            kept &= self._sample.values(given) == code
            where = f" where {given.phrase(code, listing.cells[members[0]][given.column])}"
        usual = Counter(each[column] for each in listing.read([column], typical.cells.filter(kept)))
        odd = Counter(listing.cells[place][column] for place in members)
        own, total = dict(odd.most_common(_ODD_LEVELS)), max(usual.total(), 1)
        common = [text for text, _ in usual.most_common(_USUAL_LEVELS) if text not in own]
        levels = [(text, usual[text] / total, own.get(text, 0)) for text in [*common, *own]]
        return {"kind": "levels", "caption": f"Values of {column}{where}", "levels": levels}


def _shift(shift: Shift, columns: tuple[str, ...]) -> Plot:
    return {
        "kind": "shift",
        "caption": " by ".join(["The share of rows", *columns[:1]]),
        "pairs": list(zip(shift.labels, shift.before, shift.after, strict=True)),
        "most": max([*shift.before, *shift.after], default=0) or 1,
    }


def _axis(feature: Number, usual: np.ndarray, odd: np.ndarray, start: int, end: int) -> Axis:
    values = np.r_[usual, odd]
    if isinstance(feature, Date) and np.abs(values).max() > DAY:  # more than times of day
        return TimeAxis(values, start, end, unit=1000)
    if isinstance(feature, Date | Duration):
        unit = next((each for each in _TIME_UNITS if np.ptp(values) > 10 * each), 1)
        return Axis(values, start, end, "linear", unit, feature.spell)
    sizes = np.abs(usual[usual != 0])
    if len(sizes) and np.abs(values).max() / _LONG_TAIL > (typical := float(np.median(sizes))):
        return Axis(values, start, end, "asinh", typical / 2)
    return Axis(values, start, end)


def _marked_columns(
    caption: str, across: str, x: Axis, counts: np.ndarray, odd: np.ndarray
) -> Plot:
    """The sample's counts, over a dot for each odd value."""
    usual, marks = _columns(counts, _BASE - 12), dots(x(odd), np.full(len(odd), _BASE - 6))
    drawing = {"x": x, "across": across, "usual": usual, "odd": "", "marks": marks}
    return {"kind": "columns", "caption": caption, **drawing}


def _thinned(values: np.ndarray, sharing: int = 1) -> np.ndarray:
    return values[:: 1 + len(values) * sharing // _MOST_DOTS]


def _binned(x: Axis, values: np.ndarray) -> np.ndarray:
    return np.histogram(x.exact(values).clip(_LEFT, _RIGHT), _BINS, (_LEFT, _RIGHT))[0]


def _columns(counts: np.ndarray, base: int) -> str:
    """Heights go by the square root, so that a small count shows."""
    step = (_RIGHT - _LEFT) / len(counts)
    tops = base - (base - _TOP) * np.sqrt(counts / max(counts.max(), 1))
    return bars(_LEFT + step * np.arange(len(counts)) + 0.5, step - 1, tops, base)
