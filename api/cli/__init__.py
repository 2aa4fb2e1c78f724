"""The `momentsearch` command."""

import logging
import os
import sys
from itertools import takewhile

from momentsearch.cli import cases, handing, indexing, learning, searching, serving, upkeep
from momentsearch.cli.output import group
from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.files import printable

app = group("Type a sentence, get the seconds of video in which it happens.")
for command in (
    indexing.index,
    searching.search,
    indexing.status,
    serving.serve,
    learning.train,
    learning.evaluate,
    handing.export,
    handing.transcript,
    handing.saved,
    serving.audit,
    upkeep.schedule,
    upkeep.runs,
    upkeep.verify,
    upkeep.backup,
    upkeep.restore,
    upkeep.remove,
    upkeep.doctor,
):
    app.command()(command)
app.add_typer(cases.app, name="case")
app.add_typer(serving.token, name="token")


def _refuse_repeats(arguments: list[str]) -> None:
    """The parser would keep the last in silence. Only a token takes several cameras."""
    options = [own.partition("=")[0] for own in takewhile("--".__ne__, arguments)]
    for option in "--camera", "--video", "--source", "--zone", "--hours", "--weekdays":
        if options.count(option) > 1 and options[0] != "token":
            raise UsageError(f"Give {option} once; it takes one value.")


def main() -> None:
    log = logging.getLogger("momentsearch")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        _refuse_repeats(sys.argv[1:])
        app()
    except BrokenPipeError:
        os._exit(1)
    except (MomentSearchError, OSError) as error:
        print(f"momentsearch: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
