"""The serve command."""

from typing import Annotated

import typer

import momentsearch


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on; by default, this machine alone.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535)] = None,
) -> None:
    """Serve the page and the HTTP API."""
    from momentsearch.server import run_server

    with momentsearch.Archive.open() as archive:
        run_server(archive, host or archive.settings.serve.host, port or archive.settings.serve.port)
