"""Files of every released format. They are never written again: a new format gets a new archive."""

import json
import sys

import numpy as np
import polars as pl
import pytest
from helpers import ROOT, public_detectors, released
from numpy.testing import assert_allclose

import outvote
from outvote.modelfile.manifest import encode
from outvote.modelfile.registry import ENTRIES

VERSIONS = sorted(int(path.name[7]) for path in ROOT.glob("tests/fixtures/format-*.tar.xz"))
FIXTURES = [path for version in VERSIONS for path in sorted(released(version).glob("*.outvote"))]
each_fixture = pytest.mark.parametrize(
    "path",
    FIXTURES,
    ids=lambda path: f"{VERSIONS[[*map(released, VERSIONS)].index(path.parent)]} {path.stem}",
)


def recorded(path):
    """The rows that were scored when the file was written, and the results."""
    results = json.loads((path.parent / "results.json").read_text())[path.stem]
    rows = path.parent / results["input"]
    X = np.load(rows) if rows.suffix == ".npy" else pl.read_csv(rows, infer_schema=False)
    return X, results


@each_fixture
def test_it_keeps_its_results_also_when_saved_again(path, tmp_path):
    X, results = recorded(path)
    outvote.load(path).save(tmp_path / "again")
    for model in map(outvote.load, (path, tmp_path / "again")):
        assert_allclose(model.outlier_score(X), results["scores"], rtol=1e-3, atol=1e-4)
        assert np.flatnonzero(model.predict(X) == -1).tolist() == results["flagged"]
        # Reasons follow the current release, and rows of an array are far out in every column.
        if "blamed" in results and isinstance(X, pl.DataFrame):
            blamed = [each[0].columns[0] for each in model.explain(X[results["flagged"]])]
            assert np.mean(np.array(blamed) == results["blamed"]) >= 0.5
        if "p_values" in results:
            assert_allclose(model.p_values(X), results["p_values"], atol=0.01)
        if "flagged by score" in results:  # by its history, or by its marks
            flags = outvote.score(model, X).flags
            assert np.flatnonzero(flags).tolist() == results["flagged by score"]


@each_fixture
def test_its_rows_hold_outliers_and_inliers(path):
    X, results = recorded(path)
    assert 0 < len(results["flagged"]) < len(X)


def test_every_detector_has_a_fixture():
    assert {kind.__name__ for kind in public_detectors()} <= {path.stem for path in FIXTURES}


def test_every_registered_class_is_in_a_fixture():
    manifests = json.dumps([encode(outvote.load(path))[0] for path in FIXTURES])
    assert [name for name, _ in ENTRIES if f'"class": "{name}"' not in manifests] == []


def numeric_constants():
    """Of the modules that are not frozen for an old format, and that set no limit of size."""
    for name, module in list(sys.modules.items()):
        if name.startswith("outvote.") and not name.startswith(FROZEN):
            for key, value in vars(module).items():
                if key.isupper() and type(value) in (int, float) and key not in FACTS:
                    yield module, key, value


FROZEN = ("outvote.modelfile", "outvote.kernels", "outvote.default.format1")
FACTS = {"DAY", "TILE", "BLOCK", "LANES", "CODES", "LINEAR", "ROOT", "LOG", "MASK_POOL"}
FACTS |= {"MIDDLE", "SHARE", "LOW", "HIGH", "_FIELDS"}
FACTS |= {"SOURCE", "TARGET", "MATRIX", "BIAS", "INPUT_SCALE", "OUTPUT_SCALE"}
# Part of what the operators of format 3 mean. Its fixtures fail if one of these changes.
FACTS |= {"_PLACES", "_BYTES", "LONGEST", "FLOOR", "MISSING"}


@each_fixture
def test_no_constant_in_the_code_moves_its_scores(path, monkeypatch):
    X, _ = recorded(path)
    before = outvote.load(path).outlier_score(X)
    for module, key, value in numeric_constants():
        monkeypatch.setattr(module, key, 2 * value + 1 if type(value) is int else 1.7 * value)
    assert_allclose(outvote.load(path).outlier_score(X), before, rtol=1e-6)
