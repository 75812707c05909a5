"""Inputs that are read in parts, here made small by lowering the sizes."""

import os
import signal
import threading
import time

import polars as pl
import pytest
from distributed import Client, LocalCluster
from helpers import normal, run_python
from numpy.testing import assert_array_equal

import outvote
from outvote.cli.demo import orders
from outvote.io import streams, tables

TABLE = orders(6000, "2026-03", 0)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 20_000)
    monkeypatch.setattr(streams, "_BLOCK", 2**15)
    TABLE.write_csv(tmp_path / "big.csv")


@pytest.fixture(scope="module")
def model():
    return outvote.Detector().fit(TABLE)


def test_a_scan_ranks_and_explains_across_parts(cli):
    out = cli(
        "scan",
        "big.csv",
        "-o",
        "out.parquet",
        "--save",
        "m",
        "--contamination",
        "0.01",
        "--report",
        "r.html",
    ).out
    assert "uniform sample of the 6,000 rows" in out
    written = pl.read_parquet("out.parquet")
    assert written["order"].equals(TABLE["order"])
    assert_array_equal(written["outlier_score"], outvote.load("m").outlier_score(TABLE))
    assert written["outlier_rank"].equals(
        written["outlier_score"].rank("min", descending=True).cast(int)
    )
    assert written["is_outlier"].sum() == written["reason"].count() == 60
    assert "2 of 6,000 rows" in written.filter(payment="voucher")["reason"][0]


def test_a_killed_run_keeps_the_old_output_and_resumes(cli, model, tmp_path):
    model.save("m")
    (tmp_path / "out.csv").write_text("earlier")
    code = """
        import os, outvote
        from outvote.io import streams, tables
        from outvote.scanning import checkpoints
        tables._MEMORY_CELLS, streams._BLOCK = 20_000, 2**15
        put, done = checkpoints.Checkpoints.put, []
        def dying(*piece):
            done.append(put(*piece))
            if len(done) == 4:
                os.kill(os.getpid(), 9)
        checkpoints.Checkpoints.put = dying
        outvote.score_files(outvote.load("m"), "big.csv", "out.csv")
    """
    assert run_python(code).returncode == -signal.SIGKILL
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert "resumed: 4 parts" in cli("score", "m", "big.csv", "-o", "out.csv").out
    assert_array_equal(pl.read_csv("out.csv")["outlier_score"], model.outlier_scores_)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["big.csv", "m", "out.csv"]


@pytest.mark.parametrize("changed", ["model", "input"])
def test_a_resumed_run_notices_a_change(cli, model, monkeypatch, changed):
    model.save("m")
    with monkeypatch.context() as patch:
        patch.setattr(outvote.Scan, "write", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            cli("score", "m", "big.csv", "-o", "out.csv")
    table = (
        TABLE.with_columns(pl.col("customer_age").replace(199, 150))
        if changed == "input"
        else TABLE
    )
    table.write_csv("big.csv")
    if changed == "model":
        outvote.Detector(random_state=1).fit(TABLE).save("m")
    assert "changed since an interrupted run" in cli("score", "m", "big.csv", "-o", "out.csv").out
    assert_array_equal(
        pl.read_csv("out.csv")["outlier_score"], outvote.load("m").outlier_score(table)
    )


@pytest.fixture
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as opened,
    ):
        yield opened


def test_a_cluster_gives_the_local_results(client, cli, model):
    X, grid = normal(300, 5), {"n_neighbors": [3, 5, 8]}
    local = outvote.FeatureBagging(n_members=6).fit(X), outvote.study(outvote.LOF(), X, grid=grid)
    model.save("m")
    with outvote.on_cluster(client):
        assert_array_equal(
            outvote.FeatureBagging(n_members=6).fit(X).outlier_scores_, local[0].outlier_scores_
        )
        assert_array_equal(outvote.study(outvote.LOF(), X, grid=grid).scores, local[1].scores)
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 9
    assert (
        cli("score", "m", "big.csv", "-o", "out.csv", "--scheduler", client.scheduler.address).error
        is None
    )
    assert_array_equal(pl.read_csv("out.csv")["outlier_score"], model.outlier_scores_)


def test_a_worker_that_dies_midway_costs_no_row(client, model, tmp_path):
    workers, killed = client.run(os.getpid), []

    def kill_a_busy_worker():
        while not killed:
            counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
            if sum(counts.values()) >= 3:
                killed.append(sum(counts.values()))
                os.kill(workers[max(counts, key=counts.get)], signal.SIGKILL)
            time.sleep(0.01)

    pl.concat([TABLE] * 5).write_csv(tmp_path / "big.csv")
    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    with outvote.on_cluster(client):
        outvote.score_files(model, tmp_path / "big.csv", tmp_path / "out.csv")
    assert killed[0] < 40
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["order"].to_list() == TABLE["order"].to_list() * 5
    alone = outvote.score(model, pl.concat([TABLE] * 5)).scores
    assert_array_equal(written["outlier_score"], alone)
