"""The ROBOD paper's results, again. By default grids are sampled; --full runs them whole."""

import argparse
from pathlib import Path

import numpy as np
from common import header, image_task, labelled, row
from sklearn.metrics import roc_auc_score

import outvote
from outvote.neural import grids
from outvote.report.study_page import write_study_report

TABLES = {"Cardio": "cardio", "Thyroid": "thyroid", "Lympho": "Lymphography"}
IMAGES = {"MNIST-4": 4, "MNIST-5": 5, "MNIST-8": 8, "CIFAR airplane": 0, "CIFAR auto": 1}
ROBODS = {
    "ROBOD": (outvote.ROBOD, None),
    "ROBOD-0.5": (outvote.ROBOD, 0.5),
    "ROBOD-0.1": (outvote.ROBOD, 0.1),
    "i-ROBOD": (outvote.IndependentROBOD, None),
}
# How many points of each grid are drawn, without --full. None is all.
SAMPLES = {"IsolationForest": None, "VanillaAE": 160, "RDA": 100, "DeepSVDD": 12, "RandNet": 12}
STUDIED_POINTS = 24  # of VanillaAE's 81; the other methods are studied only with --full


def spread(values):
    return f"{100 * np.mean(values):.1f} ± {100 * np.std(values):.1f}"


def robod_auroc(kind, subsample, X, y, seed, budget):
    model = kind(subsample=subsample, budget=budget, random_state=seed).fit(X)
    return roc_auc_score(y, model.oob_scores_ if subsample else model.outlier_scores_)


def grid_study(name, grid, X, y, sample, options, **parameters):
    sample, repeats = (None, 3) if options.full else (sample, 1)
    detector = getattr(outvote, name)(**parameters)
    return outvote.study(
        detector, X, y, grid=grid, sample=sample, repeats=repeats, cache=options.cache
    )


def tables(options):
    data = [labelled(f"adbench/{name}") for name in TABLES.values()]
    header("Method", *TABLES)
    for name, variant in ROBODS.items():
        row(
            name,
            *(spread([robod_auroc(*variant, *each, s, None) for s in range(3)]) for each in data),
        )
    for name, sample in SAMPLES.items():
        for extra in [{}, {"squash": True}] if name == "DeepSVDD" else [{}]:
            runs = (
                grid_study(name, grids.MAIN_GRIDS[name], *each, sample, options, **extra)
                for each in data
            )
            row(f"{name} {extra or ''}", *(spread(each.auroc.mean(axis=1)) for each in runs))


def stability(options):
    grid = {
        "decays": [tuple(np.linspace(1.5, 3.25, members)) for members in (4, 6, 8)],
        "depth": [4, 6, 8],
        "epochs": [(100, 250), (250, 500)],
        "learning_rate": [(1e-3, 1e-4), (5e-3, 5e-4)],
    }
    result = grid_study("ROBOD", grid, *labelled("adbench/cardio"), 18, options, budget=None)
    print(f"\nROBOD on Cardio over {len(result.configs)} grids of its own: {spread(result.auroc)}")


def images(options):
    data = [image_task("mnist" if "MNIST" in name else "cifar10", k) for name, k in IMAGES.items()]
    header("Method", *IMAGES)
    for name, variant in ROBODS.items() if options.full else [("ROBOD", ROBODS["ROBOD"])]:
        seeds, budget = (3, None) if options.full else (1, "auto")
        row(
            name,
            *(
                spread([robod_auroc(*variant, *each, s, budget) for s in range(seeds)])
                for each in data
            ),
        )
    for name in SAMPLES if options.full else ["IsolationForest"]:
        results = []
        for X, y in data:
            grid = (grids.COLOUR_IMAGE_GRIDS if X.ndim == 4 else grids.GREY_IMAGE_GRIDS)[name]
            X = X.reshape(len(X), -1) if name == "IsolationForest" else X
            results.append(spread(grid_study(name, grid, X, y, None, options).auroc.mean(axis=1)))
        row(name, *results)


def sensitivity(options):
    (X, y), studies = image_task("mnist", 4), []
    header("MNIST-4", "Configurations", "Min", "Mean", "Lowest loss", "Hyper-ensemble")
    for name in grids.SENSITIVITY_GRIDS if options.full else ["VanillaAE"]:
        result = grid_study(name, grids.SENSITIVITY_GRIDS[name], X, y, STUDIED_POINTS, options)
        found, each = result.summary(), result.auroc.mean(axis=1)
        picked = (100 * found[f"{key}_auroc"] for key in ("lowest_loss", "hyper_ensemble"))
        row(name, len(each), 100 * each.min(), spread(each), *picked)
        studies.append(result)
    for result in studies:
        header(f"Members of {result.method}", "Mean AUROC", "Deviation")
        for point in result.auroc_by_size():
            row(point["size"], 100 * point["mean"], 100 * point["deviation"])
    if options.report:
        write_study_report(studies, "MNIST-4", options.report)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (tables, stability, images, sensitivity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument(
        "--full", action="store_true", help="whole grids and epochs, on three seeds"
    )
    parser.add_argument("--cache", type=Path, help="a folder in which to keep finished runs")
    parser.add_argument("--report", type=Path, help="where to draw the sensitivity study")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)
