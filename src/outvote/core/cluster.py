"""Running tasks on a Dask cluster when there is one, and here when there is not."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from uuid import uuid4

from outvote.core.extras import require_extra
from outvote.core.parallel import parallel_map, serial_blas

Shared = TypeVar("Shared")
Key = TypeVar("Key")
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

            # Without shared storage, a task carries its rows on purpose.
            quiet = {"distributed.admin.large-graph-warning-threshold": "2GB"}
            cleanup.enter_context(config.set(quiet))
        cleanup.callback(_client.reset, _client.set(scheduler))
        yield


def has_cluster() -> bool:
    return _client.get() is not None


def holds_everywhere(test: Callable[[], bool]) -> bool:
    """Whether there are workers, and the test is true on each."""
    answers = _client.get().run(test) if has_cluster() else {}
    return bool(answers) and all(answers.values())


def submit(function: Callable[..., Any], *arguments: Any, is_urgent: bool = False) -> Any:
    """Dask's future of the call. Futures among the arguments go from worker to worker."""
    from distributed import Future

    boxed = (each if isinstance(each, Future) else _Opaque(each) for each in arguments)
    key = f"{function.__name__.strip('_')}-{uuid4().hex}"  # its start is shown on the dashboard
    return _client.get().submit(_call, function, *boxed, key=key, priority=int(is_urgent))


def send(value: Any) -> Any:
    """As a task's result, unlike scattered data, it outlives the worker that holds it."""
    return submit(_keep, value, is_urgent=True)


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
    sent = send(shared)
    running: deque[tuple[Item, Any]] = deque()
    results, ahead = [], 2 * max(1, sum(client.nthreads().values()))
    try:
        for item in items:
            running.append((item, submit(function, sent, item, is_urgent=True)))
            while len(running) > ahead:
                results.append(finish(running[0][0], running.popleft()[1].result()))
        while running:
            results.append(finish(running[0][0], running.popleft()[1].result()))
    finally:
        client.cancel([sent, *(future for _, future in running)])
    return results


def spread_prepared(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    prepare: Callable[[Key], Item],
    keys: Iterable[Key],
) -> list[Result]:
    """As `spread` on all cores, for items that `prepare` cuts from what is too large to send."""
    if has_cluster():
        return spread(function, shared, map(prepare, keys), None)
    return parallel_map(lambda key: function(shared, prepare(key)), keys, None)


@contextmanager
def from_a_task() -> Iterator[None]:
    """Within this block a task spreads work of its own, and its worker takes on other tasks."""
    from distributed import worker_client

    with worker_client() as client, on_cluster(client):
        yield


class _Opaque:
    """Dask searches lists, tuples and dicts for tasks, and rebuilds them. It leaves this alone."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _keep(value: Any) -> Any:
    return value


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    with serial_blas():  # as in a local scan, since more threads would round otherwise
        return function(*(each.value if isinstance(each, _Opaque) else each for each in arguments))
