"""How rare a label is, or a time's hour or weekday."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.cells.check import MARGINAL, Check, constants, named
from outvote.checks.cells.training import Training
from outvote.operators.graph import call, feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Cycle, Hour

_HOURS_AROUND = 2  # an hour is as common as those beside it


def fit(training: Training) -> list[Check]:
    def fit_column(index: int) -> Iterator[Check]:
        category = training.schema.features[index]
        assert isinstance(category, Category)
        codes, counts = feature(index), np.r_[category.counts[:-1], 0].astype(float)
        facts = {"is_counted": training.is_whole or not isinstance(category, Cycle)}
        is_suspect = 2 * counts < counts.max()
        is_suspect[-1] = not (category.running or isinstance(category, Cycle))
        if isinstance(category, Cycle):
            prefix, names, table, known = _of_cycle(category, counts[:-1])
            is_suspect[:-1] = 10 * table[:-1, 0] < table[:, 0].max()
        else:
            prefix, names, table, known = _of_labels(category, counts)
        yield Check(
            "rare",
            (index,),
            call("take", is_suspect, codes),
            [named(prefix, names, call("take", table.astype(np.float32), codes))],
            constants(prefix, **known),
            call("zeros", codes) + float(counts.argmax()),
            MARGINAL + 0.1 - 0.15 * isinstance(category, Cycle),
            facts,
        )

    return training.each(fit_column, training.of_type(Category))


def _of_labels(category: Category, counts: np.ndarray) -> tuple[str, str, np.ndarray, dict]:
    rows, is_new, ascending = category.counts.sum(), counts == 0, np.sort(counts[:-1])
    counts, running = np.maximum(counts, 1), np.r_[0, ascending.cumsum()] + category.counts[-1]
    alike = ascending.searchsorted(2 * counts, "right")
    commoner = ascending[np.minimum(alike, len(ascending) - 1)]
    table = {
        "count": counts,
        "share": counts / rows,
        "of_commonest": counts / ascending[-1],
        "as_rare": np.maximum(alike, 1),  # levels with at most twice as many rows
        "as_rare_share": np.maximum(running[alike], 1) / rows,
        "commoner": len(ascending) - alike,
        "to_commoner": commoner / counts,
        "is_blank": [*(level is None for level in category.levels), False],
        "is_new": is_new,
    }
    shares = ascending / rows
    known = {
        "levels": len(ascending),
        "effective_levels": 1 / (shares @ shares),
        "single_share": running[ascending.searchsorted(1, "right")] / rows,
        "commonest_share": shares[-1],
        "is_running": category.running,
    }
    return "level", " ".join(table), np.array([*table.values()], float).T, known


def _of_cycle(cycle: Cycle, counts: np.ndarray) -> tuple[str, str, np.ndarray, dict]:
    shifts = range(-_HOURS_AROUND, _HOURS_AROUND + 1) if isinstance(cycle, Hour) else [0]
    around = np.maximum(np.sum([np.roll(counts, shift) for shift in shifts], axis=0), 1)
    as_rare = (counts * (around <= 2 * around[:, None])).sum(axis=1).clip(1)
    table = np.transpose([around, around / around.max(), as_rare / max(counts.sum(), 1)])
    prefix, unknown = "hour" if isinstance(cycle, Hour) else "weekday", table.max(axis=0)
    return (
        prefix,
        "count of_commonest as_rare_share",
        np.vstack([table, unknown]),
        {"used": (counts > 0).sum()},
    )
