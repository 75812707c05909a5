"""Running tasks on a Dask cluster when there is one, and here when there is not."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from outvote.core.extras import require_extra
from outvote.core.parallel import parallel_map

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, members, study runs and parts of files go to Dask's workers.

    `scheduler` is a `distributed.Client` or a scheduler's address. None keeps the work here.
    """
    with ExitStack() as cleanup:
        if isinstance(scheduler, str):
            require_extra("dask", "Running on a cluster")
            from distributed import Client

            scheduler = cleanup.enter_context(Client(scheduler, timeout=10, set_as_default=False))
        if scheduler is not None:
            from dask import config

            # A task carries its rows on purpose, so that workers need no shared disk.
            quiet = {"distributed.admin.large-graph-warning-threshold": "2GB"}
            cleanup.enter_context(config.set(quiet))
        cleanup.callback(_client.reset, _client.set(scheduler))
        yield


def spread(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Iterable[Item],
    n_jobs: int | None,
    done: Callable[[Item, Result], None] = lambda item, result: None,
) -> list[Result]:
    """`function(shared, item)` for each item, in order. `done` sees each result in this process.

    With `n_jobs=1`, and on a cluster, items are drawn only a little ahead of their results.
    """

    def finish(item: Item, result: Result) -> Result:
        done(item, result)
        return result

    if (client := _client.get()) is None:
        if n_jobs == 1:
            return [finish(item, function(shared, item)) for item in items]
        return parallel_map(lambda item: finish(item, function(shared, item)), items, n_jobs)
    # As a task, unlike scattered data, it outlives the death of the worker that holds it.
    sent = client.submit(_unwrap, _Opaque(shared), pure=False)
    running: deque[tuple[Item, Any]] = deque()
    results, ahead = [], 2 * max(1, sum(client.nthreads().values()))
    try:
        for item in items:
            running.append((item, client.submit(_call, function, sent, _Opaque(item), pure=False)))
            while len(running) > ahead:
                results.append(finish(running[0][0], running.popleft()[1].result()))
        while running:
            results.append(finish(running[0][0], running.popleft()[1].result()))
    finally:
        client.cancel([sent, *(future for _, future in running)])
    return results


class _Opaque:
    """Dask searches lists, tuples and dicts for tasks, and rebuilds them. It leaves this alone."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(box: _Opaque) -> Any:
    return box.value


def _call(function: Callable[[Any, Any], Any], shared: Any, item: _Opaque) -> Any:
    return function(shared, item.value)
