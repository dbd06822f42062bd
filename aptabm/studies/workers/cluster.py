"""Workers on a Dask cluster."""

import asyncio
import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from aptabm.errors import AptabmError, InputError
from aptabm.fingerprint import sources_digest
from aptabm.studies.workers.pool import Submit, Work, Workers, pack
from aptabm.version import __version__

_SCHEDULER_PATIENCE, _WORKER_PATIENCE = 5, 30  # seconds


@contextmanager
def dask_cluster(cluster: Any) -> Iterator[Workers]:
    """`cluster` is a scheduler's address, or a `distributed.Client`, which is left open."""
    client = _connect(cluster)
    from distributed import KilledWorker

    find_mismatch, perform = _remote_functions(f"aptabm {__version__} (sources {sources_digest()})")

    @contextmanager
    def share(work: Work) -> Iterator[Submit]:
        key = f"aptabm-{uuid4().hex}"
        # Unlike scattered data, a task's answer is made again if the worker that held it dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            packed = client.submit(bytes, pack(work), key=key)
        yield lambda task: client.submit(
            partial(perform, key), packed, pickle.dumps(task), pure=False
        )

    def answer(future: Any) -> Any:
        while True:
            try:
                future.exception(timeout=1)
                break
            except TimeoutError:
                _await_workers(client)
        worker, mismatch, reply = future.result()
        _refuse(f"worker {worker}", mismatch)
        return reply

    def is_worth_logging(record: logging.LogRecord) -> bool:
        """Dask logs its attempts to reconnect with tracebacks. The error below says it all."""
        return client.status == "running"

    logging.getLogger("distributed.client").addFilter(is_worth_logging)
    try:
        _await_workers(client)
        _refuse(f"scheduler {client.scheduler.address}", client.run_on_scheduler(find_mismatch))
        for worker, mismatch in client.run(find_mismatch, on_error="ignore").items():
            _refuse(f"worker {worker}", mismatch)
        yield Workers(sum(client.nthreads().values()), share, answer)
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
        logging.getLogger("distributed.client").removeFilter(is_worth_logging)


def _remote_functions(ours: str) -> tuple[Callable[[], str], Callable[..., Any]]:
    """They are nested so that they travel whole, and run where aptabm is missing or another."""

    def mismatch() -> str:
        try:
            from aptabm.version import __version__
        except ImportError:
            return f"has no aptabm, and this is {ours}"
        try:
            from aptabm.fingerprint import sources_digest

            theirs = f"aptabm {__version__} (sources {sources_digest()})"
        except ImportError:
            theirs = f"aptabm {__version__} (other sources)"
        return "" if theirs == ours else f"has {theirs}, but this is {ours}"

    def perform(key: str, packed: bytes, task: bytes) -> tuple[str, str, Any]:
        from distributed import get_worker

        if found := mismatch():  # a worker can join at any time
            return get_worker().address, found, None
        from aptabm.studies.workers import pool

        return "", "", pool.perform(key, packed, pickle.loads(task))

    return mismatch, perform


def _refuse(who: str, mismatch: str) -> None:
    if mismatch:
        raise InputError(f"The Dask {who} {mismatch}. Install the same there, and restart it.")


def _connect(cluster: Any) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A cluster needs Dask. In aptabm's source folder, run: pip install '.[dask]'"
        ) from None
    if isinstance(cluster, Client):
        return cluster
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"cluster must be an address or a Dask Client, not {cluster!r}.")
    try:
        # A Client waits for ever on a port that accepts it and stays silent, so ask first.
        with ThreadPoolExecutor(1) as thread:  # a notebook's own event loop is already running
            thread.submit(asyncio.run, _check_scheduler(address)).result()
        return Client(address, timeout=_SCHEDULER_PATIENCE, set_as_default=False)
    except (OSError, ValueError, MemoryError) as error:  # other servers' replies read as huge
        cause = str(error) or f"no reply within {_SCHEDULER_PATIENCE} s."
        raise InputError(f"No Dask scheduler answers at {address}: {cause}") from None


async def _check_scheduler(address: str) -> None:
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
