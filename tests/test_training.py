"""The planter changes just the cells that it names, and the product runs what was learnt."""

import numpy as np
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from outvote.checks.cells.weights import Weights, learnt_weights
from outvote.operators.network import MISSING, standardise
from training import network, planter, simulated
from training.tables import Contrasts


@pytest.mark.parametrize("seed", range(30))
def test_the_planted_cells_are_those_that_changed(seed):
    rng = np.random.default_rng(seed)
    made = simulated.simulate(rng, 200, 8)
    clean = pl.DataFrame(made.columns)
    dirty, planted = planter.plant(clean, made.decided, rng, True, seed % 2 == 0)
    changed = {(row, c.name) for c in clean for row in (c != dirty[c.name]).arg_true()}
    assert changed == set(planted)


def test_a_column_is_decided_by_a_key_or_by_other_numbers():
    rng = np.random.default_rng(0)
    town, (a, b, free) = rng.integers(30, size=400), rng.normal(size=(3, 400))
    columns = {"town": [f"t{t}" for t in town], "region": [f"r{t % 4}" for t in town]}
    table = pl.DataFrame(columns | {"a": a, "b": b, "sum": a + b, "free": free}).cast(pl.String)
    assert {"region", "sum"} <= planter.decided_columns(table) <= {"region", "sum", "a", "b"}


def test_the_exported_network_agrees_with_pytorch_in_any_batch():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((99, 7)) < 0.3, MISSING, rng.standard_t(2, (99, 7))).astype(np.float32)
    torch.manual_seed(0)
    model, scaling = network.Model(7, np.array([0, 3, 4])).half().float(), network.scaling_of(X)
    expected = model(torch.from_numpy(standardise(X, scaling))).detach()
    found = (exported := model.exported(scaling)).apply(X)
    assert_allclose(found, expected, atol=1e-5)
    assert_array_equal(exported.apply(X[40:43]), found[40:43])
    X[:, 5:] = MISSING
    assert_array_equal(exported.apply(X[:, :5]), exported.apply(X))


def test_weights_are_read_as_they_were_written():
    content = learnt_weights().write()
    assert Weights.read(content).write() == content


@pytest.mark.parametrize("seed", range(40))
def test_a_contrast_names_cells_that_are_there(seed):
    draw = Contrasts().draw(seed)
    rows = len(draw.table) - draw.fitted or draw.fitted
    assert all(row < rows and name in draw.table for row, name in draw.wrong)
    assert len(draw.wrong) < len(draw.table) * draw.table.width / 2
