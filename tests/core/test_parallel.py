import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from outvote.core.parallel import checkpoint, parallel_map


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def test_results_keep_their_order():
    assert parallel_map(lambda i: i * i, range(50), 4) == [i * i for i in range(50)]


def test_nested_maps_stay_on_their_thread():
    def threads(_):
        return {threading.get_ident(), *parallel_map(lambda _: threading.get_ident(), range(4), 4)}

    assert [len(each) for each in parallel_map(threads, range(3), 3)] == [1, 1, 1]


def test_a_failure_stops_the_other_tasks():
    started, stopped = threading.Event(), threading.Event()

    def task(index):
        if index:
            started.wait()
            raise KeyError("mine")
        try:
            started.set()
            while True:
                checkpoint()
        finally:
            stopped.set()

    with pytest.raises(KeyError, match="mine"):
        parallel_map(task, range(2), 2)
    assert stopped.wait(30)


def test_blas_is_serial_inside_and_restored_after():
    before = blas_threads()
    assert all(min(each) == 1 for each in parallel_map(lambda _: blas_threads(), range(2), 2))
    assert blas_threads() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_fit_shows_progress_and_ends_on_ctrl_c():
    screen, terminal = os.openpty()
    code = "import numpy, outvote; outvote.ROBOD(10**6, budget=None).fit(numpy.eye(500, 30))"
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-c", code], stderr=terminal, env=environment) as fit:
        os.close(terminal)
        try:
            shown = b""
            while b"Training ROBOD" not in shown:
                shown += os.read(screen, 4096)
            time.sleep(0.1)
            fit.send_signal(signal.SIGINT)
            assert fit.wait(30) == -signal.SIGINT  # left alone, it would run for an hour
        finally:
            fit.kill()
            os.close(screen)
