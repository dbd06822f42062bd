"""What all workers share: a pool of them, and how work reaches another process."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from aptabm.errors import InputError

Task = TypeVar("Task")
Reply = TypeVar("Reply")
Work = Callable[[Any], Any]
Submit = Callable[[Any], Any]  # takes a task, and returns a future

PER_REMOTE_TASK = 0.25  # seconds of work that are worth sending to another process

received: dict[str, Work] = {}  # in a worker: the latest work that it was sent


class Workers(NamedTuple):
    """`share` hands the work to the workers once. It is None where the caller does the work."""

    size: int = 1
    share: Callable[[Work], AbstractContextManager[Submit]] | None = None
    answer: Callable[[Any], Any] = lambda future: future.result()

    def map(self, work: Callable[[Task], Reply], tasks: Iterable[Task]) -> Iterator[Reply]:
        """Replies in the order of the tasks, only a few of which are ever in memory."""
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


def pack(work: Work) -> bytes:
    import cloudpickle

    # A worker that imported the user's modules for itself could find other code or values there.
    with suppress(TypeError, ValueError, pickle.PicklingError), ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name not in registered and _is_users(name, module):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(work)
    try:  # one of them holds something like a lock, so the worker has to import it
        return cloudpickle.dumps(work)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"A strategy cannot be sent to other processes: {error}. Use one worker."
        ) from error


def _is_users(name: str, module: object) -> bool:
    """Whether this is Python source that came with neither Python nor an installed package."""
    if type(module) is not ModuleType or vars(module).get("__name__") != name:
        return False
    package, file = name.partition(".")[0], str(vars(module).get("__file__"))
    is_library = package == "aptabm" or package in sys.stdlib_module_names or "-packages" in file
    return file.endswith(".py") and not is_library


def perform(key: str, packed: bytes | Path, task: Any) -> Any:
    """Runs in a worker, which unpacks the work only for its first task."""
    if (work := received.get(key)) is None:
        received.clear()
        work = pickle.loads(packed.read_bytes() if isinstance(packed, Path) else packed)
        received[key] = work
    return work(task)
