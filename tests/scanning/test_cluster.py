"""Workers that read, score and write their own pieces. Sizes are lowered, so all is small."""

import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from textwrap import dedent

import numpy as np
import polars as pl
import pytest
from distributed import Client, get_worker
from hypothesis import given, settings
from hypothesis import strategies as st
from namespaces import address, machines
from numpy.testing import assert_array_equal
from stores import running_s3
from xopen import xopen

import outvote
from outvote.io import files, shared, tables
from outvote.io.pieces import Piece
from outvote.io.sampling import Reservoir
from outvote.table.table import first_filled

MEMORY_CELLS = 12_000


def readings():
    """Four meters, with a spike, a filler, a hole, and rows that were entered again."""
    rng, hours = np.random.default_rng(0), np.arange(4000) // 4
    level = np.tile([20, 50, 80, 110], 1000) + 5 * np.sin(hours * np.pi / 12)
    flow = (level + rng.normal(0, 0.3, 4000)).round(2)
    flow[2500] += 30
    table = pl.DataFrame(
        {
            "id": [f"R{each + 1000 + (each > 3000)}" for each in range(4000)],
            "meter": np.tile([*"abcd"], 1000),
            "time": [datetime(2026, 1, 1) + timedelta(hours=int(each)) for each in hours],
            "flow": flow,
            "fee": np.where(np.arange(4000) % 199 == 7, -999, rng.lognormal(3, 1, 4000).round(2)),
            "known": (np.arange(4000) == 2500).astype(int),
        }
    )
    return pl.concat([table, table[10:16]])


TABLE = readings()


@pytest.fixture(scope="module", autouse=True)
def small_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_MEMORY_CELLS", MEMORY_CELLS)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("shared")
    for index, part in enumerate(TABLE.iter_slices(500)):
        part.write_parquet(place / f"in/{index}.parquet", mkdir=True)
    return place


@pytest.fixture(scope="module")
def local(folder, small_parts):
    scan = outvote.scan(folder / "in", label="known", output=folder / "local.parquet")
    assert {"duplicate", "filler", "spike"} <= {each.kind for each in scan.findings}
    return scan


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    options["worker_dashboard_address"] = "127.0.0.1:0"
    with Client(processes=False, n_workers=2, threads_per_worker=1, **options) as opened:
        yield opened


@pytest.fixture
def only_workers_read(monkeypatch):
    read = Piece.as_read

    def on_a_worker(piece, columns):
        get_worker()  # which raises anywhere else
        return read(piece, columns)

    monkeypatch.setattr(Piece, "as_read", on_a_worker)


def told(scan):
    return [(each.text, each.severity, each.rows.tolist()) for each in scan.findings]


def test_findings_model_and_output_equal_the_local_ones(client, folder, local, only_workers_read):
    (folder / "in").chmod(0o700)
    with outvote.on_cluster(client):
        scan = outvote.scan(
            folder / "in", label="known", output=folder / "out.parquet", report=folder / "r.html"
        )
    assert "the workers read the input themselves" in scan.notes
    assert (told(scan), scan.accuracy) == (told(local), local.accuracy)
    assert scan.model.fingerprint() == local.model.fingerprint()
    assert pl.read_parquet(folder / "out.parquet").equals(pl.read_parquet(folder / "local.parquet"))
    assert (folder / "out.parquet").stat().st_mode & 0o077 == 0
    assert not [*folder.glob(".*")]


@pytest.mark.parametrize("ending", [".csv.gz", ".jsonl"])
def test_one_file_is_sliced_and_text_is_joined(client, local, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(files, "PART_CELLS", 4000)
    TABLE.write_parquet(source := tmp_path / "in.parquet")
    here = outvote.score(local.model, source, output=tmp_path / f"here{ending}")
    with outvote.on_cluster(client):
        there = outvote.score(local.model, source, output=tmp_path / f"there{ending}")
    assert (len(there.source.shared.spans), told(there)) == (4, told(here))
    one, other = (xopen(tmp_path / f"{name}{ending}").read() for name in ("here", "there"))
    assert one == other


def test_workers_read_and_write_objects(client, local, only_workers_read):
    with running_s3() as store, outvote.on_cluster(client):
        for index, part in enumerate(TABLE.iter_slices(2100)):
            store.pipe(f"lake/in/{index}.csv", part.write_csv(separator=";").encode())
        scan = outvote.score(local.model, "s3://lake/in", output="s3://lake/out.csv")
        assert store.find("lake") == ["lake/in/0.csv", "lake/in/1.csv", "lake/out.csv"]
        written = pl.read_csv(store.cat("lake/out.csv"), separator=";")
    assert written["id"].equals(TABLE["id"])
    assert_array_equal(written["outlier_score"], scan.scores)


def test_a_stopped_run_resumes_and_keeps_the_old_output(client, folder, local, monkeypatch):
    (output := folder / "again.csv").write_text("earlier")
    with outvote.on_cluster(client):
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "copyfileobj", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                outvote.score(local.model, folder / "in", output=output)
        assert output.read_text() == "earlier"
        scan = outvote.score(local.model, folder / "in", output=output)
    assert "resumed: 9 parts were already scored" in scan.notes
    assert_array_equal(pl.read_csv(output)["outlier_score"], scan.scores)
    assert not [*folder.glob(".*")]


def test_rows_are_sent_to_workers_that_cannot_see_them(client, folder, local, monkeypatch):
    monkeypatch.setattr(shared, "holds_everywhere", lambda test: False)
    with outvote.on_cluster(client):
        scan = outvote.scan(folder / "in", label="known")
    assert told(scan) == told(local)
    assert "this machine read every row" in scan.notes[0]


def test_workers_read_the_copy_of_a_lazy_frame(client, local, monkeypatch, only_workers_read):
    monkeypatch.setattr(files, "PART_CELLS", 4000)
    with outvote.on_cluster(client):
        assert told(outvote.scan(TABLE.lazy(), label="known")) == told(local)


def test_a_damaged_piece_is_named(client, tmp_path):
    TABLE.write_parquet(tmp_path / "0.parquet")
    (tmp_path / "1.parquet").write_bytes(b"PAR1 and no more")
    with outvote.on_cluster(client), pytest.raises(ValueError, match=r"1\.parquet: "):
        outvote.scan(tmp_path)


@settings(max_examples=10)
@given(st.integers(20, 700), st.integers(0, 5))
def test_a_sample_does_not_depend_on_the_parts(size, seed):
    table = pl.DataFrame({"row": range(700), "rare": [None] * 690 + [1] * 10})

    def sample(parts):
        reservoir = Reservoir(seed, table.columns, 400, 200)
        for part in parts:
            reservoir.add(part, lambda name, part=part: first_filled(part[name]))
        return reservoir.rows()

    drawn = sample(table.iter_slices(size))
    assert drawn.equals(sample([table]))
    assert (len(drawn), drawn["rare"].count()) == (200, 10)


def test_separate_machines_of_which_one_dies_midway(folder, local):
    """The scheduler, two workers and the client each have a network of their own."""
    scheduler = f"tcp://{address(0)}:8786"
    code = f"""
        import json, os, outvote, distributed
        from outvote.io import tables
        from outvote.scanning.checkpoints import Checkpoints
        tables._MEMORY_CELLS, put = {MEMORY_CELLS}, Checkpoints.put
        client = distributed.Client({scheduler!r}, timeout=120)
        client.wait_for_workers(2)
        workers = client.run(os.getpid)

        def kill_a_worker_with_results(*piece):
            held = client.has_what()
            os.kill(workers[max(held, key=lambda each: len(held[each]))], 9)
            Checkpoints.put = put

        Checkpoints.put = kill_a_worker_with_results
        with outvote.on_cluster(client):
            scan = outvote.scan("in", label="known", output="far.parquet")
        findings = [(e.text, e.severity, e.rows.tolist()) for e in scan.findings]
        print(json.dumps([findings, scan.notes[0], [*workers], len(client.nthreads())]))
    """
    dask, quiet = [sys.executable, "-m", "dask"], {"stderr": subprocess.DEVNULL}
    with machines(4) as start:
        start(0, *dask, "scheduler", "--host", address(0), "--no-dashboard", **quiet)
        for each in (1, 2):
            options = "--nthreads", 1, "--no-nanny", "--no-dashboard", "--local-directory", folder
            start(each, *dask, "worker", scheduler, "--host", address(each), *options, **quiet)
        run = start(3, sys.executable, "-c", dedent(code), cwd=folder, stdout=subprocess.PIPE)
        findings, note, workers, left = json.loads(run.communicate(timeout=600)[0])
    assert sorted(each.split(":")[1] for each in workers) == ["//10.0.0.2", "//10.0.0.3"]
    assert (note, left) == ("the workers read the input themselves", 1)
    assert [*map(tuple, findings)] == told(local)
    assert pl.read_parquet(folder / "far.parquet").equals(pl.read_parquet(folder / "local.parquet"))
