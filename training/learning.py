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
from outvote.operators.network import Network
from outvote.operators.trees import Trees
from training.boosting import fit_screen
from training.examples import Examples, Fitted
from training.network import fit_network
from training.tables import Contrasts, Sources
from training.vocabulary import write_vocabulary

LEARNT, LEFT_OUT = tuple(range(9)), (9,)  # folds
# Each round's share of the draws, its share again of contrasts, and how many networks it fits. Its
# weights show the next round which right cells are hard, and give that one their context.
ROUNDS = (0.03, 0, 0), (0.27, 0, 1), (0.7, 0.275, 2)
_SAMPLES = 580  # that a network learns from, for each draw
_MATTERS = -3.5  # log odds: the screen should pass a cell that the network puts above them
_SCREENED = 300_000  # cells, that the screen learns from
_LEAF = np.full((1, 1), -9, np.float32)
_TRUSTING = Trees(np.zeros((1, 1), np.uint16), _LEAF, _LEAF, np.empty((0, 2)))  # doubts no cell
STARTED = time.monotonic()


def run(work, sources: Sources | Contrasts, weights: Weights | None, seeds: range) -> list:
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


def gather(
    pool, work, sources: Sources | Contrasts, weights: Weights | None, first: int, count: int
) -> list:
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


def screened(cells: Examples, names: list[str], networks: list[Network]) -> Weights:
    """With trees that pass the cells which the networks doubt, or else that stand for them."""
    step = 1 + len(cells.values) // _SCREENED
    values, weights = cells.values[::step, : len(names)].copy(), cells.weights[::step]
    if not networks:
        return Weights(names, fit_screen(values, cells.labels[::step, 0], weights), [])
    (odds,) = Weights(names, _TRUSTING, networks).log_odds([values])
    return Weights(names, fit_screen(values, odds.max(axis=1) > _MATTERS, weights**0.5), networks)


def learn(pool, data: Path, draws: int) -> Weights:
    sources, parts, drawn = Sources(data, LEARNT), list[Examples](), 0
    names = sorted(set().union(*gather(pool, names_in, sources, None, 0, 200)))
    weights = Weights(names, _TRUSTING, [])
    for share, of_contrasts, count in ROUNDS:
        found = gather(pool, Fitted.examples, sources, weights, drawn, int(share * draws))
        found += gather(pool, Fitted.examples, Contrasts(), weights, 0, int(of_contrasts * draws))
        parts, drawn = [Examples.joined([*parts, *chain(*found)])], drawn + int(share * draws)
        networks = [fit_network(parts[0], _SAMPLES * drawn, seed) for seed in range(count)]
        weights = screened(parts[0], names, networks)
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
