"""One writer at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from momentsearch.core.errors import Busy


@contextmanager
def writer_lock(home: Path) -> Iterator[None]:
    """The system lets go of it when its holder dies, so a killed run never blocks the next."""
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(home / "writer.lock", timeout=0.2))
        except Timeout:
            raise Busy("Another run is changing this archive; wait for it to end.") from None
        yield


def is_locked(home: Path) -> bool:
    try:
        with FileLock(home / "writer.lock", timeout=0):
            return False
    except Timeout:
        return True
