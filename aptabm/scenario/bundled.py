"""The scenarios that ship with aptabm."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def bundled_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    installed = _PACKAGE / "bundled"
    return installed if installed.is_dir() else _PACKAGE.parent / "scenarios"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in bundled_folder().glob("*.yaml"))


def bundled_path(name: str) -> Path | None:
    return bundled_folder() / f"{name}.yaml" if name in bundled_names() else None
