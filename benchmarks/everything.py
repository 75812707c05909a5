"""Time, memory and growth of every public part, on small, tall and wide tables.

Name parts to time only those. Ratios to peers are in peers.py. Memory is the peak of NumPy's and
Python's allocations for a call, and the peak of the whole process for a command.
"""

import os
import shutil
import sys
import tempfile
import tracemalloc
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from common import blobs, command, header, outvote_command, row, seconds

import outvote
from outvote.default.methods import METHODS
from outvote.io.opening import open_source
from outvote.io.style import Style
from outvote.io.writers import write_table
from outvote.scores import COMBINERS, NORMALISERS

SHAPES = {
    "small": (300, 8),
    "a tenth of tall": (2000, 12),
    "tall": (20_000, 12),
    "wide": (500, 300),
}
# A neural method's time is its epochs times a step, so a few epochs show all that there is.
FEW_EPOCHS = {"epochs": 4, "pretrain_epochs": 1, "rounds": 2}
FORMATS = (".csv", ".csv.gz", ".parquet", ".xlsx", ".jsonl")
FOLDER = Path(tempfile.mkdtemp())


@cache
def table(shape):
    return blobs(*shape)


@cache
def file(shape, suffix):
    path = FOLDER / f"{shape[0]}x{shape[1]}{suffix}"
    write_table(path, [pl.DataFrame(table(shape))], Style())
    return path


@cache
def fitted(shape):
    return outvote.Detector().fit(table(shape))


def fitting(method, shape):
    model = method.build() or outvote.Detector()
    if "learning_rate" in (names := model.get_params()):
        model.set_params(**{name: FEW_EPOCHS[name] for name in FEW_EPOCHS.keys() & names})
    return partial(model.fit, table(shape))


def normalising(make, shape):
    return partial(make().fit_transform, np.linalg.norm(table(shape), axis=1) ** 4)


def combining(make, shape):
    scores = table(shape) % 1
    return lambda: make().fit(scores).combine(scores)


def reading(suffix, shape):
    path = file(shape, suffix)

    return lambda: open_source(path).sample(0, None)


def writing(suffix, shape):
    return partial(write_table, FOLDER / f"out{suffix}", [pl.DataFrame(table(shape))], Style())


def reporting(shape):
    scan = outvote.score(fitted(shape), file(shape, ".parquet"))
    return partial(scan.report, FOLDER / "r.html")


def loading(shape):
    fitted(shape).save(FOLDER / "m")
    return partial(outvote.load, FOLDER / "m")


CALLS = {
    **{name: partial(fitting, method) for name, method in METHODS.items()},
    **{f"normaliser {name}": partial(normalising, make) for name, make in NORMALISERS.items()},
    **{f"combiner {name}": partial(combining, make) for name, make in COMBINERS.items()},
    **{f"read {suffix}": partial(reading, suffix) for suffix in FORMATS},
    **{f"write {suffix}": partial(writing, suffix) for suffix in FORMATS},
    "outlier_score": lambda shape: partial(fitted(shape).outlier_score, table(shape)),
    "explain a tenth": lambda shape: partial(fitted(shape).explain, table(shape)[::10]),
    "report": reporting,
    "save": lambda shape: partial(fitted(shape).save, FOLDER / "m"),
    "load": loading,
}
COMMANDS = {
    "scan": lambda path: ["scan", path, "--save", FOLDER / f"{path.stem}.m"],
    "scan -o --report": lambda path: [
        "scan",
        path,
        "-o",
        FOLDER / "o.csv",
        "--report",
        FOLDER / "r.html",
    ],
    "score": lambda path: ["score", FOLDER / f"{path.stem}.m", path],
    "study --method knn": lambda path: ["study", path, "--method", "knn"],
}


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def show(name, times, peak):
    small, tenth, tall, wide = times
    row(name, 1000 * small, 1000 * tall, 1000 * wide, tall / tenth, peak)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Part", "Small, ms", "Tall, ms", "Wide, ms", "Growth at ten times the rows", "Tall, MB")
    for name in (each for each in CALLS if each in (sys.argv[1:] or CALLS)):
        CALLS[name](SHAPES["small"])()
        times = [seconds(CALLS[name](shape)) for shape in SHAPES.values()]
        show(name, times, peak_megabytes(CALLS[name](SHAPES["tall"])))
    for name, words in COMMANDS.items() if "commands" in (sys.argv[1:] or ["commands"]) else ():
        runs = [
            outvote_command(*words(file(shape, ".csv")), cwd=FOLDER) for shape in SHAPES.values()
        ]
        show(f"outvote {name}", [each[0] for each in runs], runs[2][1])
    if not sys.argv[1:]:
        cold = {"env": os.environ | {"NUMBA_CACHE_DIR": str(FOLDER / "cache")}}
        first, second = (outvote_command("demo", FOLDER / "demo", **cold)[0] for _ in range(2))
        print(f"\nCompiling on a first run: {first - second:.1f} s")
        print(f"outvote --help: {min(outvote_command('--help')[0] for _ in range(3)):.2f} s")
        importing = command(sys.executable, "-c", "from outvote import Detector")[0]
        print(f"Importing Detector: {importing:.2f} s")
    shutil.rmtree(FOLDER)
