"""Who does the work of a scan on a cluster: `python benchmarks/cluster.py ROWS [--compare]`.

It counts CPU time, which holds however few cores the two workers share. `--compare` scans again
without them: to see that the results are equal, and to time the steps that one worker does alone.
"""

import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import polars as pl
from common import header, row
from distributed import Client
from flights import write_flights

import outvote
from outvote.checks.duplicates.check import Duplicates
from outvote.checks.series import check as series
from outvote.io import writers

STEPS = {
    "series": [(series.SeriesCheck, "see"), (series.SeriesCheck, "measure")],
    "entities": [(series, "spread_prepared")],  # within that, and spread again
    "duplicates": [(Duplicates, "measure")],
    "joining": [(writers, "_join_parquet")],
}


@contextmanager
def two_workers():
    """A client. The scheduler has a process of its own too, so that its time is counted apart."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
    with ExitStack() as cleanup:
        for words in (["scheduler", "--port", port], worker, worker):
            command = [sys.executable, "-m", "dask", *words, *common]
            process = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            cleanup.callback(process.kill)
        client = cleanup.enter_context(Client(address, timeout=120))
        client.wait_for_workers(2)
        yield client


def on_workers(source, output):
    """The scan, and the CPU seconds of the client and of the workers."""
    with two_workers() as client:
        client.run(exec, "import outvote.scanning.run")
        before = time.process_time(), sum(client.run(time.process_time).values())
        with outvote.on_cluster(client):
            scan = outvote.scan(source, output=output)
        workers = sum(client.run(time.process_time).values()) - before[1]
        return scan, time.process_time() - before[0], workers


def alone(source, output):
    """The scan, and the CPU seconds of all of it and of the `STEPS`."""
    spent = Counter()

    def timed(function, step):
        def run(*arguments, **named):
            start, result = time.process_time(), function(*arguments, **named)
            spent[step] += time.process_time() - start
            return result

        return run

    with ExitStack() as patches:
        for step, places in STEPS.items():
            for owner, name in places:
                patches.enter_context(patch.object(owner, name, timed(getattr(owner, name), step)))
        return timed(outvote.scan, "all")(source, output=output), spent


def project(client, workers, spent):
    """The series run beside the scoring. Duplicates wait for it, and the joining for everything."""
    beside, after, last = spent["series"] - spent["entities"], spent["duplicates"], spent["joining"]

    def gain(count):
        spread = (workers - beside - after - last) / count
        return spent["all"] / (client + max(beside, after) + spread + last)

    header("Alone, s", "Of series", "Of duplicates", "Joining", "Gain of 10 workers", "Of 100")
    row(spent["all"], beside, after, last, gain(10), gain(100))


def main(rows, compare):
    with tempfile.TemporaryDirectory() as name:
        source, there, here = (Path(name, each) for each in ("in", "1.parquet", "2.parquet"))
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # outside this process's memory
            pool.submit(write_flights, source, rows).result()
        scan, client, workers = on_workers(source, there)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        header("Rows", "Client, s", "Workers, s", "Client's share", "Client's peak MB")
        row(f"{rows:,}", client, workers, f"{client / (client + workers):.1%}", peak)
        if compare:
            local, spent = alone(source, here)
            project(client, workers, spent)
            assert [*map(str, scan.findings)] == [*map(str, local.findings)]
            assert pl.read_parquet(there).equals(pl.read_parquet(here))
            print("\nThe findings and the output equal the local ones.")


if __name__ == "__main__":
    main(int(sys.argv[1]), "--compare" in sys.argv)
