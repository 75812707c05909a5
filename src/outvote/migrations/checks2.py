"""Format 2's checks of cells, as graphs that give the same surprises and expected values."""

from typing import Any, NamedTuple

import numpy as np

from outvote.checks.cells.check import EVIDENT, MARGINAL, Check
from outvote.migrations.old import Old, usual_quantiles
from outvote.migrations.operators import ShapeMatch, SlipOdds
from outvote.operators.graph import call, feature
from outvote.operators.groups import GroupMedians
from outvote.operators.regression import Term, predict, sum_terms
from outvote.operators.spelling import NearestWord
from outvote.table.schema import Schema


class _Compiled(NamedTuple):
    kind: str
    surprise: Any
    expected: Any = None
    vagueness: float = np.inf  # of a feature's checks, the one with the least fills its gaps
    given: tuple[int, ...] = ()
    facts: dict[str, Any] | None = None
    residuals: Any = None


class Checklist:
    def __init__(self, old: Old) -> None:
        self._old, self._limits = old.checks, old.limits.tolist()
        self._compiled = [_COMPILERS[each.class_name](each) for each in self._old]
        self.ratios = [
            each.surprise / limit for each, limit in zip(self._compiled, self._limits, strict=True)
        ]
        self._about: dict[int, list[int]] = {}
        for place in sorted(range(len(self._old)), key=self._wordiness):
            self._about.setdefault(self._old[place].target, []).append(place)

    def checks(self, schema: Schema) -> list[Check]:
        found = []
        for place, (old, new) in enumerate(zip(self._old, self._compiled, strict=True)):
            rank = self._about[old.target].index(place) / 10
            is_evident = new.kind in ("blank", "stray", "filler", "format", "spelling")
            error = rank + EVIDENT * is_evident + MARGINAL * (new.kind in ("extreme", "rare"))
            suspect, features = self.ratios[place] > 1, (old.target, *new.given)
            found.append(
                Check(new.kind, features, suspect, [], {}, new.expected, error, new.facts or {})
            )
        return found

    def usual(self) -> tuple[dict[int, np.ndarray], dict[int, list[float]]]:
        extremes = [each for each in self._old if each.class_name.startswith("Extreme")]
        usual = {each.target: usual_quantiles(*each.usual) for each in extremes}
        return usual, {each.target: each.wrong_units for each in extremes if each.wrong_units}

    def number(self, index: int, level: int) -> Any:
        """A column of the ensemble's matrix: values with gaps filled, or places in groups."""
        values, about = feature(index), self._about.get(index, [])
        if level < 0:
            guess: Any = 0.0
            for each in (self._compiled[place] for place in reversed(about)):
                if np.isfinite(each.vagueness):
                    guess = np.where(np.isnan(each.expected), guess, each.expected)
            return call("filled", values, guess)
        place = next(place for place in about if self._compiled[place].kind == "extreme")
        alone, grouped, (low, middle, high) = (
            self._compiled[place].surprise,
            self._compiled[level],
            self._old[place].usual,
        )
        is_near = alone <= self._limits[level] / 2
        in_group = np.isfinite(grouped.residuals) & is_near
        side = np.where(in_group, grouped.residuals, values - middle)
        spans = np.abs(np.where(in_group | ~np.isfinite(side), 0, side)) / (high - low or np.inf)
        deviations = np.sqrt(2 * np.where(is_near, grouped.surprise, alone))
        return np.nan_to_num(np.sign(side)) * (deviations + np.log1p(spans))

    def _wordiness(self, place: int) -> float:
        return self._compiled[place].vagueness + 0.15 * bool(self._compiled[place].given)


def _codes(key: Old) -> Any:
    if key.class_name == "PairKey":
        return call(
            "find",
            _codes(key.first) * (key.second.size + 1.0) + _codes(key.second),
            key.pairs.astype(float),
        )
    values = feature(key.feature)
    return (
        call("find", values, key.levels)
        if key.class_name == "ValueKey"
        else np.minimum(values, key.size)
    )


def _given(key: Old) -> tuple[int, ...]:
    return (
        (*_given(key.first), *_given(key.second)) if key.class_name == "PairKey" else (key.feature,)
    )


def _values(key: Old, codes: np.ndarray) -> np.ndarray:
    return (
        key.levels.take(codes, mode="clip") if key.class_name == "ValueKey" else codes.astype(float)
    )


def _blank(old: Old) -> _Compiled:
    surprise = np.where(np.isnan(feature(old.target)), old.surprises[1], old.surprises[0])
    return _Compiled("blank", surprise, facts={"blanks": old.blanks, "rows": old.rows})


def _stray(old: Old) -> _Compiled:
    return _Compiled("stray", old.cost * np.isinf(feature(old.target)))


def _filler(old: Old) -> _Compiled:
    place = call("find", feature(old.target), old.values)
    return _Compiled("filler", call("take", np.r_[old.surprises, 0], place))


def _extreme(old: Old) -> _Compiled:
    values, (low, middle, high) = feature(old.target), old.usual
    surprise = old.built("noise")(old.built("form")(values))
    if old.level:
        level = _regression(old.level)
        is_apart = (surprise > 1) & call("outside", level.expected, low, high)
        surprise = np.where(is_apart, np.clip(2 * level.surprise, 1, surprise), surprise)
    if old.class_name == "ExtremeDate":
        is_later = (values > middle) & (values <= old.latest) & ~np.isin(values, old.too_late)
        surprise = np.where(is_later, 0, surprise)
    return _Compiled("extreme", surprise, call("zeros", values) + middle, old.error)


def _regression(old: Old) -> _Compiled:
    values, model = feature(old.target), old.predictor
    transform, given = model.built("form"), [each.feature for each in model.terms]
    terms = [
        Term(feature(t.feature), t.built("form"), t.centre, t.slope, t.leverage, t.rounding)
        for t in model.terms
    ]
    groups = [
        (_codes(each.key), GroupMedians(each.middles, each.trust, each.doubt))
        for each in model.levels
    ]
    given += [index for each in model.levels for index in _given(each.key)]
    actual, summed = transform(values), sum_terms(model.intercept, terms)
    centre, spread = predict(actual, transform, summed, groups, model.spreads, model.widening)
    is_exempt = np.isin(values, old.spikes) | (values <= old.floor)
    residuals, predicted = (
        np.where(is_exempt, np.nan, (actual - centre) / spread),
        transform.invert(centre),
    )
    surprise = old.built("noise")(residuals)
    if old.minorities:
        surprise = np.where(
            surprise > 1,
            np.minimum(surprise, old.built("minorities")(values - predicted)),
            surprise,
        )
    kind, expected = "relation" if terms else "level", np.clip(predicted, *old.ordinary)
    return _Compiled(
        kind, surprise, expected, old.error, tuple(dict.fromkeys(given)), None, residuals
    )


def _rule(old: Old) -> _Compiled:
    groups, codes = _codes(old.key), _codes(old.own)
    is_breach = (codes != call("take", old.decided, groups)) & ~call("take", old.tolerated, codes)
    expected = np.where(old.surprises > 0, _values(old.own, old.decided), np.nan)
    facts = {"labels": old.labels, "by_sources": old.class_name == "Consensus"}
    surprise = call("take", old.surprises, groups) * is_breach
    return _Compiled(
        "dependency",
        surprise,
        call("take", expected, groups),
        old.exceptions - 1e3,
        _given(old.key),
        facts,
    )


def _pairing(old: Old) -> _Compiled:
    groups, codes, counts = _codes(old.key), _codes(old.own), old.counts
    expected = call("take", _values(old.own, counts[:, :-1].argmax(axis=1)), groups)
    facts = {
        "count": call("take", counts, groups, codes),
        "size": call("take", counts.sum(axis=1), groups),
    }
    vagueness, surprise = (
        1e3 - counts.max(axis=1).sum() / counts.sum(),
        call("take", old.surprises, groups, codes),
    )
    return _Compiled(
        "pairing",
        surprise,
        expected,
        vagueness,
        _given(old.key),
        facts | {"is_counted": old.is_counted},
    )


def _rare_level(old: Old) -> _Compiled:
    codes = feature(old.target)
    expected = call("zeros", codes) + old.commonest
    return _Compiled(
        "rare", call("take", old.surprises, codes), expected, facts={"is_counted": old.is_counted}
    )


def _misspelling(old: Old) -> _Compiled:
    codes, lexicon = feature(old.target), old.lexicon
    settings = ("crowding", "commoner", "reach", "alphabet", "slips", "doubt", "habit", "crowded")
    nearest = NearestWord(lexicon.words, lexicon.counts, lexicon.window)
    found = SlipOdds(nearest, old.meant, old.odds, *map(lexicon.built, settings))(
        codes, feature(old.text)
    )
    place, odds = call("columns", found, 0), call("columns", found, 1)
    expected = np.where(
        odds > 0,
        call("interpolate", place, np.arange(len(old.codes)) * 1.0, old.codes * 1.0),
        np.nan,
    )
    return _Compiled("spelling", np.where(odds > 0, odds + old.offset, 0), expected, -999.0)


def _pattern(old: Old) -> _Compiled:
    is_odd = ShapeMatch(old.shape.grain, old.shape.kept, old.usual)(feature(old.text))
    if old.text != old.target:
        is_odd = is_odd & ~call("take", old.trusted, feature(old.target))
    is_shown = old.shape.grain in ("exact", "runs") and len(old.usual) <= 3 and not old.shape.kept
    return _Compiled(
        "format",
        old.cost * is_odd,
        facts={"shapes": old.usual, "grain": old.shape.grain} if is_shown else {},
    )


_COMPILERS = {
    "Blank": _blank,
    "Stray": _stray,
    "Filler": _filler,
    "Extreme": _extreme,
    "ExtremeDate": _extreme,
    "Regression": _regression,
    "Rule": _rule,
    "Consensus": _rule,
    "Pairing": _pairing,
    "RareLevel": _rare_level,
    "Misspelling": _misspelling,
    "Pattern": _pattern,
}
