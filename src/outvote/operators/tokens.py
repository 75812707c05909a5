"""How common the parts of a text are in its column: its shape, characters, n-grams and words.

Only hashes are kept, and only of what at least two rows have. So a value that the column never had
is measured just like one that it had once.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from outvote.core.validation import check_array
from outvote.kernels.jit import helper, kernel
from outvote.operators.graph import Operator
from outvote.operators.tokenising import (
    BASE,
    BIGRAM,
    DIGIT,
    LONGEST,
    LOWER,
    MARK,
    NEAR_VALUE,
    NEAR_WORD,
    PREFIX,
    TRIGRAM,
    VALUE,
    WORD,
    WORD_PREFIX,
    empty_table,
    encoded,
    hash_of,
    key_of,
    near_count,
    rows_with,
    slot_of,
    tokenise,
)
from outvote.operators.vocabulary import Vocabulary, is_listed, placeholder_rank

# Each of these gives the share of the rows with another value that have the token, and the number
# of such values. Of a kind that a text has many of, the rarest counts.
TOKENS = (
    "squeezed",  # its letters and digits alone
    "shape",  # `AB-12c` has the shape `AA-99a`
    "runs",  # and the runs `a-9a`
    "classes",  # which of those kinds of character it has
    "length",
    "word_count",
    "first_character",
    "last_character",
    "first_word",
    "last_word",
    "head",  # three characters
    "tail",
    "character",
    "placed_character",  # with its distance from the start
    "bigram",
    "trigram",
    "run_trigram",
    "word",
    "word_pair",
    "prefix",  # the whole text, as the start of a longer value
)
SUMMARIES = (
    "count",  # of the rows with this value, in any letter case
    "characters",
    "words",
    "digit_share",
    "letter_share",
    "trigram_surprise",  # the mean over its trigrams, each given its first two characters
    "worst_trigram_surprise",
    "new_trigrams",  # the share that no other value has
    "new_words",
    "starts_with_value",  # the rows of the commonest other value that it starts with
    "ends_with_value",
    "near_value",  # the rows of the commonest value within an edit or two, over its own
    "near_word",  # the highest such ratio among its words
    "near_word_length",
    "near_word_count",
    "cut_word",  # the rows with a longer word that its last word is the start of, over its own
    "unknown_words",  # that are neither in the vocabulary nor in any other value
    "known_words",  # that are in the vocabulary
    "near_unknown_word",  # `near_word`, among the words that are not
    "digits_in_words",  # the digits that stand between two letters
    "marks_in_words",  # the same of marks, but for those that names often have there
    "symbols",  # that are not in ASCII, and that text in the wrong encoding is full of
    "placeholder",  # its rank in the vocabulary's list of those, or 0
)
TEXT = (*(f"{kind}_{what}" for kind in TOKENS for what in ("rows", "values")), *SUMMARIES)


@dataclass(frozen=True, eq=False)
class TokenCounts(Operator):
    """It gives `TEXT` for each row, and NaN for a null."""

    keys: np.ndarray  # the tokens' hashes
    counts: np.ndarray  # (token; rows or distinct values)
    rows: float
    masks_digits: bool  # all digits are alike, as suits identifiers, whose numbers move on
    vocabulary: Vocabulary

    def __post_init__(self) -> None:
        check_array("keys", self.keys, np.uint32, len(self.keys))
        check_array("counts", self.counts, np.uint32, len(self.keys), 2)

    @classmethod
    def fit(cls, cells: pl.Series, masks_digits: bool, vocabulary: Vocabulary) -> Self:
        """From text without nulls."""
        values, counts = cells.rename("value").value_counts()
        texts = encoded(values)
        table = empty_table(int(min(12 * texts[-1][-1] + 32 * len(values), 2**22)))
        _count(*texts, counts.to_numpy().astype(np.int64), masks_digits, table)
        kept = table[table[:, 1] > 1]
        kept = kept[np.argsort(kept[:, 0])]
        return cls(
            kept[:, 0].copy(), kept[:, 1:3].copy(), float(len(cells)), masks_digits, vocabulary
        )

    def apply(self, cells: pl.Series) -> np.ndarray:
        values, places = distinct(cells)
        found = np.full((len(values) + 1, len(TEXT)), np.nan, np.float32)
        _measure(
            *encoded(values),
            float(self.rows),
            bool(self.masks_digits),
            self._table,
            self.vocabulary.bits,
            self.vocabulary.placeholders,
            found,
        )
        return found[places]

    @cached_property
    def _table(self) -> np.ndarray:
        table = empty_table(2 * len(self.keys))
        _fill(self.keys, self.counts, table)
        return table


@dataclass(frozen=True, eq=False)
class Fingerprint(Operator):
    """A number that equal texts share. It is NaN for a null."""

    def apply(self, cells: pl.Series) -> np.ndarray:
        values, places = distinct(cells)
        found = np.full(len(values) + 1, np.nan)
        lowered, _, starts = encoded(values)
        _fingerprints(lowered, starts, found)
        return found[places]


def distinct(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct texts, and each cell's place among them. A null's is one past the last."""
    values = (cells.drop_nulls() if cells.null_count() else cells).unique()
    places = cells.cast(pl.Enum(values)).to_physical().cast(pl.Int64)
    return values, (places.fill_null(len(values)) if cells.null_count() else places).to_numpy()


@kernel
def _count(
    lowered: np.ndarray,
    classes: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    masks_digits: bool,
    table: np.ndarray,
) -> None:
    tokens, words = np.empty((9 * LONGEST + 32, 2), np.int64), np.empty((LONGEST, 3), np.int64)
    for index in range(len(rows)):
        text, kinds = lowered[starts[index] : starts[index + 1]], classes[starts[index] :]
        for place in range(tokenise(text, kinds, masks_digits, tokens, words)[0]):
            key = key_of(tokens[place, 0], tokens[place, 1])
            entry = table[slot_of(table, key)]
            if (entry[0] == 0 or entry[0] == key) and entry[3] != index + 1:
                entry[0], entry[1], entry[2], entry[3] = (
                    key,
                    entry[1] + rows[index],
                    entry[2] + 1,
                    index + 1,
                )
    for index in range(len(rows)):
        text, kinds = lowered[starts[index] : starts[index + 1]], classes[starts[index] :]
        _record_near(table, VALUE, hash_of(text), NEAR_VALUE, text)
        for place in range(tokenise(text, kinds, masks_digits, tokens, words)[1]):
            if kinds[words[place, 0]] >= LOWER:
                word = text[words[place, 0] : words[place, 1]]
                _record_near(table, WORD, words[place, 2], NEAR_WORD, word)


@helper
def _record_near(table: np.ndarray, kind: int, content: int, near: int, text: np.ndarray) -> None:
    count = rows_with(table, kind, content)
    if count > 1:
        near_count(table, near, text, count)


@kernel
def _fill(keys: np.ndarray, counts: np.ndarray, table: np.ndarray) -> None:
    for index, key in enumerate(keys):
        entry = table[slot_of(table, key)]
        entry[0], entry[1], entry[2] = key, counts[index, 0], counts[index, 1]


@kernel
def _measure(
    lowered: np.ndarray,
    classes: np.ndarray,
    starts: np.ndarray,
    total: float,
    masks_digits: bool,
    table: np.ndarray,
    bits: np.ndarray,
    placeholders: np.ndarray,
    found: np.ndarray,
) -> None:
    tokens, words = np.empty((9 * LONGEST + 32, 2), np.int64), np.empty((LONGEST, 3), np.int64)
    for index in range(len(starts) - 1):
        text, kinds = (
            lowered[starts[index] : starts[index + 1]],
            classes[starts[index] : starts[index + 1]],
        )
        count, word_count = tokenise(text, kinds, masks_digits, tokens, words)
        own, summary = found[index], found[index, 2 * VALUE :]
        rows = max(rows_with(table, VALUE, tokens[count - 1, 1]), 1)
        others = max(total - rows, 1)
        summary[:] = 0
        context, last_bigram = others, others
        for place in range(count - 1):
            kind, content = tokens[place, 0], tokens[place, 1]
            if kind >= PREFIX:
                continue
            key = key_of(kind, content)
            entry = table[slot_of(table, key)]
            shared = max(int(entry[1]) - rows, 0) if entry[0] == key else 0
            if not own[2 * kind] <= shared / others:
                own[2 * kind], own[2 * kind + 1] = (
                    shared / others,
                    entry[2] - 1.0 if shared else 0.0,
                )
            if kind == BIGRAM:
                context, last_bigram = last_bigram, shared
            elif kind == TRIGRAM:
                surprise = np.log((context + 3) / (shared + 0.1))
                summary[5] += surprise / (len(text) + 1)
                summary[6] = max(summary[6], surprise)
                summary[7] += (shared == 0) / (len(text) + 1)
            elif kind == WORD:
                summary[8] += (shared == 0) / word_count
        key = key_of(PREFIX, tokens[count, 1])
        entry = table[slot_of(table, key)]
        is_prefix = entry[0] == key
        own[2 * PREFIX], own[2 * PREFIX + 1] = is_prefix * entry[1] / others, is_prefix * entry[2]
        summary[0], summary[1], summary[2] = rows, len(text), word_count
        prefix, suffix, power = 0, 0, 1
        for place in range(len(text)):
            summary[3] += (kinds[place] == DIGIT) / len(text)
            summary[4] += (kinds[place] >= LOWER) / len(text)
            if place > 1:
                summary[9] = max(summary[9], rows_with(table, VALUE, prefix) / rows)
                summary[10] = max(summary[10], rows_with(table, VALUE, suffix) / rows)
            prefix = prefix * BASE + text[place]
            suffix, power = suffix + text[-1 - place] * power, power * BASE
        summary[19], summary[20], summary[21] = _debris(text, kinds)
        summary[22] = placeholder_rank(placeholders, text, kinds)
        summary[11] = max(near_count(table, NEAR_VALUE, text, 0) / rows, 1)
        for place in range(word_count):
            start, stop, word = words[place, 0], words[place, 1], words[place, 2]
            uses = max(rows_with(table, WORD, word), 1)
            ratio = near_count(table, NEAR_WORD, text[start:stop], 0) / uses
            if stop - start > 2 and ratio > max(summary[12], 1):
                summary[12], summary[13], summary[14] = ratio, stop - start, uses / rows
            summary[15] = rows_with(table, WORD_PREFIX, word) / uses
            if stop - start > 2 and kinds[start:stop].min() >= LOWER:
                is_known = is_listed(bits, word)
                summary[16] += not is_known and uses <= rows
                summary[17] += is_known
                summary[18] = max(summary[18], 0 if is_known else ratio)


@helper
def _debris(text: np.ndarray, kinds: np.ndarray) -> tuple[int, int, int]:
    digits, marks, symbols = 0, 0, 0
    for place, own in enumerate(text):
        is_inside = 0 < place < len(text) - 1 and min(kinds[place - 1], kinds[place + 1]) >= LOWER
        joins = own in (38, 39, 45, 46, 47, 95) or 0x2010 <= own <= 0x2019  # & ' - . / _
        digits += is_inside and kinds[place] == DIGIT
        marks += is_inside and kinds[place] == MARK and not joins
        symbols += 0x80 <= own < 0xC0 or own == 0xFFFD
    return digits, marks, symbols


@kernel
def _fingerprints(lowered: np.ndarray, starts: np.ndarray, found: np.ndarray) -> None:
    for index in range(len(starts) - 1):
        found[index] = key_of(VALUE, hash_of(lowered[starts[index] : starts[index + 1]])) + 0.1234
