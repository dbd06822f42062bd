"""A results folder: where it goes, its summary, and writing it whole or not at all."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aptabm.errors import InputError
from aptabm.files import explaining_failure, staging_in, unlinked
from aptabm.version import __version__

FORMAT_VERSION = 2
SUMMARY = "summary.json"

# Results usually include these, and a user's own folder may too.
_USUAL_FILES = (SUMMARY, "scenario.yaml", "devices.csv", "report.html")
_LOCK_SECONDS = 10  # a lock is held for a few renames, so an older one was abandoned


def default_folder(name: str, digest: str) -> Path:
    """results/<name>-<hash>, with the name reduced to what any file system takes."""
    encoding = sys.getfilesystemencoding()
    name = name.lower().encode(encoding, "replace").decode(encoding)
    safe = re.sub(r"[\W_]+", "-", name)[:48].strip("-")
    return Path("results", f"{safe or 'scenario'}-{digest[:10]}")


def check_destination(folder: str | Path, digest: str, force: bool = False) -> None:
    """Refuse a folder that the results with this digest could not, or should not, go to."""
    folder = Path(folder)
    with explaining_failure(f"Cannot write results to {folder}"):
        os.fsencode(folder)  # the locale may lack some of its letters
        nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)))
        if not nearest.is_dir():
            what = "a file" if nearest.exists() else "a broken link"
            raise InputError(f"Cannot write results to {folder}: {nearest} is {what}.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write results to {folder}: {nearest} is read-only.")
        if nearest == folder:
            with _locked(folder):
                _check_contents(folder, digest, force, _USUAL_FILES)


@contextmanager
def writing(folder: str | Path, digest: str, force: bool = False) -> Iterator[Path]:
    """Give a staging folder, whose files appear in `folder` only if the block ends normally.

    The block must call `write_summary`. Earlier results are replaced; other files stay.
    Results have no subfolders, and nothing is read, replaced or removed through a link.
    """
    folder = Path(folder)
    check_destination(folder, digest, force)
    with (
        explaining_failure(f"Cannot write results to {folder}"),
        staging_in(folder if folder.exists() else folder.parent) as staging,
    ):
        yield staging
        names = sorted(path.name for path in staging.iterdir())
        _dump(staging, read_summary(staging) | {"files": names}, indent=2)
        if not folder.exists():
            with suppress(OSError):  # another run may have got there first
                staging.rename(folder)
        if staging.exists():
            with _locked(folder):
                _check_contents(folder, digest, force, names)
                _exchange(folder, staging, names)


def amend(folder: str | Path, files: Mapping[str, bytes]) -> None:
    """Add these files to existing results, or replace them there, all at once."""
    summary = read_summary(folder)
    with writing(folder, summary["digest"]) as staging:
        for name in _own_files(Path(folder)):
            shutil.copy2(Path(folder, name), staging / name)
        for name, content in files.items():
            (staging / name).write_bytes(content)


def write_summary(folder: Path, kind: str, digest: str, content: Mapping[str, Any]) -> None:
    """Write summary.json. `kind` names the study, such as "run"."""
    header = {"format_version": FORMAT_VERSION, "aptabm_version": __version__}
    # Indenting is slow, so it waits until `writing` adds the list of files.
    _dump(folder, {**header, "kind": kind, "digest": digest, **content})


def read_summary(folder: str | Path) -> dict[str, Any]:
    summary = _parse_summary(Path(folder))
    if summary["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in results format {summary['format_version']}, and aptabm "
            f"{__version__} reads up to format {FORMAT_VERSION}. Upgrade aptabm to open it."
        )
    return summary


def _parse_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY
    try:
        summary = json.loads(unlinked(path).read_bytes())
    except OSError as error:
        raise InputError(f"{folder} is not a results folder: {path}: {error.strerror}.") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    if not isinstance(summary, dict) or not isinstance(summary.get("format_version"), int):
        raise InputError(f"{path} was not written by aptabm: it has no format_version.")
    if not isinstance(summary.get("files", []), list):
        raise InputError(f"{path} is damaged: `files` is not a list.")
    return summary


def _dump(folder: Path, summary: Mapping[str, Any], indent: int | None = None) -> None:
    text = json.dumps(summary, indent=indent, ensure_ascii=False, allow_nan=False)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def _earlier_summary(folder: Path) -> dict[str, Any]:
    try:
        return _parse_summary(folder)
    except InputError:
        return {}


def _own_files(folder: Path) -> list[str]:
    """The folder's ordinary files that its summary lists. No name there is used as a path."""
    listed = _earlier_summary(folder).get("files", ())
    files = (path for path in folder.iterdir() if path.is_file() and not path.is_symlink())
    return [path.name for path in files if path.name in listed]


def _check_contents(folder: Path, digest: str, force: bool, names: Iterable[str]) -> None:
    earlier, own = _earlier_summary(folder), _own_files(folder)
    for name in names:
        if name not in own and unlinked(folder / name).exists():
            raise InputError(
                f"Results would overwrite {folder / name}, which is not part of earlier results. "
                "Move it, or choose another folder."
            )
    if force or earlier.get("digest") == digest:
        return
    if earlier:
        raise InputError(
            f"{folder} holds different results. Choose another folder, or use --force "
            "(force=True in Python) to replace them."
        )
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(
            f"{folder} holds other files. Choose another folder, or use --force "
            "(force=True in Python) to write the results beside them."
        )


def _exchange(folder: Path, staging: Path, names: list[str]) -> None:
    """Swap the earlier results for the staged ones, and undo that if it is cut short.

    The folder itself stays, since it may be a mount point, a link or somebody's working folder.
    Its summary leaves first and arrives last, so a mixture is never taken for results.
    """
    retired, earlier = staging.with_name("old"), _own_files(folder)
    retired.mkdir()
    moves = [(folder / name, retired / name) for name in sorted(earlier, key=SUMMARY.__ne__)]
    moves += [(staging / name, folder / name) for name in sorted(names, key=SUMMARY.__eq__)]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = folder / ".aptabm-lock"
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        time.sleep(0.01)
    try:
        yield
    finally:
        shutil.rmtree(lock, ignore_errors=True)
