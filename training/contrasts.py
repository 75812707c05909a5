"""Small tables that set a true oddity beside the error which it resembles.

The planter puts errors anywhere, so many cannot be told. Here every one can, and they are few.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.random import Generator

from training import slips
from training.labels import QUALIFIERS, rhymes, stems, titles, words
from training.simulated import Simulation
from training.slips import FILLERS, WORDS, log_uniform, pick
from training.vocabulary import english_word, english_words


class Contrast(Simulation):
    """Each method adds a column, after any that it rests on."""

    def add(self, cells, is_decided: bool = False) -> str:
        self.columns[name := f"c{len(self.columns)}"] = pl.Series(cells).cast(pl.String)
        return name

    def mistake(self, kind: str, slip: Callable[[str, int], str], among=None, share=0.6) -> None:
        """In a few cells of the last column, and in that `share` of the tables."""
        rng, name = self.rng, [*self.columns][-1]
        rows = np.arange(self.rows) if among is None else np.flatnonzero(among)
        count = pick(rng, [1, 1, 2, 3, 1 + rng.integers(1 + self.rows // 250)])
        for row in rng.permutation(rows)[: count * (rng.random() < share)].tolist():
            cell = self.columns[name][row]
            if (row, name) not in self.wrong and (wrong := slip(cell, row)).lower() != cell.lower():
                self.columns[name][row], self.wrong[row, name] = wrong, kind

    def groups(self, fewest: int) -> np.ndarray:
        """A key with about so many rows or more for each value."""
        size = max(int(self.rows / log_uniform(self.rng, fewest, self.rows / 2)), 2)
        size = self.rng.integers(2, 7) if self.rng.random() < 0.35 else size
        self.add_labels(key := self.rng.permutation(self.rows) % size, size)
        return key

    def closed_set(self) -> None:
        """A few labels. A rare one that recurs is real, however it is written."""
        rng, size = self.rng, self.rng.integers(2, 7)
        style = pick(rng, [*["plain"] * 3, "title", "title", "rhyming", "stem", "stem", "grades"])
        labels, shares = words(rng, size, style).tolist(), rng.lognormal(0, 0.8, size) + 0.1
        for _ in range(pick(rng, [0, 1, 1, 3]) if self.rows > 400 else 0):
            labels.append(self._relative(labels[:size], style))
            least = 8 / self.rows if style == "rhyming" else max(14 / self.rows, 0.004)
            shares = np.r_[shares, shares[:size].sum() * log_uniform(rng, least, 0.08)]
        codes = rng.choice(len(labels), self.rows, p=shares / shares.sum())
        self.add(np.array(labels)[codes])
        if style not in ("stem", "grades"):
            foreign = stems(rng, pick(rng, [1, 1, 9]), 0)
            self.mistake("foreign", lambda cell, _: _like(cell, pick(rng, foreign)), share=0.7)
            self.mistake("typo", lambda cell, _: slips.typo(cell, rng), codes < size, 0.3)

    def _relative(self, labels: list[str], style: str) -> str:
        rng, label, other = self.rng, pick(self.rng, labels), english_word(self.rng)
        if style in ("stem", "grades"):
            return pick(rng, [label[:-1], label, label[:2]]) + pick(rng, "ABCDHKMVW")
        if style == "title":
            names = f"{other[0]}'{other}", f"{other[:2]}\xf1{other[2:]}"
            names += f"{label}-{other}", f"{label}-{pick(rng, labels)}"
            return pick(rng, names).title()
        return other if style == "rhyming" else f"{label} {pick(rng, QUALIFIERS)}"

    def rhyme(self) -> None:
        """A real word that is an edit from a commoner one, beside typos that recur."""
        rng = self.rng
        labels = [*dict.fromkeys(rng.permutation(words(rng, 4, "plain")).tolist())]
        common, rare = rng.permutation(pick(rng, rhymes()))[:2]
        slip = slips.typo(common, rng)
        is_real = rng.random() < 0.6 or slip == common or slip in english_words()
        shares = rng.lognormal(0, 1, len(labels) + 1) + 0.1
        self.add(rng.choice([*labels, common], self.rows, p=shares / shares.sum()))
        name = [*self.columns][-1]
        rows = (self.columns[name] == common).arg_true().to_numpy()
        rows = rows[: int(len(rows) * log_uniform(rng, 0.03, 0.25))].tolist()
        if len(rows) > 3:
            self.columns[name] = self.columns[name].scatter(rows, str(rare) if is_real else slip)
            self.wrong |= {(row, name): "variant" for row in rows if not is_real}

    def fixed_form(self) -> None:
        rng, part = self.rng, lambda: "9" * self.rng.integers(3, 8)
        head, gap = stems(rng, 1, 2)[0][: rng.integers(1, 4)].upper(), pick(rng, "--- ./")
        forms = f"{head}-{part()}99", f"+{rng.integers(1, 50)}-020{gap}999{gap}{part()}"
        form = np.array([*pick(rng, [*forms, gap.join([part(), head, part()])])])
        digits = rng.integers(10, size=(self.rows, len(form))).astype(str)
        self.add(["".join(each) for each in np.where(form == "9", digits, form).tolist()])
        self.mistake("cut", lambda cell, _: cell[: -pick(rng, [1, 1, 2, 4])])
        self.mistake("lost_mark", lambda cell, _: slips.lost_mark(cell, rng), share=0.4)

    def named(self) -> None:
        rng = self.rng
        self.add(np.resize(titles(rng, min(self.rows, 3000)), self.rows))
        for slip in (slips.lookalike, slips.garbled):
            self.mistake(slip.__name__, lambda cell, _, slip=slip: slip(cell, rng), share=0.4)
        self.mistake("word", lambda *_: pick(rng, ["???", "N/A?", "4071", "x@y.com"]), share=0.4)

    def meant_word(self) -> None:
        rng = self.rng
        numbers = rng.integers(rng.integers(80), pick(rng, [100, 1000]), self.rows).astype(str)
        is_word = rng.random(self.rows) < log_uniform(rng, 0.08, 0.28)
        self.add(np.where(is_word, english_word(rng), numbers))
        self.mistake("digit_slip", lambda cell, _: cell[:-1] + pick(rng, "xol?"), ~is_word)
        self.mistake("word", lambda *_: pick(rng, WORDS), share=0.2)

    def around_zero(self) -> None:
        """Ordinary values of either sign, among fillers or among many rows of one default."""
        rng, rows = self.rng, self.rows
        mean, scale = pick(rng, [0, rng.uniform(1.5, 3.2)]), log_uniform(rng, 1, 15)
        values, is_default = rng.normal(mean, 1, rows) * scale, rng.random() < 0.4
        chosen = rng.random(rows) < log_uniform(rng, 0.05, 0.42)
        filler = pick(rng, [*FILLERS[:6], "9999.9"])
        values[chosen] = pick(rng, [0, round(mean * scale)]) if is_default else float(filler)
        name = self.add(values.round(pick(rng, [1, 1, 2, 12])))
        self.wrong |= {(int(row), name): "filler" for row in np.flatnonzero(chosen & ~is_default)}

    def group_level(self) -> None:
        """A value that would be ordinary in another group."""
        rng, rows, key = self.rng, self.rows, self.groups(4)
        noise, units = log_uniform(rng, 0.02, 0.35), self.quantity() if rng.random() < 0.25 else 1
        levels = rng.lognormal(rng.uniform(1, 5), rng.uniform(0.7, 1.5), key.max() + 1)
        values = levels[key] * units * rng.lognormal(0, noise, rows)
        if rng.random() < 0.15:  # a standing order
            values[(key == 0) & (rng.random(rows) < 0.6)] = levels[0]
        self.add(np.char.mod("%.2f", values))

        def multiple(cell: str, _: int) -> str:
            power = pick(rng, [-1, 1]) * max(rng.uniform(7, 14) * noise, 0.6)
            return f"{float(cell) * np.exp(power):.2f}"

        self.mistake("multiple", multiple, values > 2, 0.8)

    def shifts(self) -> None:
        """Readings at two times of the day, each with its own level."""
        rng, rows = self.rng, self.rows
        half, levels = np.arange(rows) % 2, rng.uniform(3, 30) * np.array([1, pick(rng, [-1, 3])])
        hours = 12 * np.arange(rows) + rng.integers(12) + rng.normal(0, rng.uniform(0.2, 1), rows)
        start = 86400 * rng.integers(12_000, 20_000)
        self.add(np.datetime_as_string((start + 3600 * hours).astype("datetime64[s]")))
        noise = abs(levels[0]) * log_uniform(rng, 0.02, 0.14)
        self.add(rng.normal(levels[half], noise).round(2))
        others = rng.normal(levels[1 - half], noise)
        self.mistake("other_row", lambda _, row: f"{others[row]:.2f}", share=0.8)

    def opening_hours(self) -> None:
        rng, rows = self.rng, self.rows
        opens, closes = rng.integers(7, 10), rng.integers(17, 24)
        hours = rng.triangular(opens, rng.uniform(opens, closes), closes, rows)
        days = rng.integers(12_000, 20_000) + rng.integers(log_uniform(rng, 7, 700), size=rows)
        minutes = (1440 * days + 60 * hours).astype("datetime64[m]")
        self.add(np.datetime_as_string(pick(rng, [np.sort, np.array])(minutes)))
        night = [
            f"{rng.integers(2, 5):02}:{rng.integers(60):02}" for _ in range(rng.integers(1, 4))
        ]
        self.mistake("at_night", lambda cell, _: cell[:-5] + pick(rng, night), share=0.8)

    def exact_sum(self) -> None:
        """A total of many parts, or one of those, is a little off."""
        rng, scale = self.rng, log_uniform(self.rng, 1, 100)
        size = rng.integers(2, 10), self.rows
        parts = (scale * pick(rng, [rng.gamma(3, size=size), rng.normal(size=size)])).round(2)
        columns = [parts.sum(axis=0).round(2), *parts]
        for each in columns[::-1] if rng.random() < 0.7 else columns:
            self.add(each)

        def off(cell: str, _: int) -> str:
            return f"{float(cell) + scale * pick(rng, [-1, 1]) * rng.uniform(0.3, 3):.2f}"

        self.mistake("off", off, share=0.9)

    def allowed_pairs(self) -> None:
        """A label that other groups have, and that its own never does."""
        rng, is_decided = self.rng, self.rng.random() < 0.5
        key, size = self.groups(4 if is_decided else 60), rng.integers(3, 6)
        allowed = rng.random((key.max() + 1, size)) < (0 if is_decided else 0.5)
        allowed[np.arange(len(allowed)), np.arange(len(allowed)) % size] = True
        codes = (allowed[key] * rng.random((self.rows, size))).argmax(axis=1)
        labels, used = words(rng, size), allowed.any(axis=0)
        self.add(labels[codes])
        barred = ~allowed & used
        among = barred.any(axis=1)[key] & (allowed.sum(axis=1) == 1)[key]
        self.mistake(
            "other_row", lambda _, row: str(rng.choice(labels[barred[key[row]]])), among, 0.8
        )

    def accounts(self) -> None:
        """Numbers that were handed out in blocks, the later of which are little used."""
        rng, size = self.rng, int(self.rows / log_uniform(self.rng, 3, 40)) + 3
        steps = (
            rng.geometric(rng.uniform(0.1, 0.9), size) + (rng.random(size) < 3 / size) * 8 * size
        )
        shares = rng.lognormal(0, rng.uniform(0.2, 2.2), size)
        shares *= np.exp(-rng.uniform(0, 3) * np.arange(size) / size)
        key = rng.choice(size, self.rows, p=shares / shares.sum())
        numbers = pick(rng, [1, 1, 2000]) + steps.cumsum() * pick(rng, [1, 1, 37])
        self.add(np.char.mod(pick(rng, ["%d", "%d", "k%d"]), numbers)[key])
        scatter = rng.uniform(0.05, 1.2, size)[key] * rng.normal(size=self.rows)
        self.add(np.exp(rng.normal(5, 1.5, size)[key] + scatter).round(2))

    def small_group(self) -> None:
        """A label whose few rows are all unlike the others."""
        rng, rows = self.rng, self.rows
        key = np.where(
            rng.random(rows) < max(log_uniform(rng, 0.01, 0.1), 12 / rows),
            0,
            rng.integers(1, 3, rows),
        )
        self.add(words(rng, 3, "plain")[key])
        size = rng.integers(1, 6, rows)
        self.add(np.where(key == 0, pick(rng, ["", "0"]), size.astype(str)))
        apart = rng.lognormal(rng.uniform(6, 9), rng.uniform(0.2, 0.8), rows)
        self.add(np.where(key == 0, apart, rng.normal(25 * size + 30, 6)).round())

    def long_tail(self) -> None:
        rng = self.rng
        values = rng.lognormal(pick(rng, [0, 3]), rng.uniform(0.6, 1.2), self.rows)
        self.add(values.round(pick(rng, [2, 12])))
        self.mistake("far", lambda *_: f"{values.max() * log_uniform(rng, 4, 30):.2f}", share=0.3)


def _like(cell: str, word: str) -> str:
    return word.title() if cell.istitle() else word


def contrast(rng: Generator) -> Contrast:
    kinds = {"closed_set": 11, "group_level": 3, "allowed_pairs": 2, "named": 2, "rhyme": 1.5}
    kinds |= {"fixed_form": 1.5, "around_zero": 2, "meant_word": 1, "shifts": 0.7, "accounts": 1}
    kinds |= {"small_group": 0.6, "long_tail": 0.5, "opening_hours": 1.3, "exact_sum": 0.7}
    weights = np.array([*kinds.values()]) / sum(kinds.values())
    chosen = rng.choice([*kinds], pick(rng, [1, 1, 2, 2, 4]), p=weights).tolist()
    rows = int(log_uniform(rng, 200, 8000))
    if rng.random() < 0.025:  # a large table, which takes as long as twenty others
        chosen, rows = pick(rng, [(["accounts"], 12 * rows), (["long_tail"], 30_000 + 50 * rows)])
    table = Contrast(rng, rows)
    for kind in chosen:
        getattr(table, kind)()
    for _ in range(pick(rng, [0, 0, 1, 1, 2]) if rows < 20_000 else 0):
        table.add(rng.normal(size=rows))
    for _ in range(rng.integers(2, 9) if rows < 6000 and rng.random() < 0.3 else 0):
        pick(rng, [table.number, table.number, table.count, table.label, table.time, table.level])()
    return table
