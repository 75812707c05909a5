"""The file of marks that the report writes."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

from outvote.io.source import naming
from outvote.scanning.fixes.choices import Choice

_FORMAT, _VERSION = "outvote-marks", 1
_LARGEST = 1e300  # which also refuses NaN
_KINDS = {str: "text", list: "a list", dict: "an object", int: "a whole number", float: "a number"}


class MarkedFinding(NamedTuple):
    id: str
    is_real: bool
    weight: float
    size: int  # in rows
    text: str


class MarkedRow(NamedTuple):
    row: int  # from 0, in the input that was marked
    is_real: bool
    cells: dict[str, str | None]


class Marks(NamedTuple):
    path: Path
    input: str
    columns: list[str]  # that were scored
    findings: list[MarkedFinding]
    rows: list[MarkedRow]
    fixes: list[Choice]

    @classmethod
    def read(cls, path: Path) -> Self:
        with naming(path):
            whole = _parse(path.read_bytes())
            columns = _entry(whole, "columns", list)
            if not all(isinstance(name, str) for name in columns):
                raise _damaged("'columns' must hold names")
            findings = [*map(_finding, _entry(whole, "findings", list))]
            rows = [_row(each, columns) for each in _entry(whole, "rows", list)]
            fixes = [*map(_choice, _entry({"fixes": []} | whole, "fixes", list))]
            return cls(path, _entry(whole, "input", str), columns, findings, rows, fixes)


def _parse(content: bytes) -> dict[str, Any]:
    try:
        whole = json.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is not a marks file, or it is damaged: {error}") from error
    if not isinstance(whole, dict) or whole.get("format") != _FORMAT:
        raise ValueError("this is not a marks file; download one from a report")
    if (version := _entry(whole, "version", int)) != _VERSION:
        raise ValueError(f"these marks have version {version}, and this outvote reads {_VERSION}")
    return whole


def _finding(entry: Any) -> MarkedFinding:
    name, weight = _entry(entry, "id", str), _entry(entry, "weight", float)
    is_real, size = _is_real(entry), _entry(entry, "count", int)
    return MarkedFinding(name, is_real, float(weight), size, str(entry.get("text", name)))


def _choice(entry: Any) -> Choice:
    if (mark := _entry(entry, "mark", str)) not in ("accepted", "refused"):
        raise _damaged(f"a fix's mark must be 'accepted' or 'refused', not {mark!r}")
    given = _entry({"given": {}} | entry, "given", dict)
    if not all(isinstance(cell, str | None) for cell in [*given.values(), entry.get("new")]):
        raise _damaged("a fix's 'given' and 'new' must hold texts or null")
    if entry.get("column", "") is None:
        return Choice(None, None, {}, None, mark == "accepted")
    column, value = (_entry(entry, key, str) for key in ("column", "value"))
    if not value.strip():
        raise _damaged("a fix's 'value' must not be blank")
    if mark == "accepted" and "new" not in entry:
        raise _damaged("'new' is missing")
    return Choice(column, value.strip(), given, entry.get("new") or None, mark == "accepted")


def _row(entry: Any, columns: list[str]) -> MarkedRow:
    row, cells = _entry(entry, "row", int), _entry(entry, "cells", dict)
    if missing := [name for name in columns if name not in cells]:
        raise _damaged(f"row {row} has no cell for {missing[0]!r}")
    if any(isinstance(cell, list | dict) for cell in cells.values()):
        raise _damaged(f"a cell of row {row} is neither text nor null")
    texts = {name: cell if cell is None else str(cell) for name, cell in cells.items()}
    return MarkedRow(row - 1, _is_real(entry), texts)


def _is_real(entry: Any) -> bool:
    if (mark := _entry(entry, "mark", str)) not in ("real", "fine"):
        raise _damaged(f"a mark must be 'real' or 'fine', not {mark!r}")
    return bool(mark == "real")


def _entry(holder: Any, key: str, kind: type) -> Any:
    if not isinstance(holder, dict) or key not in holder:
        raise _damaged(f"{key!r} is missing")
    value = holder[key]
    fits = type(value) is kind or (kind, type(value)) == (float, int)
    if not fits or (kind in (int, float) and not -_LARGEST < value < _LARGEST):
        raise _damaged(f"{key!r} must be {_KINDS[kind]}")
    return value


def _damaged(cause: str) -> ValueError:
    return ValueError(f"the marks file is damaged: {cause}")
