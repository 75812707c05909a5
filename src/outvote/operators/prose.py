"""How unlike the other texts of its column a text is, by TF-IDF over its words and trigrams."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from outvote.core.validation import check_array
from outvote.operators.graph import Operator

PROSE = "distance", "surprise"
_READING = 3000, 20
_NEIGHBOURS, _BLOCK = 5, 500
_LEAST_TEXTS = 3  # a token that fewer have is not kept
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class TextPool(Operator):
    """It gives `PROSE` for each text, and NaN for a null.

    The distance is one less the mean cosine to the nearest texts of a pool, leaving out one copy of
    the text itself. The surprise is how much rarer its trigrams are than usual, in all.
    """

    tokens: np.ndarray  # ascending hashes
    weights: np.ndarray  # their inverse document frequencies, and then that of any other
    starts: np.ndarray  # of each token's entries below, and their end
    texts: np.ndarray  # of the pool
    entries: np.ndarray
    size: int  # texts in the pool
    usual: float  # the mean weight of a text's trigrams
    reading: tuple[int, int]  # the characters of a text that are read, and the bits of a hash
    neighbours: int

    def __post_init__(self) -> None:
        check_array("weights", self.weights, np.float32, len(self.tokens) + 1)
        if not 0 < min(self.reading) <= self.reading[1] <= 24 or self.size > 2**16:
            raise ValueError("the pool of texts is too large")
        self._pool.check_format()

    @classmethod
    def fit(cls, cells: pl.Series) -> Self:
        """From texts without nulls, which all go into the pool."""
        counts = _count_tokens(cells, *_READING)
        tokens, texts = np.unique(counts.indices, return_counts=True)
        tokens, texts = tokens[texts >= _LEAST_TEXTS], texts[texts >= _LEAST_TEXTS]
        weights = 1 + np.log((1 + len(cells)) / np.r_[1 + texts, _LEAST_TEXTS]).astype(np.float32)
        vectors, rarity, _ = _vectors(counts, tokens, weights)
        pool = csr_array(vectors.T)
        stored = pool.indptr, pool.indices.astype(np.uint16), pool.data.astype(np.float16)
        return cls(
            tokens, weights, *stored, len(cells), float(rarity.mean()), _READING, _NEIGHBOURS
        )

    def apply(self, cells: pl.Series) -> np.ndarray:
        found, rows = np.full((len(cells), len(PROSE)), np.nan), cells.is_not_null().arg_true()
        for start in range(0, len(rows), _BLOCK):
            some = rows[start : start + _BLOCK]
            counts = _count_tokens(cells[some], *self.reading)
            vectors, rarity, count = _vectors(counts, self.tokens, self.weights)
            surprise = (rarity - self.usual) * np.sqrt(count)
            found[some.to_numpy()] = np.c_[self._distance(vectors), surprise]
        return found

    def _distance(self, vectors: csr_array) -> np.ndarray:
        cosines, count = (vectors @ self._pool).toarray(), self.neighbours
        nearest = -np.sort(np.partition(-cosines, count, axis=1)[:, : count + 1])
        is_itself = np.isclose(nearest, vectors.power(2).sum(axis=1)[:, None], 1e-3)
        left_out = np.where(is_itself.any(axis=1), is_itself.argmax(axis=1), count)
        return 1 - (nearest.sum(axis=1) - nearest[np.arange(len(nearest)), left_out]) / count

    @cached_property
    def _pool(self) -> csr_array:
        """Laid out (token, text)."""
        stored = self.entries.astype(np.float32), self.texts.astype(np.int32), self.starts
        return csr_array(stored, shape=(len(self.tokens), max(self.size, self.neighbours + 1)))


def _count_tokens(cells: pl.Series, longest: int, bits: int) -> csr_array:
    """Laid out (text, hash), with the trigrams in the first half and the words in the second."""
    padded = " " + cells.str.head(longest).str.to_lowercase().str.replace_all(r"\s+", " ") + " "
    points = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(cells)), padded.str.len_chars())
    inside = np.flatnonzero(owners[:-2] == owners[2:])
    trigrams = (points[inside] << 42) + (points[inside + 1] << 21) + points[inside + 2]
    is_letter = (points > 127) | (points - 97 < 26) | (points - 48 < 10)
    firsts = np.flatnonzero(is_letter[1:] & ~is_letter[:-1]) + 1
    places = (
        np.arange(len(points))
        - np.r_[0, firsts][firsts.searchsorted(np.arange(len(points)), "right")]
    )
    powers = np.cumprod(np.full(longest + 2, _MIX))
    terms = np.where(is_letter, points * powers.take(places, mode="clip"), 0)
    words = np.add.reduceat(terms, firsts) if len(firsts) else trigrams[:0]
    hashes = (np.r_[trigrams, words] * _MIX >> (64 - bits)).astype(np.int32)
    hashes[len(trigrams) :] += 2**bits
    coordinates = owners[np.r_[inside, firsts]].astype(np.int32), hashes
    return csr_array((np.ones(len(hashes), np.float32), coordinates), (len(cells), 2 ** (bits + 1)))


def _vectors(
    counts: csr_array, tokens: np.ndarray, weights: np.ndarray
) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """TF-IDF over the kept tokens, with equal parts for words and trigrams; and for each text, the
    mean weight of its trigrams and their number."""
    size, lookup = counts.shape[0], np.full(counts.shape[1], len(tokens), np.int32)
    lookup[tokens] = np.arange(len(tokens))
    places, rows = lookup[counts.indices], np.repeat(np.arange(size), np.diff(counts.indptr))
    values, parts = (
        (1 + np.log(counts.data)) * weights[places],
        2 * rows + (2 * counts.indices >= counts.shape[1]),
    )
    values /= np.sqrt(2 * np.bincount(parts, values**2))[parts]
    number, total = (np.bincount(parts, each, 2 * size)[::2] for each in (None, weights[places]))
    kept = places < len(tokens)
    vectors = csr_array((values[kept], (rows[kept], places[kept])), (size, len(tokens)))
    return vectors, total / np.maximum(number, 1), number
