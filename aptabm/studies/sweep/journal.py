"""Keeps a sweep's finished points on disk, so that the same command can resume after a kill."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zlib import crc32

from aptabm.files import explaining_failure, unlinked
from aptabm.fingerprint import sources_digest


class Journal:
    """A checksum and JSON on a line per point, in a hidden file beside the results folder."""

    def __init__(self, folder: Path, digest: str) -> None:
        home = folder.absolute().parent
        if folder.exists() and not os.access(home, os.W_OK):  # such as a mounted volume
            home = folder
        self.path = unlinked(home / f".aptabm-sweep-{digest[:16]}-{sources_digest()}.log")

    def read(self) -> Iterator[tuple[str, Any]]:
        with explaining_failure(f"Cannot read {self.path}"), self.path.open("rb") as lines:
            for line in lines:
                checksum, _, entry = line.strip().partition(b" ")
                if checksum == b"%d" % crc32(entry) and entry:  # a kill can cut a line short
                    yield tuple(json.loads(entry))

    def add(self, records: Mapping[str, Any]) -> None:
        entries = (json.dumps(entry).encode() for entry in records.items())
        # Each line starts with its break, so that it never continues one that was cut short.
        lines = b"".join(b"\n%d %b" % (crc32(entry), entry) for entry in entries)
        with explaining_failure(f"Cannot write to {self.path}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with unlinked(self.path).open("ab") as file:
                file.write(lines)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
