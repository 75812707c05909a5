"""Random tables that are known to be clean. They teach silence, and structures that are rare."""

import numpy as np
import polars as pl
from numpy.random import Generator

from training.labels import CROWDED, STYLES, titles, words
from training.slips import log_uniform, pick


def amounts(rng: Generator, count: int) -> np.ndarray:
    scale, centre = log_uniform(rng, 0.05, 3000), pick(rng, [0, 0, 3, 4, 8, 30, 300])
    modes = rng.uniform(0, log_uniform(rng, 5, 150), rng.integers(2, 6))
    draws = [
        *[lambda: centre + rng.normal(size=count)] * 5,
        *[lambda: rng.lognormal(0, rng.uniform(0.15, 1.3), count)] * 4,
        lambda: rng.gamma(log_uniform(rng, 0.7, 8), size=count),
        lambda: rng.uniform(size=count) + centre / 10,
        lambda: centre + rng.standard_t(rng.uniform(3.5, 10), count),
        lambda: rng.pareto(rng.uniform(2, 4), count),
        lambda: rng.normal(rng.choice(rng.uniform(0, 200, len(modes)), count)),
        lambda: (
            centre
            + rng.choice(modes, count, p=rng.dirichlet(np.full(len(modes), 8)))
            + rng.normal(size=count)
        ),
        lambda: (
            (rng.random(count) < rng.uniform(0.03, 0.7))
            * rng.lognormal(0, pick(rng, [0, 0.5, 1]), count)
        ),
        lambda: centre + rng.normal(size=count) * (rng.random(count) > rng.uniform(0.05, 0.7)),
        lambda: (rng.gamma(rng.uniform(1, 4), size=count) * 5).round() / 5,
        lambda: (centre + rng.normal(size=count)).clip(
            centre - rng.uniform(1, 3), centre + rng.uniform(2, 4)
        ),
    ]
    return scale * pick(rng, draws)()


class Simulation:
    """Each method adds a column, which may rest on the earlier ones."""

    def __init__(self, rng: Generator, rows: int) -> None:
        self.rng, self.rows = rng, rows
        self.columns: dict[str, pl.Series] = {}
        self.decided: set[str] = set()
        self.crowded: set[str] = set()  # of labels that are so alike that a slip gives another
        self.wrong: dict[tuple[int, str], str] = {}
        self.numbers: dict[str, np.ndarray] = {}
        self.keys: list[np.ndarray] = []
        self.is_rounded = rng.random() < 0.8

    def add(self, cells, is_decided: bool = False) -> str:
        name, cells = f"c{len(self.columns)}", pl.Series(cells).cast(pl.String)
        if self.rng.random() < 0.08:
            cells = cells.set(
                pl.Series(self.rng.random(self.rows) < log_uniform(self.rng, 0.02, 0.9)), ""
            )
        self.columns[name] = cells
        self.decided |= {name} if is_decided else set()
        return name

    def add_number(
        self, values: np.ndarray, is_decided: bool = False, decimals: int | None = None
    ) -> None:
        if decimals is None and self.is_rounded:
            decimals = int(np.clip(self.rng.integers(1, 4) - np.log10(values.std() or 1), 0, 5))
        values = values if decimals is None else values.round(decimals)
        cells = values.astype(np.int64) if decimals == 0 else values
        self.numbers[self.add(cells, is_decided)] = values

    def key(self, most: float = 4000) -> np.ndarray:
        if not self.keys or self.rng.random() < 0.2:
            self.entity() if most > 9 and self.rng.random() < 0.4 else self.label(most)
        return pick(self.rng, self.keys[-2:])

    def number(self) -> None:
        self.add_number(amounts(self.rng, self.rows))

    def modes(self) -> None:
        centres = self.rng.uniform(0, log_uniform(self.rng, 30, 500), self.rng.integers(2, 6))
        values = self.rng.normal(self.rng.choice(centres, self.rows))
        self.add_number(values * log_uniform(self.rng, 0.05, 100))

    def with_words(self) -> None:
        """Numbers among which words are meant: a status, a detection limit, or lettered codes."""
        rng, values = self.rng, np.abs(amounts(self.rng, self.rows)).round(2)
        is_word, cells = rng.random(self.rows) < log_uniform(rng, 0.06, 0.85), values.astype(str)
        codes = rng.integers(10**5, 10**6, self.rows).astype(str)
        lettered = [f"{each[:4]}{pick(rng, 'ABCD')}{each[5]}" for each in codes]
        whole = np.char.mod(
            pick(rng, ["%d", "%d%%"]), rng.integers(rng.integers(90), 101, self.rows)
        )
        forms = [(words(rng, 1, "plain")[0], each) for each in (cells, whole, whole)]
        forms += [(f"<{values.min()}", cells), (lettered, codes)]
        self.crowded.add(self.add(np.where(is_word, *pick(rng, forms))))

    def count(self) -> None:
        rng, rows = self.rng, self.rows
        draws = [
            rng.integers(2) + rng.poisson(log_uniform(rng, 0.3, 30), rows),
            rng.integers(2) + rng.integers(int(log_uniform(rng, 2, 500)), size=rows),
            rng.random(rows) < log_uniform(rng, 1e-4, 0.5),
        ]
        self.add_number(pick(rng, draws).astype(float), decimals=0)

    def quantity(self) -> np.ndarray:
        values = 1.0 + self.rng.poisson(log_uniform(self.rng, 0.5, 8), self.rows)
        self.add_number(values, decimals=0)
        return values

    def constant(self) -> None:
        self.add(np.full(self.rows, pick(self.rng, [0, 0, 1, 0.3, 25, 2.5, 1000])))

    def sparse(self) -> None:
        cells = pl.Series(amounts(self.rng, self.rows).round(2)).cast(pl.String)
        is_filled = self.rng.permutation(self.rows) < log_uniform(self.rng, 3, 40)
        self.columns[f"c{len(self.columns)}"] = cells.set(pl.Series(~is_filled), "")

    def label(self, most: float = 4000) -> None:
        rng = self.rng
        size = int(
            log_uniform(rng, 2, max(min(self.rows / 3, most if rng.random() < 0.5 else 9), 3))
        )
        power = pick(rng, [0, 0.7, 1, 1.4, 2.5 if size < 9 else 1])
        shares = (np.arange(size) + rng.uniform(1, 8)) ** -power
        if rng.random() < 0.4:  # some levels are common, and the others far less so
            shares = np.where(rng.random(size) < 0.6, 1, log_uniform(rng, 0.015, 0.3))
            shares = (shares * rng.lognormal(0, 0.5, size)).clip(shares.sum() * 4 / self.rows)
        codes = rng.choice(size, self.rows, p=shares / shares.sum())
        self.keys.append(codes if rng.random() < 0.8 else np.arange(self.rows) % size)
        self.add_labels(self.keys[-1], size)

    def entity(self) -> None:
        """A label with only a few rows for each value."""
        size = max(int(self.rows / log_uniform(self.rng, 3, 40)), 2)
        evenly = np.arange(self.rows) % size
        self.keys.append(
            pick(self.rng, [evenly, np.sort(evenly), self.rng.choice(evenly, self.rows)])
        )
        self.add_labels(self.keys[-1], size)

    def codes(self) -> None:
        """Many numbers that name things, of which some are common and others seen once."""
        rng, size = self.rng, max(self.rows // self.rng.integers(4, 40), 5)
        shares = rng.lognormal(0, rng.uniform(1, 2), size)
        self.keys.append(rng.choice(size, self.rows, p=shares / shares.sum()))
        numbers = rng.choice(int(size * log_uniform(rng, 2, 1000)), size, replace=False)
        self.crowded.add(
            self.add(np.char.mod(pick(rng, ["%d", "%d", "c%d"]), numbers)[self.keys[-1]])
        )

    def add_labels(self, codes: np.ndarray, size: int, is_decided: bool = False) -> None:
        if self.rng.random() < 0.12 and size < self.rows / 2:
            numbers = self.rng.integers(1, 9) * self.rng.permutation(size) + self.rng.integers(9)
            name, style = self.add(numbers[codes], is_decided), "numbered"
        else:
            style = pick(self.rng, STYLES)
            name = self.add(words(self.rng, size, style)[codes], is_decided)
        self.crowded |= {name} if style in CROWDED else set()

    def title(self) -> None:
        self.add(np.resize(titles(self.rng, min(self.rows, 5000)), self.rows))

    def minority(self) -> None:
        """Rows that lie apart in some numbers. Many are a group of their own, and few are wrong."""
        rng, rows = self.rng, self.rows
        is_wrong = rng.random() < 0.4 and rows > 200
        share = log_uniform(rng, 0.002, 0.018) if is_wrong else log_uniform(rng, 0.05, 0.35)
        chosen = np.flatnonzero(rng.random(rows) < share)
        shift, spread = log_uniform(rng, 7, 40) * pick(rng, [1, 1, -1]), log_uniform(rng, 0.02, 2)
        for _ in range(pick(rng, [1, 1, 2, 2, 3, 5])):
            values = rng.normal(size=rows)
            values[chosen] = shift + spread * values[chosen]
            self.add_number((values + pick(rng, [0, 0, 5, 50])) * log_uniform(rng, 0.1, 100))
            name = [*self.columns][-1]
            filled = (row for row in chosen.tolist() if is_wrong and self.columns[name][row])
            self.wrong |= {(row, name): "cluster" for row in filled}

    def dependent(self) -> None:
        """A label, a code or a number that a key decides."""
        rng, key = self.rng, self.key()
        size = key.max() + 1 if rng.random() < 0.4 else int(log_uniform(rng, 2, key.max() + 3))
        codes = rng.permutation(max(size, key.max() + 1))[key] % size
        self.keys.append(codes)
        if rng.random() < 0.6:
            return self.add_labels(codes, size, True)
        postcodes = np.char.zfill(rng.integers(10**5, size=size).astype(str), 5)
        self.add(pick(rng, [postcodes, amounts(rng, size).round(2)])[codes], True)

    def restricted(self) -> None:
        """A label of which each group of a key allows only some values."""
        rng, key, size = self.rng, self.key(9), self.rng.integers(2, 5)
        allowed = rng.random((key.max() + 1, size)) < 0.6
        allowed[np.arange(len(allowed)), rng.integers(size, size=len(allowed))] = True
        self.add_labels((allowed[key] * rng.random((self.rows, size))).argmax(axis=1), size, True)

    def level(self) -> None:
        rng, key = self.rng, self.key()
        units = self.quantity() if rng.random() < 0.15 else 1
        if len(self.keys) > 1 and rng.random() < 0.35:
            key = np.unique(key * 10_000 + self.keys[0], return_inverse=True)[1]
        levels, noise = (
            rng.lognormal(rng.uniform(1, 8), rng.uniform(0.3, 1.5), key.max() + 1),
            log_uniform(rng, 0.01, 0.55),
        )
        scatter = noise * rng.normal(size=self.rows)
        self.add_number(
            levels[key] * np.exp(scatter) * units
            if rng.random() < 0.7
            else levels[key] - pick(rng, [0, 1, 1]) * levels.mean() + levels.std() * scatter,
            True,
        )

    def relation(self) -> None:
        rng = self.rng
        count = pick(rng, [1, 1, 2, 2, 2, 2, 3, 4, 6, 9])
        for _ in range(count + rng.integers(2) - len(self.numbers)):
            self.number() if rng.random() < 0.8 else self.quantity()
        names = rng.choice([*self.numbers], count, replace=False)
        spoilt = self.spoil(names[0]) if rng.random() < 0.2 else []
        terms = np.array([self.numbers[name] for name in names])
        scatter = pick(rng, [0, log_uniform(rng, 0.003, 0.25)]) * rng.normal(size=self.rows)
        if (terms > 0).all() and count < 3 and rng.random() < 0.7:
            values = (
                pick(rng, [1, log_uniform(rng, 0.01, 100)])
                * terms[:2].prod(axis=0)
                * np.exp(scatter)
            )
        else:
            values = (terms / pick(rng, [1, terms.std(axis=1, keepdims=True).clip(1e-3) / 20])).sum(
                axis=0
            )
            values += values.std() * scatter
        self.decided |= set(names.tolist()) if rng.random() < 0.3 else set()
        self.add_number(values, True, pick(rng, [None, 2]) if values.std() > 1 else None)
        self.wrong |= {(row, [*self.columns][-1]): "carried" for row in spoilt if len(names) == 1}

    def spoil(self, name: str) -> list[int]:
        """A few values that are far too large, and that later columns are computed from."""
        rng, values = self.rng, self.numbers[name].copy()
        rows = rng.choice(self.rows, min(rng.integers(1, 9), self.rows // 50), replace=False)
        rows = [row for row in rows.tolist() if self.columns[name][row] and values[row]]
        values[rows] = (values[rows] * np.exp(rng.uniform(2.5, 7, len(rows)))).round(2)
        self.numbers[name] = values
        self.columns[name] = self.columns[name].scatter(
            rows, [f"{values[row]:.2f}" for row in rows]
        )
        self.wrong |= {(row, name): "carried" for row in rows}
        return rows

    def ledger(self) -> None:
        """References in each supplier's own form, and amounts that scatter widely, with credits."""
        rng, rows = self.rng, self.rows
        shares = 1 / np.arange(2, 3 + int(rows * log_uniform(rng, 0.02, 0.3)))
        self.keys.append(key := rng.choice(len(shares), rows, p=shares / shares.sum()))
        self.add((1000 + key * 37).astype(str))
        parts = ["{n}", "{n}", "{n:07}", "{m:02}{m}", "-", "-", " ", "/", "{m:02}", "INV", "{w}"]
        forms = [
            "".join(rng.choice(parts, rng.integers(1, 5))) if rng.random() < 0.5 else "{n}"
            for _ in shares
        ]
        firsts, names = (10 ** rng.uniform(2, 10, len(shares))).astype(int), words(rng, 300)
        numbers = firsts[key] + rng.integers(2 * np.bincount(key)[key])
        endings = rng.choice(["", "A", "R", "-1", "CR"], rows, p=[0.96, 0.01, 0.01, 0.01, 0.01])
        self.add(
            [
                forms[own].format(n=number, m=number % 13, w=names[own % 300].upper()) + ending
                for own, number, ending in zip(key.tolist(), numbers.tolist(), endings, strict=True)
            ]
        )
        scatter = rng.uniform(0.05, 1.2, len(shares))[key] * rng.standard_t(4, rows).clip(-6, 6)
        signs = np.where(rng.random(rows) < pick(rng, [0, 0.01, 0.04]), -1, 1)
        self.add_number(signs * np.exp(rng.normal(5, 1.5, len(shares))[key] + scatter), False, 2)

    def time(self) -> None:
        rng, rows, keys = self.rng, self.rows, len(self.keys)
        days = rng.integers(int(log_uniform(rng, 7, 4000)), size=rows)
        hours = pick(
            rng,
            [
                rng.uniform(0, 24, rows),
                rng.normal(14, 2.5, rows).clip(7, 22),
                rng.triangular(7, 19, 23, rows),
                rng.choice([1, 13], rows) + rng.normal(0, 0.7, rows),
            ],
        )
        seconds = pick(rng, [np.sort, np.array])(
            86400 * (days + rng.integers(12_000, 21_000)) + (3600 * hours).astype(int)
        )
        if rng.random() < 0.12:  # the day of the export, or of a migration
            is_same = rng.random(rows) < rng.uniform(0.1, 0.8)
            seconds = np.where(is_same, pick(rng, [np.min, np.max, np.max])(seconds), seconds)
        if rng.random() < 0.25:  # the time of day may set a level
            self.keys.append((seconds // 3600 + 6) % 24 // 12)
        unit = pick(rng, ["D", "s", "s"]) if len(self.keys) == keys else "s"
        self.add(np.datetime_as_string(seconds.astype("datetime64[s]"), unit))
        if rng.random() < 0.3:
            later = seconds + (log_uniform(rng, 600, 1e6) * rng.lognormal(0, 0.5, rows)).astype(int)
            self.add(np.datetime_as_string(later.astype("datetime64[s]"), unit), True)

    def identifier(self) -> None:
        rng, rows = self.rng, self.rows
        numbers = pick(
            rng,
            [
                np.arange(rows) + pick(rng, [1, 1000, 100_000]),
                rng.choice(10**6, rows, replace=False),
            ],
        )
        names, hosts = np.resize(words(rng, min(rows, 20_000)), rows).tolist(), words(rng, 3)
        domains = np.char.replace(hosts, " ", "") + np.array([".com", ".org", ".co.uk"])
        forms = [
            lambda row: str(numbers[row]),
            lambda row: f"{hosts[0][:2].upper()}-{numbers[row]:06}",
            lambda row: f"{hosts[0][0]}{numbers[row]}",
            lambda row: names[row],
            lambda row: f"{names[row].replace(' ', '.')}@{domains[row % 3]}".lower(),
            lambda row: f"+44-20-{row * 7919 % 1000:03}-{numbers[row] * 31 % 10_000:04}",
            lambda row: f"{int(numbers[row]) * 0x9E3779B97F4A7C15 % 16**12:012x}",
        ]
        self.add([*map(pick(rng, forms), range(rows))])


def simulate(rng: Generator, rows: int, most: int) -> Simulation:
    """With up to so many kinds of column."""
    table = Simulation(rng, rows)
    kinds = {
        "number": 6,
        "count": 2,
        "label": 6,
        "dependent": 3.5,
        "codes": 1,
        "restricted": 2.5,
        "level": 2.5,
        "relation": 3,
        "time": 2,
        "identifier": 2,
        "sparse": 0.15,
        "modes": 1,
        "minority": 1,
        "constant": 0.8,
        "title": 1.2,
        "with_words": 1.3,
        "ledger": 0.25 + 2.5 * (rows > 5000),
    }
    kinds = {"number": 1} if rows > 100_000 else kinds
    weights = np.array([*kinds.values()]) * rng.dirichlet(np.full(len(kinds), 1.5))
    for kind in rng.choice([*kinds], int(log_uniform(rng, 1, most)), p=weights / weights.sum()):
        getattr(table, kind)()
    if rng.random() < 0.1 and not table.wrong:  # standing orders: many rows are alike
        chosen = np.where(rng.random(rows) < 0.12, rng.integers(3, size=rows), np.arange(rows))
        table.columns = {name: cells[chosen] for name, cells in table.columns.items()}
    return table
