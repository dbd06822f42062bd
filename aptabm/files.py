"""Care for the user's files: no link in a folder is followed, and a stop leaves no litter."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

from aptabm.errors import InputError

_confinement: ContextVar[Path | None] = ContextVar("confinement", default=None)


def unlinked(path: Path) -> Path:
    """The path, which must name an ordinary file or nothing."""
    if path.is_symlink():
        raise InputError(f"{path} is a link, which aptabm does not follow. Replace or move it.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Replace or move it.")
    return path


@contextmanager
def confined_to(folder: Path) -> Iterator[None]:
    """Within the block, `readable` passes only the ordinary files of this folder."""
    token = _confinement.set(folder)
    try:
        yield
    finally:
        _confinement.reset(token)


def readable(path: Path) -> Path:
    """The path of a file that a scenario names, if it may be read."""
    if (folder := _confinement.get()) is None:
        return path
    if os.path.realpath(path.parent) != os.path.realpath(folder):
        raise InputError(f"The results in {folder} name a file outside that folder: {path}.")
    return unlinked(path)


@contextmanager
def staging_in(parent: Path) -> Iterator[Path]:
    """A new folder, hidden in `parent`, which is gone after the block."""
    parent.mkdir(parents=True, exist_ok=True)
    with (
        unwinding_on_termination(),
        TemporaryDirectory(prefix=".aptabm-", dir=parent, ignore_cleanup_errors=True) as hidden,
    ):
        staging = Path(hidden, "new")  # unlike the hidden folder, it gets the usual permissions
        staging.mkdir()
        yield staging


@contextmanager
def replacing(main: Path) -> Iterator[Path]:
    """A staging folder for `main` and the files that go with it, which then replace old ones."""
    with explaining_failure(f"Cannot write {main}"), staging_in(main.parent) as staging:
        yield staging
        moves = {file: unlinked(main.with_name(file.name)) for file in staging.iterdir()}
        for target in moves.values():
            if target.exists() and not main.exists():
                raise InputError(f"Saving would overwrite {target}. Choose another folder.")
        for file, target in moves.items():
            file.replace(target)


@contextmanager
def explaining_failure(attempt: str) -> Iterator[None]:
    """Turn the file system's errors into ones that say what was attempted."""
    try:
        yield
    except (OSError, UnicodeEncodeError) as error:
        raise InputError(f"{attempt}: {getattr(error, 'strerror', None) or error}.") from error


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Have SIGTERM and SIGHUP unwind the block as Ctrl-C does, and only then end the process."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP")
        and is_main
        and signal.getsignal(number) is signal.SIG_DFL  # a program's own handler stays
    ]
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
