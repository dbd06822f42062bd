"""The files behind a scenario, each read once however often the scenario is varied."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from aptabm.files import readable

T = TypeVar("T")


@dataclass(eq=False)
class Sources:
    folder: Path  # what paths are relative to
    earlier: dict[Any, Any] = field(default_factory=dict)  # the results of the original scenario
    results: dict[Any, Any] = field(default_factory=dict)

    def read(self, source: Any, reader: Callable[..., T], *options: object) -> T:
        """`reader(source, *options)` for a path or a table, unless that is known and up to date."""
        version = None
        if isinstance(source, str):
            source = readable(self.folder / os.path.expanduser(source))  # noqa: PTH111 (never raises)
            with suppress(OSError, ValueError):  # the reader says what is wrong
                status = source.stat()
                version = status.st_mtime_ns, status.st_size
        if (key := (source, version, reader, repr(options))) not in self.results:
            self.results[key] = (
                self.earlier[key] if key in self.earlier else reader(source, *options)
            )
        return self.results[key]
