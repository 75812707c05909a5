"""A progress bar for work that turns out to be long, shown only on a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 1.0  # seconds before a bar appears
_screen = threading.Lock()  # held by the outermost piece of work


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that any thread calls with the amount of work it has just finished."""
    if not (sys.stderr and sys.stderr.isatty() and _screen.acquire(blocking=False)):
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(escape(description), total=total)
    appears, lock = time.monotonic() + _PATIENCE, threading.Lock()

    def advance(amount: float) -> None:
        nonlocal appears
        bar.advance(task, amount)
        with lock:
            if time.monotonic() > appears:
                appears = float("inf")
                cleanup.enter_context(bar)

    with ExitStack() as cleanup:
        cleanup.callback(_screen.release)
        try:
            yield advance
        finally:
            with lock:  # a worker that outlives Ctrl-C must not start the bar
                appears = float("inf")
