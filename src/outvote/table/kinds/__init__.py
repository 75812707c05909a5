"""The kinds of column. Each recognises its own, and reads and describes their cells."""

from outvote.table.column import Column, Kind
from outvote.table.kinds.calendar import CalendarColumn
from outvote.table.kinds.category import CategoryColumn
from outvote.table.kinds.number import NumberColumn
from outvote.table.kinds.time import TimeColumn
from outvote.table.kinds.unscored import GivenId, Identifier, Unscored

# A column is of the first kind that recognises it. The last recognises all.
KINDS: list[type[Column]] = [
    Unscored,
    TimeColumn,
    CalendarColumn,
    NumberColumn,
    Identifier,
    CategoryColumn,
]
ASKED_FOR: dict[Kind, type[Column]] = {
    **{kind.kind: kind for kind in (NumberColumn, CategoryColumn, TimeColumn, Unscored)},
    "id": GivenId,
}
