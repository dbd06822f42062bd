"""Read a user's file as bytes or as text."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from aptabm.errors import Invalid, shown

MAX_FILE_BYTES = 2_000_000_000

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# With more to choose from, the few accents of a Western inventory are often taken for others.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
_DECLARED = re.compile(rb"""(?i)<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w-]+)""")


def format_suffix(path: Path) -> str:
    """The suffix in lower case, such as `.csv` for `Nodes.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a file, unpacked if its suffix says so, of at most `limit` bytes."""
    try:
        if path.exists() and not path.is_file():
            raise OSError("it is not a file")
        if (size := path.stat().st_size) <= limit:
            unpack = _UNPACKERS.get(path.suffix.lower())
            with (unpack or open)(path, "rb") as file:
                size = len(content := file.read(limit + 1 if unpack else -1))
    except (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise Invalid(f"cannot read {path}: {getattr(error, 'strerror', '') or error}.") from None
    if size > limit:
        raise Invalid(f"{path} is larger than the limit of {limit // 10**6:,} MB.")
    return content


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> tuple[str, list[str]]:
    """The text of a file of at most `limit` bytes, and a note if its encoding is a guess."""
    content = read_bytes(path, limit)
    declared = _DECLARED.match(content)
    # Names can look like noise, so no decoding is ruled out for its looks.
    matches = from_bytes(
        content,
        chunk_size=20_000,
        threshold=100,
        cp_isolation=[declared[1].decode()] if declared else _ENCODINGS,
        preemptive_behaviour=False,
    )
    # The library's `best` goes by language, and takes a lone `café` for Cyrillic even in UTF-8.
    match = min(
        matches,
        key=lambda m: (m.encoding[:2] == "cp", m.chaos, m.encoding != "cp1252"),
        default=None,
    )
    if match is None or "\0" in (text := str(match)):
        raise Invalid(f"{path} holds NUL or other bytes that are not text. Save it as UTF-8.")
    is_guess = match.encoding.startswith("cp") and not declared
    if not (word := is_guess and re.search(r"\w{0,20}[^\0-~]+\w*", text)):
        return text, []
    encoding = match.encoding.replace("cp", "Windows-")
    return text, [f"read as {encoding}. If {shown(word[0])} is misspelt, save the file as UTF-8."]
