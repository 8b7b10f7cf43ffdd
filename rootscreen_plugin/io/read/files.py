"""File access: size limits, decompression, decoding, and file names in errors."""

import bz2
import gzip
import io
import lzma
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import charset_normalizer

from rootscreen_plugin.core.memory import require_memory

# 100,000 features of 2,000 samples. As counts in text they take half of MAX_BYTES.
MAX_CELLS = 200_000_000
MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 1_000_000
_SIZE_REMEDY = "Remove rare features, or save the table in a sparse format such as BIOM."
_CHUNK_BYTES = 1 << 25
# The file's bytes, the text before and after newline translation, and its UTF-8 encoding.
_MEMORY_PER_TEXT_BYTE = 4
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def get_path(source: object) -> Path | None:
    """Return `source` as a path, or None if it is an object in memory."""
    return Path(source) if isinstance(source, str | PathLike) else None


@contextmanager
def name_file_in_errors(path: Path | None) -> Iterator[None]:
    """Prefix errors with the name of `path`, if there is one.

    Libraries for binary formats raise many types on a corrupt file. All become ValueError.
    """
    try:
        yield
    except Exception as error:
        if path is None or isinstance(error, ImportError | FileNotFoundError | PermissionError):
            raise
        if isinstance(error, MemoryError):
            reason = str(error) or f"there is not enough memory. {_SIZE_REMEDY}"
            raise MemoryError(f"Cannot read {path.name}: {reason}") from error
        raise ValueError(f"Cannot read {path.name}: {error}") from error


def strip_compression_suffix(path: Path) -> Path:
    """Remove a final .gz, .bz2 or .xz."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def check_size(size: int, limit: int, unit: str, bytes_per_unit: float) -> None:
    """Raise if `size` exceeds `limit`, or if that many units exceed the available memory."""
    description = f"the file has {size:,} {unit} or more"
    if size > limit:
        raise ValueError(f"{description}; the limit is {limit:,}. {_SIZE_REMEDY}")
    require_memory(size * bytes_per_unit, f"{description}, which", _SIZE_REMEDY)


def check_archive_size(path: Path, limit: int = MAX_BYTES) -> None:
    """Check the declared sizes in a zip file. `zipfile` never yields more than is declared."""
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except BadZipFile as error:
        raise ValueError(f"it is not a valid {path.suffix} file. It may be truncated.") from error
    check_size(size, limit, "uncompressed bytes", 2)


def read_bytes(path: Path) -> bytes:
    """Read and decompress a file, and stop as soon as it exceeds MAX_BYTES."""
    check_size(path.stat().st_size, MAX_BYTES, "bytes", _MEMORY_PER_TEXT_BYTE)
    chunks: list[bytes] = []
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            chunks.append(chunk)
            size = sum(map(len, chunks))
            check_size(size, MAX_BYTES, "uncompressed bytes", _MEMORY_PER_TEXT_BYTE)
    return b"".join(chunks)


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and translate line endings to line feeds."""
    # The library's scores assume prose, and misjudge headings such as "T (°C)". The last three
    # arguments disable them, so that only byte-order marks and validity decide.
    detect_encoding = partial(
        charset_normalizer.from_bytes,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
    )
    # Trying each encoding takes a fifth of the time to read a large table, and most are ASCII.
    match = content.decode() if content.isascii() else detect_encoding(content).best()
    if match is None or "\0" in str(match):
        raise ValueError(
            "it is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8, or as .xlsx."
        )
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(match), final=True)
