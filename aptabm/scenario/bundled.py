"""The scenarios that ship with aptabm."""

from pathlib import Path

from aptabm.errors import InputError, near_match

_PACKAGE = Path(__file__).parent.parent


def bundled_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    installed = _PACKAGE / "bundled"
    return installed if installed.is_dir() else _PACKAGE.parent / "scenarios"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in bundled_folder().glob("*.yaml"))


def bundled_path(name: str) -> Path | None:
    return bundled_folder() / f"{name}.yaml" if name in bundled_names() else None


def bundled_files(name: str) -> list[Path]:
    """A bundled scenario's file, then the tables that go with it."""
    if (path := bundled_path(name)) is None:
        names = bundled_names()
        advice = near_match(name, names) or f" Choose from {', '.join(names)}."
        raise InputError(f"{name}: no such bundled scenario.{advice}")
    return [path, *path.parent.glob(f"{name}.csv"), *sorted(path.parent.glob(f"{name}-*.csv"))]
