"""The files behind a scenario, each read once however often the scenario is varied."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from aptabm.errors import KeyPath
from aptabm.files import readable
from aptabm.scenario.tables.roster import Roster

T = TypeVar("T")


@dataclass(eq=False)
class Sources:
    folder: Path  # what paths are relative to
    time_unit: float
    earlier: dict[Any, Any]  # the results of the scenario that this one is derived from
    results: dict[Any, Any] = field(default_factory=dict)
    inventories: dict[KeyPath, Roster] = field(default_factory=dict)

    def read(self, source: Any, options: object, reader: Callable[[Any], T]) -> T:
        """Apply `reader` to a path or a table, unless that was done and it has not changed."""
        version = None
        if isinstance(source, str):
            source = self.folder / os.path.expanduser(source)  # noqa: PTH111 (never raises)
            source = readable(source)
            with suppress(OSError, ValueError):
                status = source.stat()
                version = status.st_mtime_ns, status.st_size
        key = source, version, repr(options)
        self.results[key] = self.earlier[key] if key in self.earlier else reader(source)
        return self.results[key]
