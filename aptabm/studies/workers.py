"""Where tasks run: here, on threads, in other processes or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from aptabm.errors import InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")


class Pool(NamedTuple):
    """`submit` is None where tasks simply run in the caller's thread."""

    size: int = 1
    submit: Callable[..., Any] | None = None

    def map(self, work: Callable[[Task], Answer], tasks: Iterable[Task]) -> Iterator[Answer]:
        """Answers in the order of the tasks, only a few of which are ever in memory."""
        if self.submit is None:
            yield from map(work, tasks)
            return
        pending: deque[Future[Answer]] = deque()
        try:
            for task in tasks:
                pending.append(self.submit(work, task))
                if len(pending) > 2 * self.size:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def worker_count(workers: int | None) -> int:
    """None means every core that this process may use."""
    if workers is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if isinstance(workers, bool) or not isinstance(workers, int) or not 1 <= workers <= 1024:
        raise InputError(f"workers must be a whole number from 1 to 1024, not {workers!r}.")
    return workers


@contextmanager
def threads(count: int) -> Iterator[Pool]:
    """For compiled kernels, which release the GIL."""
    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(count, executor.submit)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def processes(count: int) -> Iterator[Pool]:
    """For work in Python. They stay a while, so that the next study need not start them again."""
    from loky import get_reusable_executor

    executor = get_reusable_executor(count, timeout=60, initializer=_leave_ctrl_c_to_the_parent)
    try:
        yield Pool(count, executor.submit)
    except BaseException:
        executor.shutdown(wait=True, kill_workers=True)
        raise


@contextmanager
def dask_cluster(cluster: Any) -> Iterator[Pool]:
    """`cluster` is a scheduler's address, or a `distributed.Client`, which is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask: install aptabm with its `dask` extra.") from None
    try:
        client = (
            cluster if isinstance(cluster, Client) else Client(cluster, 5, set_as_default=False)
        )
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None
    try:
        try:
            client.wait_for_workers(1, timeout=15)
        except TimeoutError:
            raise InputError(
                "The Dask scheduler has no workers: start one with `dask worker`."
            ) from None
        yield Pool(sum(client.nthreads().values()), lambda *call: client.submit(*call, pure=False))
    finally:
        if client is not cluster:
            client.close()


def _leave_ctrl_c_to_the_parent() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)
