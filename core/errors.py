"""Errors whose message is meant for the user: one sentence with the cause and the way out."""


class MomentSearchError(Exception):
    """Something could not be done. The command line prints the message and exits with status 1."""


class UsageError(MomentSearchError, ValueError):
    """The request or a setting is wrong. The command line exits with status 2."""


class NotFound(MomentSearchError):
    """There is no such video, or its file is not there now."""


class Forbidden(MomentSearchError):
    """The caller's token does not allow it."""


class Busy(MomentSearchError):
    """It can be done later: another run is changing the archive, or too much is being converted."""


class MediaError(MomentSearchError):
    """One file cannot be read as video or sound."""


class Unreadable(MediaError):
    """The disk or the network failed, and the file may be sound."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside a sentence."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(". ") if lines else type(error).__name__
