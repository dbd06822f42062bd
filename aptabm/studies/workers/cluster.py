"""Workers on a Dask cluster."""

import asyncio
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from aptabm.errors import AptabmError, InputError
from aptabm.studies.workers.pool import Pool, Submit, Work, pack, perform

_SCHEDULER_PATIENCE, _WORKER_PATIENCE = 5, 30  # seconds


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
            packed = client.submit(bytes, pack(work), key=key)
        yield partial(client.submit, partial(perform, key), packed, pure=False)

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
