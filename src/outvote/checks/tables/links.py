"""Foreign keys: those that a database declares, and those that values and names show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from outvote.checks.tables.names import (
    Naming,
    is_named_as_key,
    is_own_key,
    names_a_superior,
    naming,
)
from outvote.checks.tables.relation import BLANK, TEXT, Distinct, Key, Relation
from outvote.stats.testing import minority

_UNIQUE = 0.9  # of a parent's rows have a value of their own: a few may be blank or entered twice
_CONTAINED, _CONTAINED_IF_NAMED = 0.8, 0.5  # of a child's rows
_PROBED = 500  # distinct values of a child
_BY_CHANCE = 1e-4  # that so many values would be keys, for one pair of columns
_TEXT_CHANCE = 0.1  # that a text is also in an unrelated list of keys
_SHIFTS = np.array([-3, -2, -1, 1, 2, 3])
_EDGE = 0.05  # of a run of keys: its end, where the values that point to it stop
_STEEP = 4  # times as many rows lie just before that end as just after it
_WIDER = 5  # times as long an end, for a column that is named as a key
_PLACEHOLDERS = (0, -1)  # for "none"


class Link(NamedTuple):
    """The `columns` of a `table` hold the `keys` of its `parent` table."""

    table: str
    columns: Key
    parent: str
    keys: Key
    is_declared: bool = False


Relations = Mapping[str, Relation]


def find_links(tables: Relations, declared: Sequence[Link]) -> list[Link]:
    """The `declared` links, and then the likeliest parent of each other column that has one."""
    taken = {(each.table, name) for each in declared for name in each.columns}
    parents = [(table, key) for table in tables.values() for key in _unique_keys(table)]
    support: dict[Link, tuple] = {}
    for table in tables.values():
        for key in table.keys:
            if not key[1:] and (table.name, key[0]) not in taken:
                found = dict(_candidates(table, key, parents))
                support |= {best: found[best] for best in sorted(found, key=found.__getitem__)[-1:]}
    links = [each for each in support if not _is_reversed(each, support)]
    return [*declared, *(e for e in links if not _is_copied(e, [*declared, *links], tables))]


def parent_rows(link: Link, tables: Relations) -> np.ndarray:
    """For each row of the link's table, the row that it points to, or -1."""
    return tables[link.parent].distinct(link.keys).find(tables[link.table].keys[link.columns])


def pointing(link: Link, tables: Relations) -> np.ndarray:
    """Which rows point anywhere. Unless a key is declared, a common 0 or -1 is a blank."""
    codes = tables[link.table].keys[link.columns]
    is_filled = codes != BLANK
    for value in () if link.is_declared else _PLACEHOLDERS:
        is_common = (codes == value).sum() > minority(len(codes))
        if is_common and value not in tables[link.parent].distinct(link.keys).codes:
            is_filled &= codes != value
    return is_filled


def _unique_keys(table: Relation) -> list[Key]:
    """The table's own key leads: the one that is named so, or else the first."""
    keys = [key for key in table.keys if not key[1:] and table.uniqueness(key) >= _UNIQUE]
    return sorted(keys, key=lambda key: not is_own_key(key[0], table.name))


def _candidates(
    table: Relation, column: Key, parents: list[tuple[Relation, Key]]
) -> Iterator[tuple[Link, tuple]]:
    """Each possible link, with what speaks for it, in the order in which that counts."""
    own = table.distinct(column)
    own = Distinct(*(each[~np.isin(own.codes, _PLACEHOLDERS)] for each in own))
    probed = Distinct(*(each[:: 1 + len(own.codes) // _PROBED] for each in own))
    is_unique = table.uniqueness(column) >= _UNIQUE
    if not len(own.codes) or (is_unique and is_own_key(column[0], table.name)):
        return
    for parent, key in parents:
        keys = parent.distinct(key)
        if (keys.find(probed.codes) >= 0).mean() < _EDGE or _are_alike(table, column, parent, key):
            continue
        name = naming(column[0], parent.name, key[0])
        is_first = key == _unique_keys(parent)[0]
        if parent is table and is_first and names_a_superior(column[0]):
            name = Naming.KEY
        if not (is_first or name > Naming.SAME or is_named_as_key(key[0]) or _is_coded(name, keys)):
            continue
        contained = own.counts[keys.find(own.codes) >= 0].sum() / own.counts.sum()
        is_shown = (
            name == Naming.KEY
            or (name and _reaches(own, keys))
            or _is_beyond_chance(probed, keys)
            or (not is_unique and _ends_with(own, keys, is_named_as_key(column[0])))
        )
        if is_shown and contained >= (_CONTAINED_IF_NAMED if name else _CONTAINED):
            evidence = name, round(contained, 1), is_first, is_own_key(key[0], parent.name)
            yield Link(table.name, column, parent.name, key), (*evidence, -len(keys.codes))


def _is_coded(name: Naming, keys: Distinct) -> bool:
    """Texts under the same name. Numbers such as prices may be unique in a short table by luck."""
    return name == Naming.SAME and bool(np.median(keys.codes) >= TEXT)


def _are_alike(table: Relation, column: Key, parent: Relation, key: Key) -> bool:
    """Two months of one table point to neither, nor do two columns that say the same in a row."""
    if table is parent:
        return bool((table.keys[column] == table.keys[key]).mean() > 0.5)
    return set(table.columns) == set(parent.columns)


def _reaches(own: Distinct, keys: Distinct) -> bool:
    """A count of orders is named after them too, but stays among their lowest numbers."""
    highest = own.codes[keys.find(own.codes) >= 0].max()
    return bool(highest >= min(keys.codes[len(keys.codes) // 2], TEXT))


def _is_beyond_chance(own: Distinct, keys: Distinct) -> bool:
    """Whether far more of its distinct values are keys than of the numbers next to them."""
    numbers = own.codes[own.codes < TEXT]
    chance = _TEXT_CHANCE
    if 2 * len(numbers) > len(own.codes):
        near = keys.find((numbers[:, None] + _SHIFTS).ravel()) >= 0
        chance = (near.sum() + 1) / (len(near) + 1)
    hits = int((keys.find(own.codes) >= 0).sum())
    is_far = 1 - hits / len(own.codes) < (1 - chance) * 0.75 and chance < 0.9
    return bool(is_far and bdtrc(hits - 1, len(own.codes), chance) <= _BY_CHANCE)


def _ends_with(own: Distinct, keys: Distinct, is_key: bool) -> bool:
    """Whether its values fill a run of keys such as 1 to 400, and stop where that does.

    Any small whole numbers lie within such a run. A quantity thins out wherever it will. A column
    that `is_key` by its name may stop short, as it does if the newest customers have no orders yet.
    """
    numbers = keys.codes[keys.codes < TEXT]
    if not (edge := int(_EDGE * len(numbers))):
        return False
    last, width = numbers[-1], numbers[-1] - numbers[-1 - edge]
    before, after = (
        own.counts[(own.codes > start) & (own.codes <= start + width)].sum()
        for start in (last - width, last)
    )
    is_inside = keys.find(own.codes) >= 0
    inside = own.codes[is_inside]
    if is_key:
        late = own.counts[is_inside & (own.codes > numbers[-1 - _WIDER * edge])].sum()
        before = max(before, late / _WIDER)
    quarters = np.bincount(4 * keys.codes.searchsorted(inside) // len(keys.codes), minlength=4)
    is_spread = quarters.min() >= len(inside) / 8
    is_full = _STEEP * before >= _EDGE * own.counts.sum()
    return bool(is_spread and is_full and before >= _STEEP * (after + 1))


def _is_reversed(link: Link, support: Mapping[Link, tuple]) -> bool:
    """Of two unique columns that hold each other's values, the better supported is the child."""
    other = Link(link.parent, link.keys, link.table, link.columns)
    return other in support and (support[other], other) > (support[link], link)


def _is_copied(link: Link, links: list[Link], tables: Relations) -> bool:
    """Whether it only repeats what another link's parent row says, as an order its address."""
    order = [*_unique_keys(tables[link.parent]), link.keys]
    for other in links:
        is_prior = other.is_declared or other.keys in order[: order.index(link.keys)]
        if is_prior and (other.table, other.parent) == (link.table, link.parent):
            rows = parent_rows(link, tables)
            if (rows == parent_rows(other, tables))[rows >= 0].mean() > 0.5:
                return True
    return False
