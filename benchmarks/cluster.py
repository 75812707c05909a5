"""Who does the work of a scan on a cluster: `python benchmarks/cluster.py ROWS [--compare]`.

It counts CPU time, which holds however few cores the two workers share. `--compare` also scans
without the cluster, and checks that the findings and the output are equal.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from common import header, row
from distributed import Client, WorkerPlugin
from flights import write_flights

import outvote


class Stopwatch(WorkerPlugin):
    """The CPU seconds of each task, on a worker with one thread."""

    name = "stopwatch"

    def setup(self, worker):
        self.started, worker.spent = {}, {}
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            self.started[key] = time.process_time()
        elif start == "executing":
            has_summaries = len(self.worker.state.tasks[key].dependencies) > 1
            self.worker.spent[key] = time.process_time() - self.started[key], has_summaries


def on_workers(source, output):
    """The scan; the CPU seconds of the client and of the workers; and those of each task."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    options["worker_dashboard_address"] = "127.0.0.1:0"
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        client.run(outvote.scan, pl.read_parquet(source / "0.parquet", n_rows=500))  # imports
        client.register_plugin(Stopwatch())
        before = time.process_time(), sum(client.run(time.process_time).values())
        with outvote.on_cluster(client):
            scan = outvote.scan(source, output=output)
        after = time.process_time(), sum(client.run(time.process_time).values())
        tasks = client.run(lambda dask_worker: dask_worker.spent).values()
    return scan, after[0] - before[0], after[1] - before[1], [i for e in tasks for i in e.items()]


def report(rows, client, workers, tasks):
    """A check that reads for itself runs beside the scoring. One with summaries has to wait."""
    checks = [each for key, each in tasks if key.startswith("measure")]
    beside, after = (max(own for own, waits in checks if waits == each) for each in (False, True))
    joining = sum(own for key, (own, _) in tasks if key.startswith("join"))
    shared = workers - joining - sum(own for own, _ in checks)
    total, peak = client + workers, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

    def gain(count):
        spread = max((workers - joining) / count, beside, shared / count + after)
        return total / (client + spread + joining)

    seconds = {"Client and scheduler": client, "Spread over workers": shared}
    seconds |= {"Series": beside, "Duplicates": after, "Joining": joining, "All": total}
    header("Rows", *(f"{each}, s" for each in seconds), "Client's MB", "10 workers", "100")
    row(f"{rows:,}", *seconds.values(), peak, gain(10), gain(100))


def main(rows, compare):
    with tempfile.TemporaryDirectory() as name:
        source, there, here = (Path(name, each) for each in ("in", "1.parquet", "2.parquet"))
        scan, *spent = on_workers(write_flights(source, rows), there)
        report(rows, *spent)
        if compare:
            local = outvote.scan(source, output=here)
            assert [*map(str, scan.findings)] == [*map(str, local.findings)]
            assert pl.read_parquet(there).equals(pl.read_parquet(here))
            print("The findings and the output equal the local ones.")


if __name__ == "__main__":
    main(int(sys.argv[1]), "--compare" in sys.argv)
