"""Random text for simulated tables: labels, codes, names and titles."""

import string
from collections import defaultdict
from functools import cache

import numpy as np
from numpy.random import Generator

from training.slips import log_uniform, pick
from training.vocabulary import english_word, english_words

QUALIFIERS = ["plus", "extra", "north", "east", "light", "pro", "junior", "two", "other", "express"]
CROWDED = (
    "numbered",
    "grades",
    "stem",
)  # styles whose labels differ by an edit, so that no slip shows
STYLES = [*["plain"] * 3, *["title"] * 2, "phrase", "code", "letters", "marked", "qualified"]
STYLES += [*CROWDED, *CROWDED[1:], "rhyming", "marked"]
# What names and titles hold now and then, and is no error.
DECORATIONS = (
    *("{n}th {a}", "{a} {n}", "{n} {a}", "{d}D {a}", "{a} {b}-{d}", "{a} {n}-{c}", "{a} {c}{d}"),
    *(
        "{a}! {b}",
        "{a}?",
        "{a}: {b}",
        "{a}, {b}",
        "{a} & {b}",
        "{a} ({b})",
        "{a} [{b}]",
        "{a}'s {b}",
    ),
    *('{d}" {a}', '{a} "{b}"', "{a} {i}", "{i} {a}", "{a}-{b}", "{a}/{b}", "{a}_{c}_{b}"),
    *("{a}\N{EN DASH}{b}", "{a}\xe9{c} {b}", "{c}\xf1{a}", "{a} #{n}", "{a} No. {n}", '{d}" {i}'),
)


def stems(rng: Generator, count: int, alphabet: int) -> list[str]:
    """English words, made-up ones, or mere letters. Some may repeat."""
    if alphabet == 0:
        return [english_word(rng, 2000 + 10 * count) for _ in range(count)]
    if alphabet == 1:
        pairs = rng.choice([*"bdfghklmnprstvz"], (count, 5)) + rng.choice([*"aeiou"], (count, 5))
        return ["".join(each[: rng.integers(2, 6)]) for each in pairs.tolist()]
    least = rng.integers(3, 10)
    letters = rng.choice([*string.ascii_lowercase], (count, least + pick(rng, [0, 4]))).tolist()
    return ["".join(each[: rng.integers(least, len(each) + 1)]) for each in letters]


def words(rng: Generator, count: int, style: str | None = None) -> np.ndarray:
    """Distinct labels, in one style."""
    style, alphabet, found = style or pick(rng, STYLES), pick(rng, [0, 0, 0, 1, 2]), {}
    prefix = "".join(rng.choice([*string.ascii_uppercase], rng.integers(1, 4)))
    stem, digits = english_word(rng).title(), len(str(count)) + rng.integers(3)
    while len(found) < count:
        names = stems(rng, count, alphabet if len(found) < 1000 else 1)
        found |= dict.fromkeys(_styled(rng, names, style, pick(rng, [prefix, stem]), digits))
        digits += style in ("grades", "letters") and rng.random() < 0.1
    return np.array([*found][:count])


def _styled(rng: Generator, names: list[str], style: str, prefix: str, digits: int) -> list[str]:
    count, others = len(names), names[::-1]

    def sometimes(share: float, forms) -> list[str]:
        return [b if rng.random() < share else a for a, b in zip(names, forms, strict=True)]

    match style:
        case "title":
            return [each.title() for each in names]
        case "phrase":
            return [each.title() for each in sometimes(0.6, map("{} {}".format, names, others))]
        case "code":
            return [f"{prefix}-{each:0{digits}}" for each in rng.integers(10**digits, size=count)]
        case "letters":
            letters = rng.choice([*string.ascii_uppercase], (count, max(digits, 2)))
            return ["".join(each) for each in letters.tolist()]
        case "numbered":
            gap, first = pick(rng, [" ", ""]), pick(rng, [1, 1, 10, 100])
            return [f"{prefix}{gap}{first + each}" for each in rng.permutation(count + 3)]
        case "grades":
            letters = (
                rng.choice([*string.ascii_uppercase], 3).tolist() + [*"123"][: rng.integers(4)]
            )
            found, sizes = [], rng.integers(2, 4 + digits, count)
            for size in sizes:  # many are an earlier one with a character more, less or changed
                near, at = pick(rng, found or [""]), rng.integers(4)
                near = near[:at] + pick(rng, ["", *letters]) + near[at + rng.integers(2) :]
                is_near = len(near) > 1 and rng.random() < 0.6
                found.append(near if is_near else "".join(rng.choice(letters, size)))
            return found
        case "stem":  # abbreviations, of which some share all but their end
            ends = rng.choice(["", *string.ascii_uppercase], count)
            return [others[at // 3][:3].upper() + end for at, end in enumerate(ends)]
        case "marked":
            marks = rng.choice([*"--''/&. \xf1\xfc"], count)
            marked = (f"{a[: rng.integers(1, 7)]}{m}{b}" for a, m, b in zip(names, marks, others))  # noqa: B905
            return [each.title() for each in sometimes(0.35, marked)]
        case "qualified":
            return sometimes(
                0.4, (f"{names[at // 2]} {pick(rng, QUALIFIERS)}" for at in range(count))
            )
        case "rhyming":  # real words of which some are an edit apart
            for place in rng.permutation(count)[: rng.integers(1, 4)]:
                names[place], names[rng.integers(count)] = rng.permutation(pick(rng, rhymes()))[:2]
    return names


@cache
def rhymes() -> list[list[str]]:
    """Sets of English words that are an edit apart."""
    alike = defaultdict(list)
    for word in (each for each in english_words()[:12_000] if len(each) > 4):
        for place in range(len(word) - 2):
            alike[word[:place] + word[place + 1 :]].append(word)
        alike[word].append(word)
    return [each for each in map(sorted, map(set, alike.values())) if len(each) > 1]


def titles(rng: Generator, count: int) -> list[str]:
    """Names of things, nearly all distinct."""
    least, alphabet = rng.integers(1, 3), pick(rng, [0, 0, 1, 2])
    sizes = rng.integers(least, least + pick(rng, [1, 2, 4]), count)
    pool = stems(rng, int(sizes.sum()) + 1, alphabet)
    found = [
        " ".join(pool[stop - size : stop]) for size, stop in zip(sizes, sizes.cumsum(), strict=True)
    ]
    for row in np.flatnonzero(rng.random(count) < log_uniform(rng, 0.002, 0.1)):
        a, b = english_word(rng), english_word(rng)
        parts = {"n": rng.integers(4, 400), "d": rng.integers(1, 10), "i": ".".join(b[:3]) + "."}
        found[row] = pick(rng, DECORATIONS).format(a=a, b=b, c=b[-2:], **parts)
    return [*map(pick(rng, [str.title, str.title, str.lower, str.upper]), found)]
