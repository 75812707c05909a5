"""Learns the combiner's weights from errors planted in tables, and judges them on other tables.

python -m training DATA
"""

import argparse
import multiprocessing
import os
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path

import numpy as np

from outvote.checks.cells.weights import WEIGHTS_FILE, Weights
from outvote.core.atomic import replacing
from outvote.core.parallel import serial_blas
from outvote.operators.trees import Trees
from training.boosting import fit_screen
from training.examples import Examples, Fitted
from training.network import fit_network
from training.tables import Sources
from training.vocabulary import write_vocabulary

LEARNT, LEFT_OUT = tuple(range(9)), (9,)  # folds
# Each round's share of the draws, and how many samples the network then learns from for each draw
# so far. A round's weights show the next one which right cells are hard, and give it their context.
ROUNDS = (0.03, 0), (0.27, 800), (0.7, 1100)
_MATTERS = -3.5  # log odds: the screen should pass a cell that the network puts above them
_SCREENED = 300_000  # cells, that the screen learns from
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


def fit_weights(cells: Examples, names: list[str], samples: int) -> Weights:
    network = fit_network(cells, samples) if samples else None
    step = 1 + len(cells.values) // _SCREENED
    values, matters = cells.values[::step, : len(names)].copy(), cells.labels[::step, 0]
    if network:
        matters = np.concatenate(
            [network.apply(each).max(axis=1) > _MATTERS for each in np.array_split(values, 50)]
        )
    # The trees' sums stand for the log odds while there is no network.
    weights = cells.weights[::step] ** (0.5 if network else 1)
    return Weights(names, fit_screen(values, matters, weights), network)


def learn(pool, data: Path, draws: int) -> Weights:
    sources, parts, drawn = Sources(data, LEARNT), list[Examples](), 0
    names = sorted(set().union(*gather(pool, names_in, sources, None, 0, 200)))
    leaf = np.full((1, 1), -9, np.float32)  # at first, no cell is doubted
    weights = Weights(names, Trees(np.zeros((1, 1), np.uint16), leaf, leaf, np.empty((0, 2))), None)
    for share, samples in ROUNDS:
        found = gather(pool, Fitted.examples, sources, weights, drawn, int(share * draws))
        parts, drawn = [Examples.joined([*parts, *chain(*found)])], drawn + int(share * draws)
        weights = fit_weights(parts[0], names, samples * drawn)
    print(f"{len(parts[0].values):,} cells, {len(names)} measurements")
    return weights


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
    parser.add_argument("--draws", type=int, default=12_000, help="of tables with planted errors")
    parser.add_argument("--output", type=Path, default=files("outvote.checks.cells") / WEIGHTS_FILE)
    options = parser.parse_args()
    write_vocabulary()
    os.environ["POLARS_MAX_THREADS"] = "1"  # in the workers
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        weights = learn(pool, options.data, options.draws)
        with replacing(options.output) as file:
            file.write(weights.write())
        report(
            gather(pool, judge, Sources(options.data, LEFT_OUT), weights, 0, options.draws // 30)
        )
