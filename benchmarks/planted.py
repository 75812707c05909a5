"""Errors planted in real tables that the combiner never saw, and the constants' ablation.

Run it from the repository's root, as `PYTHONPATH=. python benchmarks/planted.py [--ablate KIND]`.
"""

import argparse
import inspect
import io
import pkgutil
import re
import tarfile
from importlib import import_module
from unittest import mock

import numpy as np
import polars as pl
from accuracy import SUITES, polluted
from common import DATA, header, row

import outvote
from training.planter import decided_columns, plant

ABLATED_TABLES = 20
# Budgets of time and memory, facts, and constants that only choose between wordings.
UNDECIDING = re.compile(
    "MOST|EXAMINED|COMPARED|CHECKED|COUNTED|SEARCH|^_BLOCK|BATCH|THREADED|CORRELATED|DIGITS|NEAR|"
    "USUAL_SHARE|EVIDENT|MARGINAL|SILENT|FLOOR|WIDEST|HOUR$|WEEK|YEAR|UNKNOWN|BLANK"
)


def draws():
    """Each table as it is, and with errors planted twice."""
    with tarfile.open(DATA / "tables/check.tar.xz") as archive:
        files = [archive.extractfile(each).read() for each in archive if each.isfile()]
    for seed, content in enumerate(files):
        table = pl.read_csv(io.BytesIO(content), infer_schema=False).fill_null("")
        decided, rng = decided_columns(table), np.random.default_rng(seed)
        yield [(table, {}), plant(table, decided, rng), plant(table, decided, rng)]


def judge(tables):
    """In per cent: F1, untouched rows with a wrong cell, and the precision of sure cells."""
    scores, untouched, sure = [], [], []
    for table, planted in (draw for each in tables for draw in each):
        cells = outvote.scan(table, decimal=".", date_order="mdy").cells
        found = {(at, name): p for at, name, p in cells["row", "column", "probability"].rows()}
        if planted:
            scores.append(2 * len(found.keys() & planted) / (len(found) + len(planted)))
            sure += [cell in planted for cell, probability in found.items() if probability > 0.9]
        else:
            untouched.append(cells["row"].n_unique() / len(table))
    return [100 * float(np.mean(each or [np.nan])) for each in (scores, untouched, sure)]


def constants(package):
    """The named numbers that bear on verdicts, each with its module."""
    for each in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        module = import_module(each.name)
        for key in re.findall(r"\b_?[A-Z][A-Z_]+\b(?=[A-Z_, ]* = )", inspect.getsource(module)):
            value = getattr(module, key, None)
            is_number = (
                isinstance(value, int | float | tuple) and np.asarray(value).dtype.kind in "if"
            )
            if is_number and not UNDECIDING.search(key):
                yield module, key, value


def count():
    header("Checks of", "Hand-set numbers")
    for name in ("cells", "columns", "rows", "duplicates", "series", "batches"):
        row(name, str(sum(np.size(value) for *_, value in constants(f"outvote.checks.{name}"))))


def ranking(tables):
    """The mean of average precision and F1 over labelled tables, in per cent."""
    return np.mean([polluted(X, y, 0)[1:] for X, y in tables])


def ablate(name, measure):
    """The change in `measure()` when each constant of these checks is halved or doubled."""
    usual = measure()
    header(f"Constant for {name}", "Value", "Halved", "Doubled")
    for module, key, value in constants(f"outvote.checks.{name}"):
        changes = []
        for factor in (0.5, 2):
            with mock.patch.object(module, key, scaled(value, factor)):
                changes.append(f"{measure() - usual:+.1f}")
        row(f"{module.__name__.rpartition('.')[2]}.{key}", str(value), *changes)


def scaled(value, factor):
    if isinstance(value, tuple):
        return tuple(scaled(each, factor) for each in value)
    return type(value)(value * factor)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablate", choices=["cells", "rows"])
    options, everything = parser.parse_args(), [*draws()]
    if options.ablate == "cells":
        count()
        ablate("cells", lambda: judge([each[1:2] for each in everything[:ABLATED_TABLES]])[0])
    elif options.ablate == "rows":
        smallest = sorted(SUITES["adbench"].values(), key=lambda table: table[0].size)
        ablate("rows", lambda: ranking(smallest[:ABLATED_TABLES]))
    else:
        header("F1", "Untouched rows", "Planted, of cells over 0.9")
        row(*judge(everything))
