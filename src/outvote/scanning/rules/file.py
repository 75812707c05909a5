"""Reading a file of rules. A mistake in it is named by its line, its column or its rule."""

import math
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, Self

from outvote.io.source import naming
from outvote.io.streams import find_encoding, open_text
from outvote.scanning.causes import CHANGES
from outvote.table.column import Column, Kind
from outvote.table.kinds import ASKED_FOR
from outvote.table.names import match_names

_MOST_CHARACTERS = 2**24
# The kinds of finding that can be silenced, beside a batch's changes.
_KINDS = """
alias backwards blank burst calendar combination dated dependency dip displaced
duplicate encoding extreme filler format gap hole level order orphan pairing rare relation
interpolated scientific shape slipped spelling spike stray stuck sum total unit unlike variability
zeros
""".split()  # noqa: SIM905


class ColumnRules(NamedTuple):
    """A column's settings, as the manual has them. Values are kept as text."""

    fails: bool = True
    role: Kind | None = None
    blank: tuple[str, ...] = ()
    required: bool = False
    min: float | date | None = None
    max: float | date | None = None
    allowed: tuple[str, ...] = ()
    allow_new: bool = False
    unique: tuple[str, ...] | None = None  # the columns with which it is
    depends_on: tuple[str, ...] = ()
    silence: tuple[str, ...] = ()


class Rule(NamedTuple):
    name: str
    holds: str
    fails: bool


@dataclass(frozen=True)
class Rules:
    path: Path | None = None
    columns: dict[str, ColumnRules] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        with naming(path):
            with open_text(path, find_encoding(path)) as stream:
                if len(text := stream.read(_MOST_CHARACTERS)) == _MOST_CHARACTERS:
                    raise ValueError(f"it is over the limit of {_MOST_CHARACTERS:,} characters")
            try:
                whole = _settings(tomllib.loads(text), _OF_FILE)
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                raise ValueError(f"this is not valid TOML: {error}") from error
            fails, columns, rules = whole.get("fails", True), {}, dict[str, Rule]()
            for name, own in whole.get("columns", {}).items():
                with naming(f"column {name!r}"):
                    columns[name] = _column(own, fails)
            for number, own in enumerate(whole.get("rules", []), 1):
                with naming(f"rule {own.get('name', number)!r}"):
                    if (rule := _rule(own, fails)).name in rules:
                        raise ValueError("an earlier rule has the same name")
                rules[rule.name] = rule
            return cls(path, columns, [*rules.values()])

    def matched(self, present: list[str]) -> Self:
        """With the columns under an input's own names."""
        columns = {}
        for name, own in self.columns.items():
            with naming(self.path), naming(f"column {name!r}"):
                if (found := match_names([name], present)[0]) in columns:
                    raise ValueError("it has settings already, under another spelling")
                columns[found] = own._replace(
                    unique=own.unique and (*match_names(own.unique, present),),
                    depends_on=(*match_names(own.depends_on, present),),
                )
        return replace(self, columns=columns)

    def unheeded(self, learnt: list[Column]) -> list[str]:
        """Notes on the roles that come too late for a model that has learnt these columns."""
        kinds = {each.name: each.kind for each in learnt}
        return [
            f"the model learnt {name} as {kinds[name]}; its role of {role} needs a new scan"
            for name, role in self.roles.items()
            if role != "ignore" and kinds.get(name) not in (None, ASKED_FOR[role].kind)
        ]

    @property
    def roles(self) -> dict[str, Kind]:
        return {name: own.role for name, own in self.columns.items() if own.role}

    @property
    def blanks(self) -> dict[str, list[str]]:
        return {name: [*own.blank] for name, own in self.columns.items() if own.blank}


def _column(given: Any, fails: bool) -> ColumnRules:
    own = ColumnRules(fails)._replace(**_settings(given, _OF_COLUMN))
    if own.min is not None and own.max is not None:
        if isinstance(own.min, date) != isinstance(own.max, date):
            raise ValueError("min and max must both be numbers, or both dates")
        if not isinstance(own.min, date) and own.min > own.max:  # type: ignore[operator]
            raise ValueError("min is above max")
    return own


def _rule(given: Any, fails: bool) -> Rule:
    own = _settings(given, _OF_RULE)
    if "holds" not in own:
        raise ValueError('it needs a condition, such as holds = "total <= 250"')
    return Rule(own.get("name", own["holds"]), own["holds"], own.get("fails", fails))


def _settings(given: Any, readers: dict[str, Callable[[Any], Any]]) -> dict[str, Any]:
    """A table's entries, each as its reader gives it."""
    _must(isinstance(given, dict), "a table of settings", given)
    found = {}
    for key, value in given.items():
        read = readers[_one_of(readers, "setting", key)]
        with naming(key):
            found[key] = read(value)
    return found


def _must(holds: bool, what: str, value: Any) -> Any:
    if not holds:
        raise ValueError(f"it must be {what}, not {str(value)[:60]!r}")
    return value


def _one_of(known: Iterable[str], noun: str, word: str) -> str:
    if word not in known:
        near = get_close_matches(word, [*known], 1)
        hint = f"did you mean {near[0]!r}?" if near else f"there are {', '.join(known)}"
        raise ValueError(f"there is no {noun} {word!r}; {hint}")
    return word


def _truth(value: Any) -> bool:
    return bool(_must(isinstance(value, bool), "true or false, without quotes", value))


def _text(value: Any) -> str:
    return str(_must(isinstance(value, str) and bool(value.strip()), "a text in quotes", value))


def _values(value: Any) -> tuple[str, ...]:
    """A list of them, or one alone."""
    values = value if isinstance(value, list) else [value]
    _must(not any(isinstance(each, list | dict) for each in values), "a list of values", value)
    return tuple(str(each).lower() if isinstance(each, bool) else str(each) for each in values)


def _limit(value: Any) -> float | date:
    is_number = type(value) in (int, float) and abs(value) < math.inf
    return _must(is_number or isinstance(value, date), "a number or a date, without quotes", value)


def _unique(value: Any) -> tuple[str, ...] | None:
    return (() if value else None) if isinstance(value, bool) else _values(value)


def _list_of_rules(value: Any) -> list[dict[str, Any]]:
    is_list = isinstance(value, list) and all(isinstance(each, dict) for each in value)
    return _must(is_list, "rules that each begin with [[rules]]", value)


_OF_FILE: dict[str, Callable[[Any], Any]] = {
    "fails": _truth,
    "columns": lambda value: _must(isinstance(value, dict), "tables like [columns.price]", value),
    "rules": _list_of_rules,
}
_OF_RULE: dict[str, Callable[[Any], Any]] = {"name": _text, "holds": _text, "fails": _truth}
_OF_COLUMN: dict[str, Callable[[Any], Any]] = {
    "role": lambda value: _one_of([*ASKED_FOR], "role", _text(value)),
    "blank": _values,
    "required": _truth,
    "min": _limit,
    "max": _limit,
    "allowed": _values,
    "allow_new": _truth,
    "unique": _unique,
    "depends_on": _values,
    "silence": lambda value: tuple(
        _one_of(sorted({*_KINDS, *CHANGES}), "kind of finding", each) for each in _values(value)
    ),
    "fails": _truth,
}
