import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from outvote.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["outvote", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return SimpleNamespace(error=stop.value.code or None, out=capsys.readouterr().out)

    return run
