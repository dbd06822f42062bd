"""Keeps a sweep's finished points on disk, so that the same command can resume after a kill."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from aptabm.errors import InputError


class Journal:
    """A line of JSON per point, in a hidden file beside the results folder."""

    def __init__(self, folder: Path, digest: str) -> None:
        home = folder.absolute().parent
        if folder.exists() and not os.access(home, os.W_OK):  # such as a mounted volume
            home = folder
        self.path = home / f".aptabm-sweep-{digest[:16]}.jsonl"

    def read(self) -> Iterator[tuple[str, Any]]:
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):  # a kill can cut a line short
                    point, record = json.loads(line)
                    yield point, record

    def add(self, records: Mapping[str, Any]) -> None:
        # Each line starts with its break, so that it never continues one that was cut short.
        text = "".join("\n" + json.dumps(entry) for entry in records.items())
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(text.encode())
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from error

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
