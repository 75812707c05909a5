"""The manual's examples run, and its links and names lead somewhere."""

import re
import shlex
from types import ModuleType

import numpy as np
import pytest
from helpers import ROOT, rings
from PIL import Image

import outvote
from outvote.checks.cells import fitting, measures
from outvote.checks.cells.weights import Weights
from outvote.cli.demo import orders
from outvote.core.modules import modules_of
from outvote.default.methods import METHODS
from outvote.operators.trees import Trees

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, cli, tmp_path):
    """Blocks marked `python` or `console` run in order. Those marked `sh` need other things."""
    orders(400, "2026-03", 0).write_csv("march.csv")
    orders(200, "2026-04", 1).write_csv("april.csv")
    (tmp_path / "photos").mkdir()
    for index, pixels in enumerate(rings(40, odd=1)):
        Image.fromarray(pixels).save(f"photos/{index}.png")
    names = {"__name__": "example"}
    for kind, block in re.findall(r"```(python|console)\n(.*?)```", page.read_text(), re.DOTALL):
        if kind == "python":
            exec(block, names)
        for line in re.findall(r"^\$ outvote (.*)", block, re.MULTILINE):
            assert cli(*shlex.split(line, comments=True)).error is None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_check_in_the_manual_gives_a_finding(monkeypatch):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    )
    exec(blocks[0], vars(module := ModuleType("signs")))
    modules = [*modules_of(measures), module]
    monkeypatch.setattr("outvote.checks.cells.fitting.modules_of", lambda _: modules)
    # One tree that reads the new measurement stands in for learning the weights again.
    split, leaves = np.float32([[0, 0.5]]), np.float32([[-9, 3]])
    tree = Trees(np.zeros((1, 2), np.uint16), split, leaves, np.empty((0, 2)))
    monkeypatch.setattr(fitting, "learnt_weights", lambda: Weights(["sign.negative"], tree, []))
    X = np.random.default_rng(0).uniform(size=(500, 3))
    X[7, 1] = -0.01
    (finding,) = outvote.scan(X).findings
    assert (finding.kind, finding.rows.tolist()) == ("negative", [7])


def test_every_public_name_and_method_is_in_the_manual():
    api, manual = (ROOT / "docs/api.md").read_text(), "".join(page.read_text() for page in PAGES)
    assert [name for name in outvote.__all__ if f"`{name}" not in api] == []
    assert [name for name in METHODS if f"`{name}`" not in manual] == []
