"""From pairs of records to groups, so that one doubtful pair does not join two large ones."""

import heapq
from collections import defaultdict

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_UNCOMPARED = 0.1  # the weight of the root of the pairs that were not compared, as if no twins
_SMALL = 8  # records, that are one group if no pair among them says otherwise


def first_rows(ones: np.ndarray, others: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of the ascending `rows`, the first that some chain of these pairs joins it to."""
    links = rows.searchsorted(ones), rows.searchsorted(others)
    graph = coo_array((np.ones(len(ones), bool), links), (len(rows), len(rows)))
    groups = connected_components(graph, directed=False)[1]
    return rows[np.unique(groups, return_index=True)[1]][groups]


def are_upheld(ones: np.ndarray, others: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Which pairs are likelier twins than not, and also lie in one group by average linkage."""
    rows, places = np.unique(np.r_[ones, others], return_inverse=True)
    (ones, others), is_twin = np.split(places, 2), chances > 0.5
    groups = first_rows(ones[is_twin], others[is_twin], np.arange(len(rows)))
    is_inside, is_doubtful = groups[ones] == groups[others], np.bincount(groups) > _SMALL
    is_doubtful[groups[ones[is_inside & ~is_twin]]] = True
    some = np.flatnonzero(is_inside & is_doubtful[groups[ones]])
    joined = _average_linkage(ones[some].tolist(), others[some].tolist(), chances[some].tolist())
    is_twin[some] &= np.array(
        [joined[a] == joined[b] for a, b in zip(ones[some], others[some], strict=True)], bool
    )
    return is_twin


def _average_linkage(ones: list[int], others: list[int], chances: list[float]) -> dict[int, int]:
    """Each record's group. The likeliest two are merged, until no mean probability is over half."""
    links = defaultdict[int, dict[int, tuple[float, int]]](dict)  # the sum, and the count
    for one, other, chance in zip(ones, others, chances, strict=True):
        links[one][other] = links[other][one] = chance, 1
    members = {record: [record] for record in links}

    def mean(one: int, other: int) -> float:
        total, count = links[one][other]
        uncompared = len(members[one]) * len(members[other]) - count
        return total / (count + _UNCOMPARED * uncompared**0.5)

    waiting = sorted(zip((-each for each in chances), ones, others, strict=True))
    while waiting and waiting[0][0] < -0.5:
        queued, kept, gone = heapq.heappop(waiting)
        if kept not in members or gone not in members:
            continue
        if (current := mean(kept, gone)) != -queued:  # one of the two has grown since
            heapq.heappush(waiting, (-current, kept, gone))
            continue
        members[kept] += members.pop(gone)
        for third, (total, count) in links.pop(gone).items():
            del links[third][gone]
            if third != kept:
                before = links[kept].get(third, (0, 0))
                links[kept][third] = links[third][kept] = before[0] + total, before[1] + count
                heapq.heappush(waiting, (-mean(kept, third), kept, third))
    return {record: group for group, records in members.items() for record in records}
