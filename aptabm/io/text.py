"""Read a user's file as text."""

from pathlib import Path

from charset_normalizer import from_bytes

from aptabm.errors import Invalid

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
    # Names can look like noise, so no decoding is ruled out for its looks, and Unicode comes first.
    matches = from_bytes(
        content, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in (text := str(match)):
        raise Invalid(f"{path} holds NUL or other bytes that are not text. Save it as UTF-8.")
    return text
