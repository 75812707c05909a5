"""Threads, forks, read-only installs and other processors."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import normal, run_python
from numpy.testing import assert_allclose, assert_array_equal

import outvote
from outvote.cli.demo import orders

SMALL_FIT = """
    import numpy, outvote
    X = numpy.arange(40.0).reshape(-1, 2) ** 3
    print(outvote.IsolationForest().fit(X).outlier_scores_.argmax())
"""


def test_one_model_serves_many_threads(tmp_path):
    table = orders(400, "2026-03", 0)
    outvote.Detector().fit(table).save(tmp_path / "m")
    model = outvote.load(tmp_path / "m")
    with ThreadPoolExecutor(8) as pool:
        scores = list(
            pool.map(lambda row: model.outlier_score(table[row : row + 1])[0], range(200))
        )
    assert_allclose(scores, model.outlier_scores_[:200], rtol=1e-9)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_it_works_after_a_fork():
    code = """
        import multiprocessing, numpy, outvote
        X = numpy.random.default_rng(0).normal(size=(9000, 3))
        model = outvote.Detector().fit(X)
        def again(_):
            return (outvote.Detector().fit(X).outlier_scores_ == model.outlier_score(X)).all()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(all(pool.map(again, range(2))))
    """
    assert run_python(code).stdout == "True\n"


def test_two_first_runs_compile_at_once_and_a_third_finds_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: run_python(SMALL_FIT, env=environment), range(2)))
    runs.append(run_python(SMALL_FIT, env=environment))
    assert [run.stdout for run in runs] == ["19\n"] * 3
    assert "first run only" in runs[0].stderr + runs[1].stderr
    assert not runs[2].stderr


def test_it_works_with_nowhere_to_write():
    """Permissions do not bind the superuser, so numba's test of a folder is made to fail."""
    refusing = """
    import tempfile
    def refuse(*_, **__):
        raise PermissionError
    tempfile.TemporaryFile = refuse
    """
    run = run_python(refusing + SMALL_FIT)
    assert run.stdout == "19\n"
    assert "compiling" in run.stderr


def test_a_model_scores_alike_on_a_processor_with_narrow_vectors(tmp_path):
    X = normal(300, 5)
    model = outvote.Detector().fit(X)
    model.save(tmp_path / "m")
    code = """
        import sys, numpy, outvote
        from outvote.kernels.simd import TILE
        X = numpy.random.default_rng(0).normal(size=(300, 5))
        print(TILE, *outvote.load(sys.argv[1]).outlier_score(X))
        print(*outvote.ROBOD(5, dropout=0).fit(X).outlier_scores_)
    """
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    first, second = run_python(code, tmp_path / "m", env=os.environ | plain).stdout.splitlines()
    tile, *scores = map(float, first.split())
    assert_array_equal(tile, 16)
    assert_allclose(scores, model.outlier_scores_, atol=1e-4)
    assert_allclose(
        [*map(float, second.split())], outvote.ROBOD(5, dropout=0).fit(X).outlier_scores_, rtol=1e-3
    )


def test_an_edit_to_a_helper_in_another_file_compiles_the_kernel_again(tmp_path):
    package = tmp_path / "outvote"
    shutil.copytree(Path(outvote.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    header = "from outvote.kernels.jit import helper, kernel\n"
    (package / "between.py").write_text("from outvote.far import step\n")
    (package / "near.py").write_text(
        f"{header}from outvote.between import step\n@kernel\ndef run():\n    return step()\n"
    )
    runs = []
    for value in (9, 43, 43):
        (package / "far.py").write_text(f"{header}@helper\ndef step():\n    return {value}\n")
        runs.append(run_python("from outvote.near import run; print(run())", cwd=tmp_path))
    assert [run.stdout for run in runs] == ["9\n", "43\n", "43\n"]
    assert ["compiling" in run.stderr for run in runs] == [True, True, False]


@pytest.mark.parametrize("clean", [False, True])
@pytest.mark.parametrize("width", [4, 140])
def test_a_training_row_is_known_again_after_other_rounding(clean, width):
    X = np.exp(normal(400, width)).round(1)
    model = outvote.Detector(clean).fit(X)
    assert_allclose(model.outlier_score(X * (1 + 1e-12)), model.outlier_scores_, atol=1e-3)


def test_an_embedding_is_known_again_after_other_rounding():
    X = normal(200, 64) + 1
    model = outvote.Detector(True, embedding="precomputed").fit(X)
    nudged = X + 1e-5 * normal(200, 64, seed=1)
    assert_allclose(model.outlier_score(nudged), model.outlier_scores_, atol=1e-3)


def test_training_rows_score_alike_without_the_widest_instructions(tmp_path):
    table = orders(600, "2026-03", 0)
    table.write_parquet(tmp_path / "t")
    (model := outvote.Detector(clean=True).fit(table)).save(tmp_path / "m")
    code = (
        "import outvote, polars; print(*outvote.load('m').outlier_score(polars.read_parquet('t')))"
    )
    plain = os.environ | {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    scores = run_python(code, env=plain, cwd=tmp_path).stdout.split()
    assert_allclose([*map(float, scores)], model.outlier_scores_, atol=1e-4)
