import pickle

import numpy as np
import pytest
from helpers import normal, public_detectors, quick
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file
from sklearn.ensemble import IsolationForest

import outvote
from outvote import Detector, ModelFileError
from outvote.cli.demo import orders
from outvote.modelfile.container import FORMAT_VERSION, checksum
from outvote.modelfile.registry import ENTRIES, class_named, name_of


def resave(path, arrays, **header):
    save_file(
        arrays,
        path,
        {"format": "outvote", "version": str(FORMAT_VERSION), "sha256": checksum(arrays)} | header,
    )


def test_a_table_model_keeps_its_scores_reasons_and_p_values(tmp_path):
    model, new = Detector(clean=True).fit(orders(500, "2026-03", 0)), orders(100, "2026-04", 1)
    model.save(tmp_path / "m")
    loaded = outvote.load(tmp_path / "m")
    assert_array_equal(loaded.outlier_score(new), model.outlier_score(new))
    assert_array_equal(loaded.p_values(new), model.p_values(new))
    assert loaded.explain(new) == model.explain(new)


def test_foreign_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "m"
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(outvote.KNN())):
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match="not an outvote model file"):
            outvote.load(path)
    save_file({"weights": np.zeros(3)}, path)
    with pytest.raises(ModelFileError, match="not an outvote model file"):
        outvote.load(path)
    resave(path, {"weights": np.zeros(3)}, version="99")
    with pytest.raises(ModelFileError, match=r"version 99.*upgrade"):
        outvote.load(path)


def test_only_our_own_classes_are_written_or_built(tmp_path):
    with pytest.raises(TypeError, match="only outvote's own parts"):
        outvote.IndependentEnsemble(IsolationForest()).fit(normal(30, 2)).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())
    resave(
        tmp_path / "m", {"manifest": np.frombuffer(b'{"class":"Pipeline","state":{}}', np.uint8)}
    )
    with pytest.raises(ModelFileError, match="unknown class 'Pipeline'"):
        outvote.load(tmp_path / "m")


def test_every_damaged_file_loads_correctly_or_is_refused(tmp_path):
    X, rng, path = normal(60, 3), np.random.default_rng(0), tmp_path / "m"
    model = Detector().fit(X)
    model.save(path)
    whole, refused = path.read_bytes(), 0
    header = 8 + int.from_bytes(whole[:8], "little")
    for trial in range(400):
        data, at = bytearray(whole), rng.integers(header if trial % 2 else len(whole))
        data[at : at + 1 if trial % 5 else None] = (
            [] if trial % 3 == 0 else [data[at] ^ 1 << rng.integers(8)]
        )
        path.write_bytes(data)
        try:
            assert_array_equal(outvote.load(path).outlier_score(X), model.outlier_scores_)
        except ModelFileError:
            refused += 1
    assert refused > 390


DISTORTIONS = [
    lambda array: array[:-1],
    lambda array: array[..., :-1],
    lambda array: array.ravel(),
    lambda array: np.concatenate([array, array]),
    lambda array: np.full_like(array, 100) * 100,
    lambda array: -array if array.dtype.kind in "if" else array,
    lambda array: np.full(array.shape, np.nan, array.dtype if array.dtype.kind == "f" else float),
    lambda array: array.astype(np.uint8),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", public_detectors(), ids=lambda kind: kind.__name__)
def test_wrong_arrays_under_a_right_checksum_never_reach_a_kernel(kind, tmp_path):
    """A kernel that met them would take the test process down."""
    X, rng, path = normal(70, 3), np.random.default_rng(0), tmp_path / "m"
    quick(kind).fit(X).save(path)
    arrays, caught = load_file(path), 0
    names = sorted(name for name in arrays if name != "manifest" and arrays[name].ndim)
    for _ in range(60):
        name, distort = rng.choice(names), rng.choice(DISTORTIONS)
        resave(path, arrays | {name: np.ascontiguousarray(distort(arrays[name]))})
        try:
            assert outvote.load(path).outlier_score(X).shape[-1] == 70
        except (ValueError, IndexError, RuntimeError):
            caught += 1
    assert caught


def test_every_registered_name_is_one_class():
    assert len(dict(ENTRIES)) == len(ENTRIES)
    assert all(name_of(class_named(name)) == name for name, _ in ENTRIES)


def test_a_second_class_of_the_same_name_is_never_taken_for_the_first(tmp_path):
    twin = type("KNN", (outvote.KNN,), {"__module__": "outvote.elsewhere"})
    with pytest.raises(TypeError, match="only outvote's own parts"):
        twin().fit(normal(30, 2)).save(tmp_path / "m")
    outvote.KNN().fit(normal(30, 2)).save(tmp_path / "m")
    assert type(outvote.load(tmp_path / "m")) is outvote.KNN


def test_no_default_stands_in_for_a_number_that_a_file_lacks(tmp_path):
    outvote.KNN().fit(normal(30, 2)).save(path := tmp_path / "m")
    arrays = load_file(path)
    manifest = arrays["manifest"].tobytes().replace(b',"tie_room":20', b"")
    resave(path, arrays | {"manifest": np.frombuffer(manifest, np.uint8)})
    with pytest.raises(ModelFileError, match="lacks 'tie_room'"):
        outvote.load(path)
