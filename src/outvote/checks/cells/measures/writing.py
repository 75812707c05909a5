"""How like the rest of its column a text is written: its shape, characters, n-grams and words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from outvote.checks.cells.check import MARGINAL, SILENT, Check, constants, named
from outvote.checks.cells.training import Training
from outvote.operators.graph import call, text
from outvote.operators.position import POSITION, Distribution
from outvote.operators.tokens import TEXT, TOKENS, TokenCounts
from outvote.operators.vocabulary import Vocabulary
from outvote.table.column import Role
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.text import shapes

VOCABULARY_FILE = "english.bloom"
_COUNTED, _EXAMINED = 30_000, 1000  # rows whose tokens are counted, and that show what is usual
_RANKED = "characters", "trigram_surprise"  # these are also placed among the column's own
_AVERAGED = "words digit_share new_words unknown_words known_words digits_in_words placeholder"
_USUAL_SHARE = 0.01  # a shape or a character that fewer of the other rows have can be named
# What stands in for a value. The combiner learns how much each list counts, and in what columns.
_NOTES = (
    "unknown|unk|missing|pending|tbd|tbc|tba|not available|not applicable|not known|no data|na|"
    "not sure|undefined|unspecified|blank|empty|void|same|ditto|see above|see below|none given"
)
_JUNK = (
    "??|xx|zz|test|testing|asdf|qwerty|dummy|sample|todo|check|delete|error|see note|see notes|"
    "#ref!|#value!|#div/0!|#name?|#num!|#null!|[object object]|lorem ipsum|placeholder|fixme"
)


def fit(training: Training) -> list[Check]:
    def fit_column(index: int) -> Iterator[Check]:
        read = training.schema.features[index]
        cells = call("filled_text", text(read.column))
        counted = np.arange(0, len(training), 1 + len(training) // _COUNTED)
        if not len(seen := training.evaluate(cells, counted).drop_nulls()):
            return
        moves_on = training.role(index) == "key" or (isinstance(read, Category) and read.running)
        tokens = TokenCounts.fit(seen, moves_on, vocabulary())
        some = seen.gather_every(1 + len(seen) // _EXAMINED)
        found, usual = tokens(cells), tokens.apply(some)
        measured = [named("text", TEXT, found)]
        for name in _RANKED:
            placed = Distribution.fit(np.sort(usual[:, TEXT.index(name)]), 0.1)
            measured.append(named(name, POSITION, placed(_column(found, name))))
        rarest = np.fmin(_column(found, "shape_rows"), _column(found, "character_rows"))
        yield Check(
            "format",
            (index,),
            None if isinstance(read, Category) else call("is_filled", cells),
            measured,
            _usual(usual, len(seen) / len(counted)),
            error=np.where(rarest < _USUAL_SHARE, _error(usual), SILENT),
            facts=_pattern(some),
            sound=_is_undamaged(found, usual) if _is_free(training.role(index), usual) else None,
        )

    numbers = set(training.of_type(Number))
    return training.each(fit_column, [i for i in training.main_features if i not in numbers])


@cache
def vocabulary() -> Vocabulary:
    content = files("outvote.checks.cells").joinpath(VOCABULARY_FILE).read_bytes()
    words = replace(Vocabulary.of([]), bits=np.frombuffer(content, np.uint8).copy())
    return words.with_placeholders(_NOTES.split("|"), _JUNK.split("|"))


def _column(found: Any, name: str) -> Any:
    return call("columns", found, TEXT.index(name))


def _is_free(role: Role, usual: np.ndarray) -> bool:
    """Prose, and labels of several words that mostly occur once, have no one form to keep."""
    words, counts = (np.median(usual[:, TEXT.index(name)]) for name in ("words", "count"))
    return role == "prose" or (role == "label" and bool(words > 1 and counts == 1))


def _is_undamaged(found: Any, usual: np.ndarray) -> Any:
    """A node for the texts that are no placeholder, no fragment, and no slip for another."""
    shortest = np.quantile(usual[:, TEXT.index("characters")], 0.1) / 3
    is_slip = (_column(found, "near_value") > 1) | (_column(found, "near_unknown_word") > 10)
    is_junk = (_column(found, "placeholder") > 0) | (_column(found, "characters") < shortest)
    return ~(is_slip | is_junk)


def _usual(found: np.ndarray, filled: float) -> dict[str, float]:
    """For each kind of token, the share of the rows whose rarest one no other value has."""
    unique = {kind: np.mean(found[:, TEXT.index(f"{kind}_rows")] == 0) for kind in TOKENS}
    means = {name: found[:, TEXT.index(name)].mean() for name in (*_RANKED, *_AVERAGED.split())}
    shares = {
        name: np.mean(found[:, TEXT.index(name)] > 1)
        for name in ("count", "near_value", "near_word", "starts_with_value")
    }
    return constants("unique", **unique) | constants("usual", filled=filled, **means, **shares)


def _error(found: np.ndarray) -> float:
    """The shape is the better account where the column's other values share theirs."""
    return MARGINAL - 0.2 + 0.4 * float(np.mean(found[:, TEXT.index("shape_rows")] < _USUAL_SHARE))


def _pattern(cells: pl.Series) -> dict[str, Any]:
    """For the wording: the few shapes that nearly all values have, and the characters in use."""
    distinct = cells.unique()
    facts: dict[str, Any] = {}
    for grain, found in shapes(distinct).items():
        names, counts = found.rename("shape").value_counts().sort("count", "shape", descending=True)
        usual = counts.head(3) > max(len(distinct) / 20, 1)
        if counts.head(3).filter(usual).sum() >= 0.75 * len(distinct):
            facts |= {"shapes": names.head(3).filter(usual).to_list(), "grain": grain}
            break
    marks = distinct.str.extract_all(r"[^\p{L}\p{M}\d]").list.unique().explode().drop_nulls()
    names, counts = marks.rename("mark").value_counts().sort("mark")
    return facts | {"punctuation": "".join(names.filter(counts >= 0.9 * len(distinct)))}
