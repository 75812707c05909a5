"""Data and detectors that several test files use."""

import atexit
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import textwrap
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import outvote
from outvote.io.opening import open_source
from outvote.io.settings import ReadOptions

ROOT = Path(__file__).parent.parent
ORACLES = ROOT / "tests/oracles"

# Smaller settings for the detectors whose defaults are too slow to fit a hundred times.
QUICK = {
    "CalibratedBagging": {"n_members": 4},
    "FeatureBagging": {"n_members": 4},
    "HeDES": {"n_members": 4},
    "HiCS": {"n_members": 4, "cutoff": 5, "n_trials": 10},
    "MultipleProclus": {"n_members": 10},
    "DeepSVDD": {"epochs": 3, "pretrain_epochs": 3, "hidden": (8, 4)},
    "GANomaly": {"epochs": 2},
    "IndependentROBOD": {"epochs": 20, "decays": (1.5, 2), "depth": 2, "weight_decay": 0},
    "RandNet": {"n_members": 3, "epochs": 5, "pretrain_epochs": 1},
    "RDA": {"rounds": 2, "epochs": 10, "learning_rate": 0.05},
    "VanillaAE": {"epochs": 20, "learning_rate": 0.05},
    "ROBOD": {"epochs": (10, 20)},
}


def public_detectors():
    classes = [getattr(outvote, name) for name in outvote.__all__]
    kinds = [each for each in classes if isinstance(each, type)]
    return [kind for kind in kinds if outvote.BaseDetector in kind.__mro__[1:]]


def quick(kind, **parameters):
    return kind(**QUICK.get(kind.__name__, {}) | parameters)


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def with_far_row(X):
    return np.vstack([X, np.full(X.shape[1], 8.0)])


def oracle_table(name):
    table = np.loadtxt(ORACLES / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def oracle_scores(name):
    return np.genfromtxt(ORACLES / f"{name}.csv", delimiter=",", names=True)


def shared_table(name):
    """A labelled table from the folder of evaluation data, which is not part of the project."""
    path = Path(os.environ.get("OUTVOTE_DATA", ROOT.parent / "shared/data")) / f"{name}.npz"
    if not path.exists():
        pytest.skip(f"{name} is not here")
    with np.load(path) as arrays:
        return arrays["X"], arrays["y"].ravel()


def rings(count, odd):
    """Small grey images of rings, the last `odd` of them crosses."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-12:12, -12:12]
    images = []
    for index in range(count):
        u, v = x + rng.normal(0, 0.7), y + rng.normal(0, 0.7)
        ring, cross = np.hypot(u, v) - rng.uniform(6, 8), np.minimum(abs(u), abs(v))
        images.append(255 * np.exp(-((ring if index < count - odd else cross) ** 2) / 3))
    return np.array(images).astype(np.uint8)


def read(source, **options):
    """A source's cells and notes."""
    opened = open_source(source, ReadOptions(**options))
    return opened.sample(0, None).cells.data, opened.notes


def read_text(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(folder / name)


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


@cache
def released(version):
    """A folder with the model files that this format's release wrote, and their inputs."""
    folder = tempfile.mkdtemp(prefix="outvote-fixtures-")
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(ROOT / f"tests/fixtures/format-{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Path(folder)
