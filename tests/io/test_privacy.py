import os
import shutil
import subprocess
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
    path = Path("in.csv").resolve()
    assert Audience.of([path]).mask(path, path.stat().st_gid + 1) == 0o700


def mode_of(name):
    return Path(name).stat().st_mode & 0o777


@pytest.mark.parametrize(("closed", "outside"), [(0o700, 0o600), (0o750, 0o640), (0o755, 0o644)])
def test_a_closed_folder_closes_what_is_written_outside_it(closed, outside):
    Path("private").mkdir(closed)
    Path("in.csv").rename("private/in.csv")
    outvote.scan("private/in.csv", output="out.csv", report="private/r.html")
    assert (mode_of("out.csv"), mode_of("private/r.html")) == (outside, 0o644)


def setfacl(*words):
    if not shutil.which("setfacl") or subprocess.run(["setfacl", *words]).returncode:
        pytest.skip("needs access control lists")


def test_an_input_with_an_acl_gives_outputs_to_the_owner_alone():
    setfacl("-m", "g::-,o::-,u:12345:r", "in.csv")
    outvote.scan("in.csv", output="out.csv")
    assert (mode_of("in.csv"), mode_of("out.csv")) == (0o640, 0o600)


def test_a_folders_default_acl_opens_no_output():
    Path("in.csv").chmod(0o640)
    setfacl("-d", "-m", "u:12345:r", ".")
    outvote.scan("in.csv", output="out.csv")
    assert mode_of("out.csv") == 0o600


def test_a_replaced_file_does_not_pass_to_another_group():
    if os.geteuid():
        pytest.skip("needs the right to change a file's group")
    Path("out.csv").touch(0o640)
    os.chown("out.csv", -1, 12345)
    outvote.scan("in.csv", output="out.csv")
    assert mode_of("out.csv") == 0o600


def test_a_file_on_standard_input_is_neither_replaced_nor_made_public(cli, monkeypatch):
    Path("in.csv").chmod(0o600)
    for output, is_refused in [("in.csv", True), ("out.csv", False)]:
        with Path("in.csv").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            assert ("is an input" in str(cli("scan", "-", "-o", output).error)) == is_refused
    assert (pl.read_csv("in.csv").width, modes()) == (2, {0o600})
