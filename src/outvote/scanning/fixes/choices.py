"""Fixes that a review accepted, edited or refused, and the cells of any input that they are for."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from outvote.io.cells import as_written
from outvote.table.names import match_names
from outvote.table.text import as_text

CHOICES = "fixes"  # in a detector's memory


class Choice(NamedTuple):
    """It is for every cell with this value whose row has the `given` cells too."""

    column: str | None  # None for the dropping of exact repeats
    value: str | None
    given: dict[str, str | None]
    new: str | None  # None is a blank
    is_accepted: bool

    @property
    def subject(self) -> tuple[str | None, str | None, str]:
        """A later choice overrules an earlier one that has the same."""
        return self.column, self.value, as_json(self.given)


def as_json(given: dict[str, Any]) -> str:
    return json.dumps(given, ensure_ascii=False, sort_keys=True)


def remember_choices(memory: dict[str, Any], choices: Iterable[Choice]) -> None:
    latest = {each.subject: each for each in [*remembered_choices(memory), *choices]}
    memory |= {CHOICES: [*map(list, latest.values())]} if latest else {}


def remembered_choices(memory: dict[str, Any]) -> list[Choice]:
    return [Choice(*each) for each in memory.get(CHOICES, [])]


def chosen_cells(
    choices: list[Choice], part: pl.DataFrame
) -> Iterable[tuple[int, str, str, Choice]]:
    """Each cell's place, column and text, with its choice. The narrowest choices come last."""
    alike = defaultdict(list)
    for each in sorted(choices, key=lambda each: len(each.given)):
        if each.column is not None:
            alike[each.column, *sorted(each.given)].append(each)
    for columns, own in alike.items():
        try:
            names = match_names(columns, part.columns)
        except ValueError:  # an identifier may be missing from a later file
            continue
        keys = [*map(str, range(len(names)))]
        cells = pl.DataFrame(
            dict(zip(keys, (as_text(part[n]).fill_null("") for n in names), strict=True))
        )
        wanted = [[each.value, *map(each.given.get, columns[1:])] for each in own]
        frame = pl.DataFrame(wanted, dict.fromkeys(keys, pl.String), orient="row").fill_null("")
        found = cells.with_row_index("place").join(frame.with_row_index("choice"), on=keys)
        texts = as_written(part[names[0]].gather(found["place"]))
        for place, index, text in zip(found["place"], found["choice"], texts, strict=True):
            yield place, names[0], text, own[index]
