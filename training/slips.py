"""The kinds of error that are planted.

Each is a function of one cell. A shared kind makes the same mistake in every row that it touches,
as a program or a habit does.
"""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl
from numpy.random import Generator

from training.vocabulary import english_word

NUMBER = r"^-?\d+\.?\d*(e[-+]?\d+)?$"
DATE = r"^(\d{4}[-/]\d\d[-/]\d\d|\d\d?/\d\d?/\d{4})"
BLANKS = ["", "na", "n/a", "nan", "null", "none", "-", "?", "."]
KEYBOARD = "1234567890 qwertyuiop asdfghjkl zxcvbnm"
LOOKALIKES = dict(zip("0o1li5s8b2z", "o0l11s5b8z2", strict=True))
WORDS = (  # noqa: SIM905
    "tbd|tbc|TBA|unknown|Unknown|missing|see note|see above|xxx|XX|x|test|TEST|asdf|???|??|N/A?|"
    "#REF!|#VALUE!|#DIV/0!|#NAME?|error|ERROR|pending|not available|no data|check|todo|same|"
    "delete|void|undefined|[object Object]|***|ask Bob|not sure|to follow|n.k.|#SPILL!|call back|"
    "xxxx|Test|see note|????|tbd|XXX|TBD"
).split("|")
FILLERS = "-999 -9999 9999 999 99999 999999 -1 -99 99 9999999 -999.9 32767 65535".split()  # noqa: SIM905


def pick(rng: Generator, options):
    return options[rng.integers(len(options))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass
class Column:
    """A clean column, and what says which errors could be told in it."""

    table: pl.DataFrame
    name: str
    is_decided: bool  # other columns all but fix it
    seed: int  # of the habits that its errors share

    @cached_property
    def cells(self) -> list[str]:
        return self.table[self.name].to_list()

    @cached_property
    def filled(self) -> pl.Series:
        cells = self.table[self.name]
        return cells.filter(~cells.str.strip_chars().str.to_lowercase().is_in(BLANKS))

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.sort(self.filled.cast(pl.Float64, strict=False).drop_nulls().to_numpy())

    @cached_property
    def counts(self) -> pl.DataFrame:
        return self.filled.rename("value").value_counts().sort("count", "value", descending=True)

    def like(self, cell: str, value: float) -> str:
        """The number, with the cell's decimals."""
        return f"{value:.{min(len(cell.partition('.')[2]), 15)}f}"


Slip = Callable[[str, Generator, Column, int], str]


def typo(cell, rng, *_):
    at = int(rng.integers(len(cell)))
    head, key, tail = cell[:at], cell[at], cell[at + 1 :]
    place = KEYBOARD.find(key.lower())
    beside = (
        KEYBOARD[max(place - 1, 0) : place + 2].replace(key.lower(), "").strip()
        if place >= 0
        else ""
    )
    other = pick(rng, beside if beside and rng.random() < 0.7 else string.ascii_lowercase)
    other = LOOKALIKES.get(key.lower(), other) if rng.random() < 0.08 else other
    other = other.upper() if cell.isupper() and rng.random() < 0.8 else other
    forms = [
        head + tail,
        head + other + tail,
        head + key + other + tail,
        head + tail[:1] + key + tail[1:],
    ]
    return pick(rng, forms * 4 + [head + key * 2 + tail, head + " " + key + tail])


def typos(cell, rng, *_):
    for _ in range(rng.integers(2, 4)):
        cell = typo(cell, rng) or cell
    return cell


def bad_character(cell, rng, *_):
    """One letter becomes another wherever it stands, as after a bad conversion."""
    return cell.replace(pick(rng, cell), pick(rng, [*"xxxzq?#_\ufffd", "\xc3\xa9"]))


def lookalike(cell, rng, *_):
    """A digit inside a word, as after scanning."""
    inner = [found.start() for found in re.finditer(r"(?<=[^\W\d])[^\W\d](?=[^\W\d])", cell)]
    at = pick(rng, inner) if inner else len(cell)
    return cell[:at] + pick(rng, "0011345") + cell[at + rng.integers(2) :] if inner else cell


def garbled(cell, rng, *_):
    """An accent in UTF-8, read as Latin-1."""
    at, accent = int(rng.integers(len(cell))), pick(rng, "\xe9\xe9\xe8\xfc\xf1\xf6\xe1")
    return cell[:at] + accent.encode().decode("latin-1") + cell[at + 1 :]


def cut(cell, rng, column, _):
    lengths = [len(cell) // 2] * 3 + [len(cell) - 1, len(cell) - rng.integers(2, 5)]
    length = pick(np.random.default_rng(column.seed), [*lengths, rng.integers(len(cell))])
    return cell[: max(1, length)] if rng.random() < 0.9 else cell[len(cell) - max(1, length) :]


def padded(cell, rng, column, row):
    extra = [f"{cell}{pick(rng, '?*#;.,')}", f"{cell} {pick(rng, WORDS)}", f'"{cell}', cell * 2]
    return pick(rng, [*extra, f"{cell},{other_column(cell, rng, column, row)}"])


def lost_mark(cell, rng, *_):
    marks = re.findall(r"[^\w]", cell)
    return (
        cell.replace(pick(rng, marks), pick(rng, ["", "", ".", ".", " ", "_"]), 1)
        if marks
        else cell
    )


def variant(cell, rng, *_):
    words = cell.split()
    forms = [typo(cell, rng), typo(cell, rng), f"{cell}.", f"The {cell}"]
    forms += [" ".join([*words[:-1], words[-1][: rng.integers(2, 5)] + "."]), "-".join(words)]
    forms += ["".join(words), "_".join(words), " ".join(words[::-1]), cell.replace(" and ", " & ")]
    return pick(rng, [each for each in forms if each != cell])


def foreign(cell, rng, *_):
    """A value of the right form that does not belong."""
    letters = (
        pick(rng, "aeiou" if place % 2 else "bcdfgklmnprstv")
        for place in range(len(cell) + rng.integers(3))
    )
    word = (
        pick(rng, ["".join(letters), english_word(rng), english_word(rng)])
        if len(cell) > 3
        else "".join(rng.choice([*string.ascii_lowercase], len(cell)))
    )
    return word.upper() if cell.isupper() else word.title() if cell.istitle() else word


def other_row(cell, rng, column, _):
    return column.filled[int(rng.integers(len(column.filled)))]


def other_column(cell, rng, column, row):
    others = [name for name in column.table.columns if name != column.name]
    return column.table[row, pick(rng, others)] if others else cell


def scaled(*factors: float) -> Slip:
    def slip(cell, rng, column, _):
        value = float(cell) * pick(rng, factors)
        return column.like(cell, value) if rng.random() < 0.7 else f"{value:.10g}"

    return slip


def far(cell, rng, column, _):
    """Past the column's range. How far, and on which side, is a habit of the column."""
    habit, (low, high) = np.random.default_rng(column.seed), column.numbers[[0, -1]]
    least = log_uniform(habit, 0.3, 1.2) if habit.random() < 0.85 else log_uniform(habit, 1, 1e5)
    reach = least * rng.uniform(1, log_uniform(habit, 2, 8)) * (high - low)
    reach = reach or log_uniform(rng, 1, 1e7) * max(abs(high), 1)
    is_high = rng.random() < pick(habit, [1, 1, 1, 1, 0.6, 0])
    return column.like(cell, high + reach if is_high else low - reach)


def off(cell, rng, column, _):
    """By some of the column's own spread, which only the rest of its row can show."""
    low, high = np.quantile(column.numbers, [0.1, 0.9])
    return column.like(
        cell, float(cell) + pick(rng, [-1, 1]) * log_uniform(rng, 0.04, 1.5) * (high - low)
    )


def in_a_gap(cell, rng, column, _):
    gaps = np.diff(inner := column.numbers[len(column.numbers) // 20 : -len(column.numbers) // 20])
    place = int(rng.choice(len(gaps), p=gaps**2 / (gaps @ gaps)))
    return column.like(cell, inner[place] + rng.uniform(0.3, 0.7) * gaps[place])


def digit_slip(cell, rng, *_):
    at = int(rng.integers(len(cell.partition(".")[0]) or 1))
    forms = [
        cell[:at] + cell[at] + cell[at:],
        cell[:at] + str(rng.integers(10)) + cell[at:],
        cell[1:],
    ]
    return pick(rng, [*forms, cell.replace(".", ""), cell + pick(rng, "xo?l"), typo(cell, rng)])


def other_year(cell, rng, *_):
    def moved(found: re.Match) -> str:
        year, digits = int(found[0]), found[0]
        swapped = [digits[:2] + digits[:1:-1], digits[0] + digits[2] + digits[1] + digits[3]]
        return str(
            pick(
                rng,
                [
                    1900,
                    1970,
                    1899,
                    9999,
                    year + 100,
                    year - 100,
                    year - 10,
                    year + 10,
                    year + 1000,
                    *swapped,
                ],
            )
        )

    return re.sub(r"\d{4}", moved, cell, count=1)


def other_format(cell, rng, *_):
    numbers = [int(each) for each in re.findall(r"\d+", cell)[:3]]
    year, month, day = numbers if numbers[0] > 31 else (numbers[2], *numbers[:2])
    when = date(max(year, 1), min(max(month, 1), 12), 1) + timedelta(day - 1)
    forms = [*map(when.strftime, ("%d%m%y", "%b-%y", "%Y", "%m/%d", "%d %b"))]
    return pick(rng, [*forms, str((when - date(1899, 12, 30)).days)])


def at_night(cell, rng, column, _):
    hours = column.filled.str.extract(r"[ T](\d\d):").cast(int).drop_nulls().to_numpy()
    around = sum(np.roll(np.bincount(hours % 24, minlength=24), shift) for shift in range(-2, 3))
    empty = np.flatnonzero(around == 0)
    return re.sub(r"([ T])\d\d:", rf"\g<1>{pick(rng, empty):02}:", cell) if len(empty) else cell


def word(cell, rng, column, _):
    """One of the few notes that are this column's habit."""
    habit = np.random.default_rng(column.seed)
    return pick(rng, habit.choice(WORDS, habit.integers(3, 20)).tolist())


def one_of(options: list[str]) -> Slip:
    return lambda cell, rng, *_: pick(rng, options)


SLIPS: dict[str, Slip] = {
    **{
        each.__name__: each
        for each in (typo, typos, bad_character, cut, padded, lost_mark, foreign)
    },
    **{each.__name__: each for each in (other_row, other_column, far, off, in_a_gap, digit_slip)},
    **{each.__name__: each for each in (other_year, at_night, lookalike, garbled)},
    "word": word,
    "blank": one_of([""]),
    "scale": scaled(10, 10, 10, 100, 1000, 0.1, 0.1, 0.01, -1),
    "multiple": scaled(3, 4, 5, 1 / 3, 1 / 4, 2, 0.5, 20),
    "any_filler": one_of(FILLERS),
}
SHARED: dict[str, Slip] = {
    "filler": one_of(FILLERS),
    "zero": one_of(["0"]),
    "unit": scaled(100, 1000, 1000, 0.001, 0.01, 60, 1e6),
    "variant": variant,
    "other_format": other_format,
    "default_date": lambda cell, rng, *_: re.sub(
        r"\d{4}", pick(rng, ["1900", "1970"]), cell, count=1
    ),
    "placeholder": one_of(WORDS),
}
SUBTLE = {"other_row", "off", "multiple", "in_a_gap", "at_night", "lost_mark", "zero"}
SINGLE = {"blank", "foreign", "at_night", "in_a_gap"}  # in many rows, these would be no errors
