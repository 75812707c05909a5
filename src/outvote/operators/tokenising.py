"""Texts as the hashes of their tokens, and a hash table of counts, for use inside kernels."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl

from outvote.kernels.jit import helper

LONGEST = 160  # characters of a text that are looked at
MARK, SPACE, DIGIT, LOWER, UPPER = range(5)
SQUEEZED, SHAPE, RUNS, CLASSES, LENGTH, WORD_COUNT, FIRST, LAST = range(8)
FIRST_WORD, LAST_WORD, HEAD, TAIL, CHARACTER, PLACED, BIGRAM, TRIGRAM = range(8, 16)
RUN_TRIGRAM, WORD, WORD_PAIR, PREFIX, VALUE, NEAR_VALUE, NEAR_WORD, WORD_PREFIX = range(16, 24)
BASE = 1_000_003  # of a polynomial hash, so that a text's hash follows from its parts'


def encoded(values: pl.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All characters in lower case, the class of each, and where each text starts and ends."""
    values = values.str.head(LONGEST)
    starts = np.r_[0, values.str.len_chars().to_numpy().cumsum(dtype=np.int64)]
    points = np.frombuffer("".join(values.to_list()).encode("utf-32-le"), np.uint32)
    lowered, classes = _characters(128 if points.max(initial=0) < 128 else 2**16)
    return lowered.take(points, mode="clip"), classes.take(points, mode="clip"), starts


@cache
def _characters(count: int) -> tuple[np.ndarray, np.ndarray]:
    characters = [*map(chr, range(count))]
    tests = {UPPER: str.isupper, LOWER: str.isalpha, DIGIT: str.isdecimal, SPACE: str.isspace}
    classes = np.select([[*map(test, characters)] for test in tests.values()], [*tests], MARK)
    return np.array([ord(each.lower()[0]) for each in characters], np.int64), classes.astype(
        np.uint8
    )


def empty_table(size: int) -> np.ndarray:
    """For open addressing, laid out (slot; key, rows, distinct values, last value counted)."""
    return np.zeros((2 ** (size + 1).bit_length(), 4), np.uint32)


@helper
def key_of(kind: int, content: int) -> Any:
    mixed = np.uint64(content * 32 + kind) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.uint32(mixed >> np.uint64(32)) | np.uint32(1 << 31)


@helper
def slot_of(table: np.ndarray, key: Any) -> Any:
    """The key's, or else an empty one. In a table that is crowded, it may be another key's."""
    mask = len(table) - 1
    slot = key & mask
    for _ in range(64):
        if table[slot, 0] == key or table[slot, 0] == 0:
            break
        slot = (slot + 1) & mask
    return slot


@helper
def rows_with(table: np.ndarray, kind: int, content: int) -> Any:
    key = key_of(kind, content)
    slot = slot_of(table, key)
    return np.int64(table[slot, 1]) if table[slot, 0] == key else 0


@helper
def hash_of(characters: np.ndarray) -> int:
    content = 0
    for each in characters:
        content = content * BASE + each
    return content


@helper
def near_count(table: np.ndarray, kind: int, characters: np.ndarray, rows: int) -> int:
    """The highest count under the text itself and under it less any one character.

    Two texts within an edit of each other share one of those. With `rows`, it also records them.
    """
    whole, suffix, power, highest = hash_of(characters), 0, 1, 0
    prefixes = np.zeros(len(characters) + 1, np.int64)
    for place, each in enumerate(characters):
        prefixes[place + 1] = prefixes[place] * BASE + each
    for place in range(len(characters), -1, -1):
        content = whole if place == len(characters) else prefixes[place] * power + suffix
        if place < len(characters):
            suffix, power = suffix + characters[place] * power, power * BASE
        key = key_of(kind, content)
        slot = slot_of(table, key)
        if rows and (table[slot, 0] == 0 or table[slot, 0] == key):
            table[slot, 0], table[slot, 1] = key, max(table[slot, 1], rows)
        if table[slot, 0] == key:
            highest = max(highest, int(table[slot, 1]))
    return highest


@helper
def _put(tokens: np.ndarray, count: int, kind: int, content: int) -> int:
    tokens[count, 0], tokens[count, 1] = kind, content
    return count + 1


@helper
def tokenise(
    text: np.ndarray, classes: np.ndarray, masks_digits: bool, tokens: np.ndarray, words: np.ndarray
) -> tuple[int, int]:
    """Fills `tokens` (kind or content) and `words` (start or stop), and gives their numbers."""
    count, word_count, size = 0, 0, len(text)
    squeezed, shape, runs, present, last_run, whole, word, last_word = 0, 0, 0, 0, -1, 0, 0, 0
    before, earlier, head, first_word, earlier_run = 1, 1, 0, 0, -1
    for place in range(size + 1):
        kind = int(classes[place]) if place < size else SPACE
        own = 2 if place == size else 57 if masks_digits and kind == DIGIT else text[place]
        is_letter = kind >= LOWER
        starts_word = kind >= DIGIT and (place == 0 or classes[place - 1] < DIGIT)
        if starts_word:
            words[word_count, 0], word = place, 0
        if kind >= DIGIT:
            if not starts_word:
                count = _put(tokens, count, WORD_PREFIX, word)
            word, squeezed = word * BASE + own, squeezed * BASE + text[place]
        elif place and classes[place - 1] >= DIGIT:
            count = _put(tokens, count, WORD, word)
            count = _put(tokens, count, WORD_PAIR, last_word * 31 + word)
            words[word_count, 1], words[word_count, 2] = place, word
            first_word = first_word if word_count else word
            word_count, last_word = word_count + 1, word
        count = _put(tokens, count, BIGRAM, before * BASE + own)
        count = _put(tokens, count, TRIGRAM, (earlier * BASE + before) * BASE + own)
        if place == size:
            break
        count = _put(tokens, count, CHARACTER, own)
        count = _put(tokens, count, PLACED, own * 16 + min(place, 15))
        if place:
            count = _put(tokens, count, PREFIX, whole)
        run = LOWER if is_letter else kind if kind != MARK else 8 + own
        shape = shape * BASE + (kind if kind != MARK else run)
        if run != last_run:
            count = _put(tokens, count, RUN_TRIGRAM, (earlier_run * BASE + last_run) * BASE + run)
            runs, earlier_run = runs * BASE + run, last_run
        present |= 1 << (run % 56)
        head = head * BASE + own if place < 3 else head
        whole, earlier, before, last_run = whole * BASE + own, before, own, run
    first = 57 if masks_digits and size and classes[0] == DIGIT else text[0] if size else 0
    singles = tokens[count : count + TAIL + 1]
    singles[:, 0] = np.arange(TAIL + 1)
    singles[SQUEEZED, 1], singles[SHAPE, 1], singles[RUNS, 1] = squeezed, shape, runs
    singles[CLASSES, 1], singles[LENGTH, 1], singles[WORD_COUNT, 1] = present, size, word_count
    singles[FIRST, 1], singles[LAST, 1], singles[FIRST_WORD, 1] = first, before, first_word
    singles[LAST_WORD, 1], singles[HEAD, 1] = last_word, head
    singles[TAIL, 1] = earlier * BASE + before
    count = _put(tokens, count + len(singles), VALUE, hash_of(text))
    _put(tokens, count, PREFIX, whole)  # after those that count: what it is looked up by
    return count, word_count
