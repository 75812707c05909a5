"""What the benchmarks share: data, clocks and tables."""

import csv
import io
import lzma
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("OUTVOTE_DATA", Path(__file__).parents[2] / "shared/data"))


def labelled(name):
    """A table from the data folder. docs/benchmarks.md says what that must hold."""
    if not (path := DATA / f"{name}.npz").exists():
        sys.exit(f"{path} is missing; set OUTVOTE_DATA (see docs/benchmarks.md)")
    with np.load(path) as arrays:
        return arrays["X"].astype(float), arrays["y"].ravel().astype(int)


def suite(name):
    if not (paths := sorted((DATA / name).glob("*.npz"))):
        sys.exit(f"{DATA / name} holds no tables; set OUTVOTE_DATA (see docs/benchmarks.md)")
    return {path.stem: labelled(f"{name}/{path.stem}") for path in paths}


def corpus():
    """The suite, X and y of each of the further tables that the ensemble's curves learn from."""
    with (DATA / "corpus/origins.csv").open(encoding="utf-8") as file:
        suites = {each["name"]: each["suite"] for each in csv.DictReader(file)}
    with np.load(io.BytesIO(lzma.decompress((DATA / "corpus/tables.npz.xz").read_bytes()))) as all_:
        for name, columns in all_.items():
            yield f"more of {suites[name]}", columns[:-1].T.astype(float), columns[-1].astype(int)


def image_task(name, inlier):
    """The paper's polluted task: all images of one class, and a tenth as many of the others."""
    with np.load(DATA / f"images/{name}.npz") as arrays:
        images, classes = arrays["train_x"], arrays["train_y"].ravel()
    rng, odd = np.random.default_rng(1), classes != inlier
    chances = (
        odd / np.bincount(classes)[classes]
    )  # the same for each other class, whatever its size
    strangers = rng.choice(len(odd), (~odd).sum() // 10, replace=False, p=chances / chances.sum())
    rows = rng.permutation(np.r_[np.flatnonzero(~odd), strangers])
    return images[rows], odd[rows].astype(int)


def blobs(rows, columns, seed=0):
    """Correlated clusters with a hundredth of scattered rows."""
    rng = np.random.default_rng(seed)
    rank = max(1, min(columns // 2, 20))
    hidden = (
        rng.normal(size=(rows, rank)) + 3 * rng.normal(size=(4, rank))[rng.integers(4, size=rows)]
    )
    X = hidden @ rng.normal(size=(rank, columns)) / rank**0.5 + 0.5 * rng.normal(
        size=(rows, columns)
    )
    X[::100] += 3 * rng.normal(size=X[::100].shape)
    return X


def seconds(work, runs=1):
    """The best of some runs."""

    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


# A process inherits its parent's peak memory, so a small one in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*words, **options):
    """A process's seconds and its peak memory in megabytes."""
    said = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, words)], **options)
    taken, peak = map(float, said.split())
    return taken, peak / (2**20 if sys.platform == "darwin" else 1024)


def outvote_command(*words, **options):
    return command(sys.executable, "-m", "outvote", *words, **options)


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells):
    """One line of a Markdown table."""

    def shown(cell):
        if not isinstance(cell, float):
            return str(cell)
        return f"{cell:,.0f}" if cell >= 100 else f"{cell:#.3g}".rstrip(".")

    print("| " + " | ".join(map(shown, cells)) + " |", flush=True)
