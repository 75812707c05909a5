"""Free text is judged by what it says."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import outvote
from outvote.operators.prose import TextPool

REPAIRS = (
    "the kitchen tap is leaking again and water runs under our door please send a plumber soon"
)
OFFERS = "claim your free prize today win cash by texting this number quickly lucky winner jackpot"


def texts(words, count, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(words.split(), rng.integers(8, 16))) for _ in range(count)]


def test_distances_are_those_of_tf_idf():
    pool, new = texts(REPAIRS, 80), texts(f"{REPAIRS} {OFFERS}", 10, 1)
    blocks = []
    for options in ({"token_pattern": r"\w+"}, {"analyzer": "char", "ngram_range": (3, 3)}):
        counts = (
            CountVectorizer(**options).fit_transform(f" {each} " for each in pool + new).toarray()
        )
        having = (counts[:80] > 0).sum(axis=0)
        weights = 1 + np.log(81 / (1 + having.clip(2)))
        blocks.append(normalize((np.log(counts.clip(1)) + (counts > 0)) * weights) * (having > 2))
    vectors = np.hstack(blocks) / 2**0.5
    expected = 1 - np.sort(vectors[80:] @ vectors[:80].T)[:, -5:].mean(axis=1)
    assert_allclose(TextPool.fit(pl.Series(pool)).apply(pl.Series(new))[:, 0], expected, atol=2e-3)


@pytest.mark.parametrize("others", [False, True], ids=["alone", "beside numbers"])
def test_texts_on_another_subject_are_found(others):
    table = pl.DataFrame({"note": texts(REPAIRS, 400) + texts(OFFERS, 2)})
    if others:
        table = table.with_columns(cost=np.random.default_rng(0).normal(50, 5, 402).round(2))
    (finding,) = outvote.scan(table).findings
    assert (finding.rows.tolist(), finding.severity) == ([400, 401], "unusual")
    assert finding.text.startswith("note says something unlike the column's other texts in 2 rows")


def test_a_clean_model_gives_p_values_and_takes_any_text(tmp_path):
    outvote.Detector(clean=True).fit(pl.DataFrame({"note": texts(REPAIRS, 300)})).save(
        tmp_path / "m"
    )
    model = outvote.load(tmp_path / "m")
    new = pl.DataFrame({"note": texts(REPAIRS, 50, 1) + texts(OFFERS, 10)})
    assert roc_auc_score([0] * 50 + [1] * 10, -model.p_values(new)) > 0.95
    odd = pl.DataFrame({"note": [None, "", "!", "\U0001f600", "a" * 10_000, "\u6f22\u5b57 \x00"]})
    scores = model.outlier_score(odd)
    assert_allclose(scores, [model.outlier_score(odd[row])[0] for row in range(len(odd))], 1e-5)
    assert np.isfinite(scores).all()
