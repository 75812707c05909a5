"""Tables with records that were entered again, beside rows that are only alike."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from training.slips import log_uniform, pick, typo, typos
from training.vocabulary import english_word, english_words


class Records(NamedTuple):
    table: pl.DataFrame
    entities: np.ndarray  # equal for the rows that are one thing


def zipf(rng: Generator, values: list[str], count: int, slope: float) -> list[str]:
    weights = (np.arange(len(values)) + 3.0) ** -slope
    return [values[each] for each in rng.choice(len(values), count, p=weights / weights.sum())]


def simulated_list(rng: Generator, count: int) -> pl.DataFrame:
    """Of people, firms, products or publications: a few fields that say who or what each is."""

    def words(vocabulary: int, slope: float = 0.8) -> list[str]:
        return zipf(rng, [english_word(rng, 60_000) for _ in range(vocabulary)], count, slope)

    def joined(*parts: list[str], by: str = " ") -> list[str]:
        return [by.join(each) for each in zip(*parts, strict=True)]

    def digits(length: int) -> list[str]:
        return [*map(str, rng.integers(10 ** (length - 1), 10**length, count))]

    def phrases(least: int, most: int, vocabulary: list[str], slope: float) -> list[str]:
        drawn = np.reshape(zipf(rng, vocabulary, count * most, slope), (count, most))
        return [" ".join(each[: rng.integers(least, most + 1)]) for each in drawn]

    def day(span: int) -> list[str]:
        return [*(np.datetime64("2024-06-01") - rng.integers(span, size=count)).astype(str)]

    names = joined(words(200), words(int(log_uniform(rng, 100, 4000))), by=" ")
    fields = {
        lambda: words(int(log_uniform(rng, 100, 5000))): 4,
        lambda: words(int(log_uniform(rng, 2, 120)), 1.1): 5,
        lambda: phrases(1, 3, english_words()[300:9000], 0.6): 1.5,
        lambda: phrases(3, 11, english_words()[: int(log_uniform(rng, 500, 9000))], 1): 1.5,
        lambda: phrases(1, 4, names[: max(count // 3, 9)], 0.7): 1,
        lambda: zipf(rng, phrases(2, 7, english_words()[:600], 1)[: count // 15], count, 1): 1,
        lambda: joined(digits(3), words(300), words(4)): 1.5,
        lambda: joined(zipf(rng, digits(3)[:8], count, 1), digits(3), digits(4), by="-"): 1,
        lambda: digits(pick(rng, [1, 2, 3, 4, 5, 7, 9])): 2.5,
        lambda: [*map(str, 2020 - rng.geometric(0.1, count))]: 1,
        lambda: day(pick(rng, [300, 25_000])): 1.5,
        lambda: [f"{each:.2f}" for each in rng.lognormal(pick(rng, [2, 6]), 1, count)]: 1,
    }
    weights = np.array([*fields.values()]) * rng.dirichlet(np.ones(len(fields)))
    chosen = rng.choice(len(fields), int(log_uniform(rng, 2, 11)), p=weights / weights.sum())
    chosen = [pick(rng, [0, 2, 3]), pick(rng, [0, 4, 6, 7, 8, 10]), *chosen]
    return pl.DataFrame({f"c{i}": [*fields][each]() for i, each in enumerate(chosen)})


def simulated_log(rng: Generator, count: int) -> pl.DataFrame:
    """Events that resemble their neighbours by nature: a ledger's lines, readings, or journeys."""
    sizes = np.minimum(rng.zipf(pick(rng, [1.6, 2.2, 4]), count), 60)
    runs = np.repeat(np.arange(count), sizes)[:count]  # rows that belong together
    subjects = (int(log_uniform(rng, 3, count / 3)) * rng.random(count) ** 3).astype(int)[runs]
    step = pick(rng, [1, 60, 3600, 86_400])
    ticks = rng.integers(max(count // pick(rng, [1, 30]), 200), size=count)[runs]
    is_running = step < 86_400 and rng.random() < 0.7
    ticks += (np.arange(count) - runs.searchsorted(runs)) * is_running
    times = np.datetime64("2022-01-01T00:00:00") + ticks * step
    columns = {
        "subject": pick(rng, [subjects + 2000, np.array(english_words())[subjects + 300]]),
        "time": times.astype("datetime64[D]" if step == 86_400 else "datetime64[s]"),
    }
    if not is_running or rng.random() < 0.3:  # each subject numbers its own documents
        starts = rng.integers(10 ** rng.integers(2, 10, count))[subjects]
        numbers = starts + np.cumsum(rng.geometric(pick(rng, [1, 0.3]), count))
        columns["number"] = np.char.add(
            rng.choice(["", "", "INV", "P0"], count)[subjects], numbers.astype(str)
        )
    elif rng.random() < 0.5:
        columns["hour"] = ticks % 24
    size = rng.lognormal(2, 1, count)
    for place in range(rng.integers(1, pick(rng, [2, 4, 10]))):
        # Each value mostly lasts for its run, and may follow the others, as a fare does a distance.
        source = np.where(rng.random(count) < rng.random() ** 2, np.arange(count), runs)
        values = pick(rng, [size, rng.lognormal(3, 1, count)])[source] * rng.uniform(0.3, 3)
        columns[f"value {place}"] = (
            values.round(pick(rng, [-1, 0, 0, 2])) * rng.uniform(1, 2)
        ).round(2)
    return pl.DataFrame({name: each.astype(str) for name, each in columns.items()})


def reworded(cell: str, rng: Generator) -> str:
    """As another person would write the same thing."""
    words, at = cell.split(), int(rng.integers(len(cell.split()) or 1))
    if len(words) < 2:
        return pick(rng, [typos(cell, rng), f"{cell} {english_word(rng, 900)}", f"({cell})."])
    extra = [english_word(rng, 1500) for _ in range(pick(rng, [1, 1, 2, 4]))]
    forms = [
        [*words[:at], words[at][: rng.integers(1, 4)] + ".", *words[at + 1 :]],
        [each[0] + "." if i % 2 == 0 else each for i, each in enumerate(words)],
        words[:at] + words[at + 1 :],
        words[: max(at, len(words) // 2)],
        words[at:] + words[:at],
        words + extra,
        extra + words,
    ]
    cell = " ".join(pick(rng, forms))
    return reworded(cell, rng) if rng.random() < len(words) / 20 and len(words) < 15 else cell


def mistyped(cell: str, rng: Generator) -> str:
    if re.fullmatch(r"[\d.\-]+", cell) and rng.random() < 0.6:
        at = pick(rng, [found.start() for found in re.finditer(r"\d|^", cell)])
        return f"{cell[:at]}{rng.integers(10)}{cell[at + 1 :]}"
    return typo(cell, rng)


class Planter:
    """Adds rows to a table. A column that is unique by construction gets a new value in each."""

    def __init__(self, table: pl.DataFrame, rng: Generator) -> None:
        self.rng, self.rows, self.names = rng, [[*each] for each in table.rows()], table.columns
        self.entities, self._originals = [*range(len(table))], len(table)
        self.variety = np.array([each.n_unique() / len(table) for each in table])
        numbered = np.array([each.str.contains(r"^\S*\d\S*$").mean() > 0.9 for each in table])
        whole = np.array([not each.str.contains(r"\.\d").any() for each in table])
        self.keys = np.flatnonzero((self.variety == 1) & numbered & whole).tolist()
        self.numbers = [each for each in np.flatnonzero(numbered) if each not in self.keys]

    def records(self) -> Records:
        order = self.rng.permutation(len(self.rows))
        table = pl.DataFrame(self.rows, self.names, orient="row")
        return Records(table[order], np.array(self.entities)[order])

    def add_siblings(self) -> None:
        """Twins, or further events of one subject: the same fields are other each time."""
        rng, width = self.rng, len(self.names)
        varied = [i for i in range(width) if self.variety[i] > 0.04 and i not in self.keys]
        for _ in range(pick(rng, [1, 1, 2]) if varied else 0):
            others = {
                pick(rng, varied),
                *np.flatnonzero(rng.random(width) < pick(rng, [0, 0.3, 0.5])),
            }
            for first in self._some(log_uniform(rng, 0.004, 0.6)):
                for _ in range(rng.geometric(pick(rng, [1, 1, 0.3]))):
                    row = [
                        self._other(i) if i in others else each
                        for i, each in enumerate(self.rows[first])
                    ]
                    self._add(self._renumbered(row), len(self.rows))
        self._originals = len(self.rows)

    def add_slips(self) -> None:
        """A few rows again, each with a change or two."""
        rng = self.rng
        keeps_keys, chances = rng.random() < 0.6, self.variety + 0.05
        for first in self._some(log_uniform(rng, 0.001, 0.04)):
            row = [*self.rows[first]] if keeps_keys else self._renumbered(self.rows[first])
            places = rng.choice(
                len(row),
                min(pick(rng, [1, 2, 2, 3]), len(row) // 2),
                False,
                chances / chances.sum(),
            )
            for place in places:
                change = pick(rng, [mistyped, mistyped, reworded, lambda *_: ""])
                row[place] = change(row[place] or "x", rng)
            self._add(row, self.entities[first])

    def add_reloads(self) -> None:
        """A few rows again under much the same key, with a later date or a newer count."""
        rng, suffix = self.rng, pick(self.rng, ["", "", "A", "-1", "R"])
        place = pick(rng, self.numbers or [0])
        for first in (
            self._some(log_uniform(rng, 0.001, 0.03)) if self.numbers and self.keys else ()
        ):
            row = [each + suffix * (i in self.keys) for i, each in enumerate(self.rows[first])]
            row[place] = pick(rng, [self._other(place), mistyped(row[place] or "0", rng)])
            self._add(row, self.entities[first])

    def add_retyped(self) -> None:
        """Many rows again, from other sources or typists, with any field changed."""
        rng, width = self.rng, len(self.names)
        changes = [mistyped, reworded, lambda *_: "", None]  # the last gives another value
        rates = rng.dirichlet([2, 2, 1, 0.4]) * log_uniform(rng, 0.12, 1.1)
        rates = rates * rng.gamma(shape := pick(rng, [0.7, 2]), 1 / shape, (width, len(changes)))
        # Two sources often class one thing differently.
        is_reclassed = (self.variety < 0.15) & (rng.random(width) < 0.3)
        rates[:, 3] = np.where(is_reclassed, 0.9 * rng.random(width), rates[:, 3].clip(max=0.12))
        rates[self.numbers, 1] /= 4
        keeps_keys, copies = rng.random() < 0.4, pick(rng, [1, 1, 0.9, 0.5, 0.12])
        for first in self._some(log_uniform(rng, 0.02, 1) * max(copies, 0.3)):
            for _ in range(rng.geometric(copies)):
                row = [*self.rows[first]]
                for place, kind in np.argwhere(rng.random(rates.shape) < rates):
                    change = changes[kind]
                    row[place] = row[place] and (
                        change(row[place], rng) if change else self._other(place)
                    )
                if rng.random() < rates[:, 0].mean() / 2:
                    place = int(rng.integers(width - 1))
                    row[place : place + 2] = row[place + 1], row[place]
                self._add(row if keeps_keys else self._renumbered(row), self.entities[first])

    def _some(self, share: float) -> np.ndarray:
        count = int(np.clip(share * self._originals, 2, min(self._originals, 1200)))
        return self.rng.choice(self._originals, count, replace=False)

    def _other(self, place: int) -> str:
        return self.rows[self.rng.integers(self._originals)][place]

    def _renumbered(self, row: list[str]) -> list[str]:
        def following(key: str) -> str:
            return re.sub(r"\d+(?=\D*$)", lambda old: f"{int(old[0]) + shift:0{len(old[0])}}", key)

        shift = self._originals * int(self.rng.integers(1, 4))
        return [following(self._other(i)) if i in self.keys else each for i, each in enumerate(row)]

    def _add(self, row: list[str], entity: int) -> None:
        self.rows.append(row)
        self.entities.append(entity)


def plant_records(table: pl.DataFrame, rng: Generator, is_simulated: bool) -> Records:
    if rng.random() < 0.35 * is_simulated:
        numbers = rng.permutation(pick(rng, [1, 1, 200]) * len(table))[: len(table)] + 100_000
        table = table.with_columns(id=pl.Series([f"A{each}" for each in numbers]))
    planter = Planter(table, rng)
    if rng.random() < (0.55 if is_simulated else 0.1):
        planter.add_siblings()
    ways = [planter.add_slips, planter.add_reloads, planter.add_retyped, lambda: None]
    ways[rng.choice(4, p=[0.2, 0.08, 0.52, 0.2] if is_simulated else [0.5, 0.08, 0.17, 0.25])]()
    return planter.records()
