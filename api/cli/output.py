"""What the commands share in how they print."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from momentsearch.core.files import printable
from momentsearch.core.spans import clock_face

if TYPE_CHECKING:
    from momentsearch.search.results import Moment

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]

PARTLY_DONE = 3
_LOG_EVERY_S = 10


def group(purpose: str) -> typer.Typer:
    helping = {"help_option_names": ["-h", "--help"]}
    return typer.Typer(
        description=purpose,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings=helping,
    )


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def say(line: str) -> None:
    """A line that may hold users' text, which must not be able to drive the terminal."""
    print(printable(line))


def note(line: str) -> None:
    print(printable(line), file=sys.stderr)


def print_moments(moments: "list[Moment]") -> None:
    for moment in moments:
        span, clock = f"{clock_face(moment.start_s)}-{clock_face(moment.end_s)}", (moment.start_time or "")[:19]
        columns = (
            f"{moment.score:.2f} {'weak' if moment.weak else '':4}",
            f"{span:17}",
            clock,
            moment.camera,
            moment.video,
        )
        say("  ".join(filter(None, [*columns, moment.text])))


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Call it with the fraction done and a label. A terminal gets a bar, and a log a line now and then."""
    if not sys.stderr.isatty():
        due = 0.0

        def log(fraction: float, label: str) -> None:
            nonlocal due
            if time.monotonic() > due:
                note(f"{fraction:4.0%} {label}")
                due = time.monotonic() + _LOG_EVERY_S

        yield log
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    label_column = progress.TextColumn("{task.description}", markup=False)
    bar = progress.Progress(*columns, label_column, console=console.Console(stderr=True), redirect_stdout=False)
    task = bar.add_task("", total=1, start=False)

    def draw(fraction: float, label: str) -> None:
        bar.start()  # not before the first call, so that notes on loading the models come first
        bar.start_task(task)
        bar.update(task, completed=fraction, description=printable(label))

    try:
        yield draw
    finally:
        bar.stop()
