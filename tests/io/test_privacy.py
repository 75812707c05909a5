import os
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import normal

import outvote
from outvote.core.atomic import Audience

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def _input(cli):
    earlier = os.umask(0o022)
    pl.DataFrame(normal(50, 2)).write_csv("in.csv")
    yield
    os.umask(earlier)


def modes():
    return {path.stat().st_mode & 0o777 for path in Path().iterdir()}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_outputs_are_as_private_as_the_input(cli, mode):
    Path("in.csv").chmod(mode)
    Path("earlier.csv").touch(0o644)
    cli("scan", "in.csv", "-o", "earlier.csv", "--report", "r.html", "--save", "m")
    cli("score", "m", "in.csv", "-o", "out.parquet")
    cli("study", "in.csv", "--method", "knn", "--report", "study.html")
    scan = outvote.scan("in.csv")
    for name, write in [("b.xlsx", scan.write), ("b.html", scan.report), ("b", scan.model.save)]:
        write(name)
    assert (len(list(Path().iterdir())), modes()) == (9, {mode})


def test_another_group_gets_nothing():
    Path("in.csv").chmod(0o640)
    stat = Path("in.csv").stat()
    assert Audience.of([stat]).mask(stat.st_gid + 1) == 0o700


def test_a_file_on_standard_input_is_neither_replaced_nor_made_public(cli, monkeypatch):
    Path("in.csv").chmod(0o600)
    for output, is_refused in [("in.csv", True), ("out.csv", False)]:
        with Path("in.csv").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            assert ("is an input" in str(cli("scan", "-", "-o", output).error)) == is_refused
    assert (pl.read_csv("in.csv").width, modes()) == (2, {0o600})
