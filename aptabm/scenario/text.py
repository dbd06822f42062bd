"""Read a user's file as text."""

from pathlib import Path

from charset_normalizer import from_bytes

from aptabm.scenario.problems import Invalid

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes."""
    try:
        if path.exists() and not path.is_file():
            raise Invalid(f"cannot read {path}: it is not a file.")
        if path.stat().st_size > limit:
            raise Invalid(f"{path} is larger than the limit of {limit // 10**6:,} MB.")
        content = path.read_bytes()
    except Invalid:
        raise
    except (OSError, ValueError) as error:
        raise Invalid(f"cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    match = from_bytes(content, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise Invalid(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return text
