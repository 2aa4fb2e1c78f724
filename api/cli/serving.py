"""The commands that run a server, and say who may use it."""

from dataclasses import asdict
from typing import Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, group, note, print_json, say
from momentsearch.core.callers import folded


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on; by default, this machine alone.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535)] = None,
) -> None:
    """Serve the page and the HTTP API."""
    from momentsearch.server import run_server

    with momentsearch.Archive.open() as archive:
        run_server(archive, host or archive.settings.serve.host, port or archive.settings.serve.port)


token = group("Let people and tools use a server that others can reach.")


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose it is; the audit log shows this.")],
    admin: Annotated[bool, typer.Option("--admin", help="May also start runs, and read the audit log.")] = False,
    camera: Annotated[list[str] | None, typer.Option(help="Sees only this camera; may be repeated.")] = None,
    as_json: Json = False,
) -> None:
    """Make a token, and print it. It cannot be shown again."""
    with momentsearch.Archive.open() as archive:
        made, known = archive.tokens.create(name, admin=admin, cameras=camera or []), archive.recordings()
    for unknown in (own for own in camera or [] if not any(folded(own) == folded(one.camera) for one in known)):
        note(f"The archive has no camera '{unknown}' yet.")
    print_json({"name": name, "token": made}) if as_json else say(made)


@token.command("list")
def list_tokens(as_json: Json = False) -> None:
    """Show each token's name and limits."""
    with momentsearch.Archive.open() as archive:
        holders = archive.tokens.all()
    if as_json:
        return print_json([asdict(holder) for holder in holders])
    for holder in holders:
        say(f"{'admin' if holder.admin else 'viewer':6}  {holder.name}  ({', '.join(holder.cameras) or 'all cameras'})")


@token.command()
def revoke(name: str) -> None:
    """End a token at once, on running servers too."""
    with momentsearch.Archive.open() as archive:
        archive.tokens.revoke(name)


def audit(
    limit: Annotated[int, typer.Option(min=1, max=10**9)] = 100,
    who: Annotated[str | None, typer.Option(help="Only the token of this name.")] = None,
    as_json: Json = False,
) -> None:
    """Show what was searched, viewed and exported through the server, the newest first."""
    with momentsearch.Archive.open() as archive:
        rows = [
            asdict(line) | {"at": line.at.astimezone().isoformat(timespec="seconds")}
            for line in archive.audit(limit, who=who)
        ]
    if as_json:
        return print_json(rows)
    for row in rows:
        say("  ".join(row.values()))
