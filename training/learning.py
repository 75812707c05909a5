"""Learns the combiner's weights from errors planted in tables, and judges them on other tables.

python -m training DATA
"""

import argparse
import json
import multiprocessing
import os
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from outvote.checks.cells.combiner import CONTEXT, WEIGHTS_FILE, Weights
from outvote.core.atomic import replacing
from outvote.core.parallel import serial_blas
from training.boosting import boost, with_exits
from training.examples import Examples, Fitted
from training.tables import Sources
from training.vocabulary import write_vocabulary

# The second pass learns from other tables than the first, to see the first one's real mistakes.
FIRST, SECOND, LEFT_OUT = (0, 1, 2, 3, 4, 5, 6), (7, 8), (9,)
RATES = [0.4] * 12 + [0.1] * 488  # the first trees take long steps, so that most cells exit early
STARTED = time.monotonic()


def run(work, sources: Sources, weights: Weights | None, seeds: range) -> list:
    found = []
    for seed in seeds:
        try:
            with serial_blas():
                found.append(work(Fitted(sources.draw(seed)), weights, np.random.default_rng(seed)))
        except ValueError as error:
            if "no column to score" not in str(error):
                raise
    return found


def names_in(fitted: Fitted, *_) -> set[str]:
    return fitted.names


def judge(fitted: Fitted, weights: Weights, _) -> tuple[str, dict[str, float]]:
    is_found, wrong = fitted.log_odds(weights) > 0, fitted.draw.wrong
    figures = {"right rows flagged": (is_found & ~fitted.is_wrong).any(axis=1).mean()}
    if wrong:
        figures["F1"] = 2 * (is_found & fitted.is_wrong).sum() / (is_found.sum() + len(wrong))
    hits = defaultdict(list)
    for (row, name), kind in wrong.items():
        hits[kind].append(name in fitted.columns and is_found[row, fitted.columns.index(name)])
    return fitted.draw.source, figures | {kind: np.mean(each) for kind, each in hits.items()}


def gather(pool, work, sources: Sources, weights: Weights | None, first: int, count: int) -> list:
    tasks = [
        range(start, min(start + 25, first + count)) for start in range(first, first + count, 25)
    ]
    results = [
        each for task in pool.map(partial(run, work, sources, weights), tasks) for each in task
    ]
    print(
        f"{time.monotonic() - STARTED:5.0f} s: {len(results)} draws for {work.__name__}", flush=True
    )
    return results


def examples(*arguments) -> Examples:
    return Examples.joined([part for parts in gather(*arguments) for part in parts])


def learn(pool, data: Path, draws: int) -> Weights:
    first, second = Sources(data, FIRST), Sources(data, SECOND)
    names = sorted(set().union(*gather(pool, names_in, first, None, 0, 400)))
    # Rough trees show which right cells are hard, so that the others can be sampled thinly.
    rough = examples(pool, Fitted.first_examples, first, Weights(names, None, None), 0, draws // 20)
    weights = Weights(names, boost(rough, names, [0.3] * 40, 6), None)
    cells = examples(pool, Fitted.first_examples, first, weights, draws, draws)
    trees = boost(cells, names, RATES, 7)
    weights = Weights(names, with_exits(trees, cells.values[::10].copy()), None)
    print(f"{len(cells.values):,} cells, {len(names)} measurements")
    cells = examples(pool, Fitted.second_examples, second, weights, 0, draws // 4)
    trees = boost(cells, [*names, *CONTEXT], [0.05] * 100, 5, cells.values[:, len(names)])
    return Weights(names, weights.first, trees)


def write(weights: Weights, path: Path) -> None:
    arrays = {"names": np.frombuffer(json.dumps(weights.names).encode(), np.uint8)}
    for name in ("first", "second"):
        trees = getattr(weights, name)
        arrays |= {f"{name}.{each.name}": getattr(trees, each.name) for each in fields(trees)}
    with replacing(path) as file:
        file.write(save(arrays))


def report(results: list[tuple[str, dict[str, float]]]) -> None:
    """In per cent: the mean of each figure over the draws, and the recall of each kind of error."""
    for source in sorted({source for source, _ in results}):
        figures = [each for name, each in results if name == source]
        names = dict.fromkeys(["F1", "right rows flagged", *sorted(set().union(*figures))])
        means = {name: np.mean([each[name] for each in figures if name in each]) for name in names}
        print(f"{source}:", ", ".join(f"{name} {100 * mean:.1f}" for name, mean in means.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder of data that docs/benchmarks.md describes"
    )
    parser.add_argument("--draws", type=int, default=11_000, help="for the first pass")
    parser.add_argument("--output", type=Path, default=files("outvote.checks.cells") / WEIGHTS_FILE)
    options = parser.parse_args()
    write_vocabulary()
    os.environ["POLARS_MAX_THREADS"] = "1"  # in the workers
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        write(weights := learn(pool, options.data, options.draws), options.output)
        report(
            gather(pool, judge, Sources(options.data, LEFT_OUT), weights, 0, options.draws // 20)
        )
