"""Where tasks run: here, on threads, in other processes or on a Dask cluster."""

import asyncio
import os
import pickle
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from aptabm.errors import AptabmError, InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")
Work = Callable[[Any], Any]
Submit = Callable[[Any], Any]  # takes a task, and returns a future

TO_START_PROCESSES = 3.0  # rough seconds, to judge whether that pays
PER_REMOTE_TASK = 0.25  # seconds of work that are worth sending to another process
_SCHEDULER_PATIENCE, _WORKER_PATIENCE = 5, 30  # seconds

_received: dict[str, Work] = {}  # in a worker: the latest work that it was sent


class Pool(NamedTuple):
    """`share` hands the work to the workers once. It is None where the caller does the work."""

    size: int = 1
    share: Callable[[Work], AbstractContextManager[Submit]] | None = None
    answer: Callable[[Any], Any] = lambda future: future.result()

    def map(self, work: Callable[[Task], Answer], tasks: Iterable[Task]) -> Iterator[Answer]:
        """Answers in the order of the tasks, only a few of which are ever in memory."""
        if self.share is None:
            yield from map(work, tasks)
            return
        pending: deque[Any] = deque()
        with self.share(work) as submit:
            for task in tasks:
                pending.append(submit(task))
                if len(pending) > 2 * self.size:
                    yield self.answer(pending.popleft())
            while pending:
                yield self.answer(pending.popleft())


def worker_count(workers: int | None) -> int:
    """None means every core that this process may use."""
    if workers is None:
        from loky import cpu_count  # unlike os.cpu_count, it heeds a container's share

        return cpu_count()
    if isinstance(workers, bool) or not hasattr(workers, "__index__") or not 1 <= workers <= 1024:
        raise InputError(f"workers must be a whole number from 1 to 1024, not {workers!r}.")
    return int(workers)


@contextmanager
def threads(count: int) -> Iterator[Pool]:
    """For compiled kernels, which release the GIL."""
    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(count, lambda work: nullcontext(lambda task: executor.submit(work, task)))
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def processes(count: int) -> Iterator[Pool]:
    """For work in Python. They stay a while, so that the next study need not start them again."""
    from loky import get_reusable_executor

    executor = get_reusable_executor(
        count, timeout=60, initializer=_follow_parent, initargs=(os.getpid(),)
    )

    @contextmanager
    def share(work: Work) -> Iterator[Submit]:
        with TemporaryDirectory(prefix="aptabm-") as folder:
            path = Path(folder, "work.pickle")
            path.write_bytes(_pack(work))
            yield partial(executor.submit, _perform, str(path), path)

    try:
        yield Pool(count, share)
    except BaseException as error:
        executor.shutdown(wait=True, kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise AptabmError(
                "A worker process died, perhaps for lack of memory. Try fewer workers."
            ) from error
        raise


@contextmanager
def dask_cluster(cluster: Any) -> Iterator[Pool]:
    """`cluster` is a scheduler's address, or a `distributed.Client`, which is left open."""
    client = _connect(cluster)
    from distributed import KilledWorker

    @contextmanager
    def share(work: Work) -> Iterator[Submit]:
        key = f"aptabm-{uuid4().hex}"
        # Unlike scattered data, a task's answer is made again if the worker that held it dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            packed = client.submit(bytes, _pack(work), key=key)
        yield partial(client.submit, partial(_perform, key), packed, pure=False)

    def answer(future: Any) -> Any:
        while True:
            try:
                future.exception(timeout=1)
                break
            except TimeoutError:
                _await_workers(client)
        return future.result()

    try:
        _await_workers(client)
        yield Pool(sum(client.nthreads().values()), share, answer)
    except KilledWorker as error:
        raise AptabmError(
            "One task killed several Dask workers in turn. See their logs."
        ) from error
    except Exception as error:
        if isinstance(error, AptabmError) or not _is_lost(client, error):
            raise
        raise AptabmError("The connection to the Dask scheduler was lost.") from error
    finally:
        if client is not cluster:
            client.close()


def _connect(cluster: Any) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask: install aptabm with its `dask` extra.") from None
    if isinstance(cluster, Client):
        return cluster
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"cluster must be an address or a Dask Client, not {cluster!r}.")
    try:
        # A Client waits for ever on a port that accepts it and stays silent, so knock first.
        with ThreadPoolExecutor(1) as thread:  # a notebook's own event loop is already running
            thread.submit(asyncio.run, _knock(address)).result()
        return Client(address, timeout=_SCHEDULER_PATIENCE, set_as_default=False)
    except (OSError, ValueError, MemoryError) as error:  # other servers' replies read as huge
        cause = str(error) or f"no reply within {_SCHEDULER_PATIENCE} s."
        raise InputError(f"No Dask scheduler answers at {address}: {cause}") from None


async def _knock(address: str) -> None:
    from distributed import Security, rpc

    options = Security().get_connection_args("client")
    async with (
        asyncio.timeout(_SCHEDULER_PATIENCE),
        rpc(address, connection_args=options) as server,
    ):
        if (kind := (await server.identity())["type"]) != "Scheduler":
            raise ValueError(f"that is the address of a {kind}.")


def _await_workers(client: Any) -> None:
    deadline = time.monotonic() + _WORKER_PATIENCE
    while not client.sync(client.scheduler.ncores, callback_timeout=_WORKER_PATIENCE):
        if time.monotonic() > deadline:
            raise InputError("The Dask scheduler has no workers. Start one with `dask worker`.")
        time.sleep(0.1)


def _is_lost(client: Any, error: Exception) -> bool:
    from distributed.client import FutureCancelledError
    from distributed.comm import CommClosedError

    return client.status != "running" or isinstance(error, FutureCancelledError | CommClosedError)


def _pack(work: Work) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(work)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"A strategy cannot be sent to other processes: {error}. Use one worker."
        ) from error


def _perform(key: str, packed: bytes | Path, task: Any) -> Any:
    """Runs in a worker, which unpacks the work only for its first task."""
    if (work := _received.get(key)) is None:
        _received.clear()
        work = pickle.loads(packed.read_bytes() if isinstance(packed, Path) else packed)
        _received[key] = work
    return work(task)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        with suppress(OSError):  # the parent could not tidy up
            for path in map(Path, list(_received)):
                path.unlink()
                path.parent.rmdir()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # only there does an orphan get a new parent
        Thread(target=watch, daemon=True).start()
