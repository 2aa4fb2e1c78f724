"""The `momentsearch` command."""

import logging
import os
import sys

import typer

from momentsearch.cli import handing, indexing, learning, searching, serving
from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.files import printable

app = typer.Typer(
    help="Type a sentence, get the seconds of video in which it happens.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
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
):
    app.command()(command)


def main() -> None:
    log = logging.getLogger("momentsearch")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except BrokenPipeError:
        os._exit(1)
    except (MomentSearchError, OSError) as error:
        print(f"momentsearch: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
