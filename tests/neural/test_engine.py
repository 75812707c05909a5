from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from outvote.neural.engine import cpu
from outvote.neural.engine.architecture import Architecture, decaying_widths
from outvote.neural.engine.stacked import StackedStep, member_error
from outvote.neural.engine.training import Batches, Setting, train


def make(columns=9, depth=3, nested=True, rows=70, seed=0):
    rng = np.random.default_rng(seed)
    shape = Architecture(decaying_widths(columns, (1.2, 2, 3) if nested else (1.5,), depth), nested)
    return shape, shape.initial_parameters(rng)[None], rng.random((rows, columns), np.float32), rng


def papers_errors(shape, parameters, x):
    """The definition, with nothing folded: masked layers at full width, depth by depth."""
    layers, widths, total = shape.unpack(parameters), torch.tensor(shape.widths), 0

    def layer(index, level, inputs):
        matrix, bias, s, r = layers[index]
        mask = torch.arange(len(matrix)) < widths[:, level, None]
        return ((inputs * s[:, None]) @ matrix.T * r[:, None] + bias[:, None]) * mask[:, None]

    for depth in shape.bottlenecks:
        hidden = x
        for level in range(depth):
            hidden = layer(level, level + 1, hidden).relu()
        for level in range(depth - 1, 0, -1):
            hidden = layer(shape.depth + level, level, hidden).relu()
        output = layer(shape.depth, 0, hidden)
        total = total + ((output.sigmoid() if shape.sigmoid else output) - x).square().sum(-1)
    return total


def kernel_gradient(shape, parameters, X, batch, dropout=0.0, bfloat16=False):
    """Of half the summed squared error."""
    step = cpu.CpuStep(
        shape, parameters, [Setting(1e-3, dropout)], np.random.default_rng(5), bfloat16
    )
    step.set_data(X)
    step.run(batch[None, None].astype(np.int32), np.array([batch.shape[1]]))
    return step.state[0, 1]


@settings(max_examples=25)
@given(st.integers(1, 40), st.integers(1, 4), st.booleans(), st.integers(1, 150), st.booleans())
def test_the_gradient_equals_autograds(columns, depth, nested, rows, own_rows):
    shape, parameters, X, rng = make(columns, depth, nested, rows, seed=rows)
    batch = rng.integers(rows, size=(shape.members if own_rows else 1, rows))
    leaf = torch.tensor(parameters[0], dtype=torch.float64, requires_grad=True)
    (papers_errors(shape, leaf, torch.tensor(X[batch]).double()).sum() / 2).backward()
    assert_allclose(kernel_gradient(shape, parameters, X, batch), leaf.grad, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize(("columns", "rows"), [(301, 151), (256, 64), (193, 1)])
@pytest.mark.parametrize("sigmoid", [True, False])
def test_wide_layers_in_bfloat16_give_autograds_gradient(columns, rows, sigmoid):
    shape, parameters, X, _ = make(columns, rows=rows)
    shape, batch = replace(shape, sigmoid=sigmoid), np.arange(rows)[None]
    leaf = torch.tensor(parameters[0], dtype=torch.float64, requires_grad=True)
    (papers_errors(shape, leaf, torch.tensor(X[batch]).double()).sum() / 2).backward()
    exact, rounded = (
        np.linalg.norm(kernel_gradient(shape, parameters, X, batch, 0, low) - leaf.grad.numpy())
        / leaf.grad.norm().item()
        for low in (False, True)
    )
    assert exact < 1e-4 < rounded < 0.03


def test_the_gradient_under_dropout_equals_autograds(monkeypatch):
    # Every word of the pool keeps the even rows alone, so the mask is known.
    monkeypatch.setattr(
        cpu, "_dropout_masks", lambda *_: np.full(cpu.MASK_POOL, 0x5555555555555555)
    )
    shape, parameters, X, _ = make()
    leaf, x = torch.tensor(parameters, requires_grad=True), torch.tensor(X)[None]

    def drop(hidden):
        return hidden * (torch.arange(hidden.shape[1]) % 2 == 0)[:, None] / 0.8

    errors = [member_error(shape, shape.unpack(leaf), k, x, drop) for k in range(shape.members)]
    (sum(errors).sum() / 2).backward()
    found = kernel_gradient(shape, parameters, X, np.arange(len(X))[None], dropout=0.2)
    assert_allclose(found, leaf.grad[0], rtol=1e-3, atol=2e-4)


def test_dropout_masks_keep_the_right_share():
    masks = cpu._dropout_masks(0.2, np.random.default_rng(0))
    assert np.unpackbits(masks.view(np.uint8)).mean() == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize("nested", [True, False])
def test_forward_passes_agree(nested):
    shape, parameters, X, _ = make(nested=nested, rows=600)
    expected = papers_errors(shape, torch.tensor(parameters[0]), torch.tensor(X)) / len(
        shape.bottlenecks
    )
    assert_allclose(cpu.member_errors(shape, parameters, X)[0], expected, rtol=1e-4)
    assert_allclose(
        cpu.reconstruct(shape, parameters, X)[1].sum(axis=1), expected.mean(0), rtol=1e-4
    )
    stacked = member_error(shape, shape.unpack(torch.tensor(parameters)), 0, torch.tensor(X)[None])
    assert_allclose(stacked[0] / len(shape.bottlenecks), expected[0], rtol=1e-4)


def trained(kind, shape, parameters, X, all_settings, steps=30, **options):
    step = kind(
        shape,
        parameters.repeat(len(all_settings), 0),
        all_settings,
        np.random.default_rng(0),
        **options,
    )
    step.set_data(X)
    batches = [Batches(np.arange(len(X))[None], 32, np.random.default_rng(1)) for _ in all_settings]
    return train(step, shape, batches, steps, lambda _: None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("nested", [True, False])
def test_both_steps_follow_pytorchs_adam(nested):
    shape, parameters, X, _ = make(nested=nested)
    grid = [Setting(1e-2), Setting(1e-3, weight_decay=0.1, loss_weight=0.5)]
    expected = []
    for setting in grid:
        leaf = torch.tensor(parameters[0, : shape.learnt], requires_grad=True)
        adam = torch.optim.Adam([leaf], setting.learning_rate, weight_decay=setting.weight_decay)
        stream = Batches(np.arange(len(X))[None], 32, np.random.default_rng(1)).take(30)
        for batch, size in zip(*stream, strict=True):
            whole = torch.cat([leaf, torch.tensor(parameters[0, shape.learnt :])])
            adam.zero_grad()
            errors = papers_errors(shape, whole, torch.tensor(X[batch[:, :size]]))
            (setting.loss_weight * errors.mean()).backward()
            adam.step()
        expected.append(whole.detach().numpy())
        expected[-1][: shape.learnt] = leaf.detach()
    for kind in (cpu.CpuStep, StackedStep):
        assert_allclose(trained(kind, shape, parameters, X, grid), expected, atol=2e-4)


def test_the_stacked_step_learns_alike_in_bfloat16_with_dropout():
    shape, parameters, X, _ = make()
    grid = [Setting(1e-2, dropout=0.2)]
    start, plain, low = (
        cpu.member_errors(shape, each, X**4).mean()
        for each in (
            parameters,
            trained(cpu.CpuStep, shape, parameters, X**4, grid, 100),
            trained(StackedStep, shape, parameters, X**4, grid, 100, bfloat16=True),
        )
    )
    assert low == pytest.approx(plain, rel=0.05)
    assert plain < 0.6 * start


def test_an_epoch_visits_each_row_once():
    batches, sizes = Batches(np.arange(10)[None], 4, np.random.default_rng(0)).take(3)
    assert sizes.tolist() == [4, 4, 2]
    assert sorted(np.r_[batches[:2].ravel(), batches[2, 0, :2]]) == list(range(10))
