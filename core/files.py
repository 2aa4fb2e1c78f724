"""Reading files that people saved, and writing files that a crash cannot leave half done."""

import hashlib
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from momentsearch.core.errors import MomentSearchError, UsageError

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def read_text(path: Path) -> str:
    """A text file in whichever encoding it was saved, with plain newlines."""
    import chardet

    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    # Those two would take some plain ASCII for their own escapes.
    found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=["hz", "utf-7"])
    if found["encoding"] is None:
        raise UsageError(f"{path} is not a text file; save it as UTF-8 text.")
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"], errors="replace").read()


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `target` once the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        for path in scratch.iterdir() if scratch.is_dir() else [scratch]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(target)
        if os.name == "posix":  # else a power cut could lose the name after the catalog has come to rely on it
            with suppress(OSError):  # not every file system can
                folder = os.open(target.parent, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
    finally:
        remove(scratch)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def require_format(path: Path, found: int, supported: int) -> None:
    if found > supported:
        raise MomentSearchError(
            f"{path} has format {found}, and this momentsearch reads up to {supported}; upgrade momentsearch."
        )


def printable(text: str | Path) -> str:
    """A name or message without the undecodable bytes and control codes that file names may hold."""
    return _UNPRINTABLE.sub("\ufffd", str(text))


def digest(path: Path, *, size: int | None = None) -> str:
    """A 128-bit hash of the file, or of its first `size` bytes."""
    return "".join(digest_in_steps(path, path.stat().st_size if size is None else size))


def digest_in_steps(path: Path, size: int) -> Iterator[str]:
    """An empty text for each 32 MB, and then the digest."""
    import xxhash

    hashed = xxhash.xxh3_128()
    with path.open("rb") as file:
        for number, first in enumerate(range(0, size, 1 << 20), 1):
            hashed.update(file.read(min(size - first, 1 << 20)))
            if number % 32 == 0:
                yield ""
    yield hashed.hexdigest()


def typed_path(given: str | os.PathLike[str]) -> Path:
    """Absolute, with ~ expanded. A link keeps its name."""
    return Path(os.path.abspath(os.path.expanduser(given)))  # noqa: PTH100, PTH111 - pathlib raises on "~name"


def safe_name(text: str) -> str:
    """Users' text as part of a file's name, on any system."""
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:50] or "_"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def signature_of(status: os.stat_result) -> str:
    """The change time gives away a replacement that kept the size and the modification time."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
