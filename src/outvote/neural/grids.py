"""The ROBOD paper's grids, in this library's parameter names.

The paper's layer counts include the input, so `n_layers` here is one less.
"""

from typing import Any

Grid = dict[str, list[Any]]

_DENSE: Grid = {
    "n_layers": [1, 2, 3, 4, 5],
    "decay": [1.5, 1.75, 2.0, 2.25, 2.5, 2.75, 3.0, 3.25],
    "dropout": [0.0, 0.2],
    "weight_decay": [0.0, 1e-5],
    "learning_rate": [1e-3, 1e-4],
}
_LENET: Grid = {"weight_decay": [0.0, 1e-5, 1e-6], "learning_rate": [1e-4, 1e-5]}
_GREY_LENET = _LENET | {"channels": [8], "code_size": [16, 32, 64]}
_COLOUR_LENET = _LENET | {"channels": [16], "code_size": [32, 64, 128]}
_RDA: Grid = {"shrinkage": [1e-1, 1e-3, 1e-5], "rounds": [20, 30], "epochs": [20, 30]}
_SVDD: Grid = {"slope": [1e-1, 1e-3], "pretrain_epochs": [100, 350], "epochs": [250, 500]}

# Table 10: what the main comparison averages over, for tables.
MAIN_GRIDS: dict[str, Grid] = {
    "VanillaAE": _DENSE | {"epochs": [250, 500]},
    "RDA": _DENSE | _RDA,
    "DeepSVDD": _DENSE | _SVDD | {"narrowest": [1]},
    "RandNet": _DENSE | {"n_members": [5], "epochs": [250, 500]},
    "IsolationForest": {"n_estimators": [50, 100, 200, 500], "max_samples": [64, 128, 256, 512]},
}
GREY_IMAGE_GRIDS = MAIN_GRIDS | {"DeepSVDD": _GREY_LENET | _SVDD}
COLOUR_IMAGE_GRIDS = MAIN_GRIDS | {"DeepSVDD": _COLOUR_LENET | _SVDD, "RDA": _COLOUR_LENET | _RDA}

# Table 9: the sensitivity study.
SENSITIVITY_GRIDS: dict[str, Grid] = {
    "VanillaAE": {
        "n_layers": [1, 2, 3],
        "decay": [1.0, 2.0, 4.0],
        "learning_rate": [1e-3, 1e-4, 1e-5],
        "epochs": [200, 500, 1000],
    },
    "RDA": {
        "shrinkage": [5e-1, 5e-3, 5e-5],
        "n_layers": [1, 2, 3],
        "decay": [1.0, 2.0, 4.0],
        "learning_rate": [1e-3, 1e-4],
        "epochs": [20, 50],
        "rounds": [5, 20, 50],
    },
    "DeepSVDD": {
        "channels": [8, 16, 32],
        "code_size": [16, 32],
        "slope": [1e-1, 1e-3],
        "pretrain_epochs": [200, 350, 400],
        "pretrain_rate": [1e-4, 1e-5],
        "epochs": [100, 200, 250],
        "learning_rate": [1e-4, 1e-5],
        "weight_decay": [1e-5, 1e-6],
    },
    "RandNet": {
        "n_layers": [1, 2, 3, 4],
        "decay": [1 / 0.3, 1 / 0.6],
        "growth": [1.0, 1.01],
        "n_members": [50, 200],
        "epochs": [300, 1000],
        "learning_rate": [1e-2, 1e-3, 1e-4],
    },
    "GANomaly": {
        "context_weight": [25.0, 50.0, 100.0],
        "encoder_weight": [0.1, 1.0],
        "latent": [50, 100, 200],
        "learning_rate": [5e-3, 2e-3, 5e-4],
        "epochs": [10, 15, 25],
    },
}
