"""Workers on this machine: threads and processes."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from aptabm.errors import AptabmError, InputError
from aptabm.studies.workers.pool import Submit, Work, Workers, pack, perform, received

TO_START_PROCESSES = 3.0  # rough seconds, to judge whether that pays


def worker_count(workers: int | None) -> int:
    """None means every core that this process may use."""
    if workers is None:
        from loky import cpu_count  # unlike os.cpu_count, it heeds a container's share

        return cpu_count()
    if isinstance(workers, bool) or not hasattr(workers, "__index__") or not 1 <= workers <= 1024:
        raise InputError(f"workers must be a whole number from 1 to 1024, not {workers!r}.")
    return int(workers)


@contextmanager
def threads(count: int) -> Iterator[Workers]:
    """For compiled kernels, which release the GIL."""
    executor = ThreadPoolExecutor(count)
    try:
        yield Workers(count, lambda work: nullcontext(lambda task: executor.submit(work, task)))
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def processes(count: int) -> Iterator[Workers]:
    """For work in Python. They stay a while, so that the next study need not start them again."""
    from loky import get_reusable_executor

    executor = get_reusable_executor(
        count, timeout=60, initializer=_follow_parent, initargs=(os.getpid(),)
    )

    @contextmanager
    def share(work: Work) -> Iterator[Submit]:
        with TemporaryDirectory(prefix="aptabm-") as folder:
            path = Path(folder, "work.pickle")
            path.write_bytes(pack(work))
            yield partial(executor.submit, perform, str(path), path)

    try:
        yield Workers(count, share)
    except BaseException as error:
        executor.shutdown(wait=True, kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise AptabmError(
                "A worker process died, perhaps for lack of memory. Try fewer workers."
            ) from error
        raise


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        with suppress(OSError):  # the parent could not tidy up
            for path in map(Path, list(received)):
                path.unlink()
                path.parent.rmdir()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # a strategy's prints must stay out of the parent's answer
    if os.name == "posix":  # only there does an orphan get a new parent
        Thread(target=watch, daemon=True).start()
