"""Serves the page and the HTTP API on one port."""

import logging
import socket
import threading
from contextlib import suppress
from importlib.resources import files

import uvicorn
from fastapi import FastAPI

from momentsearch.archive import Archive
from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.server.guard import Guard, is_loopback
from momentsearch.server.routes import add_routes

log = logging.getLogger(__name__)

_served: Archive | None = None

_STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "none",
    "runner.magicEnabled": False,
    # The guard checks origins. Streamlit's own check asks a public service for this machine's address.
    "server.enableCORS": False,
    "server.enableXsrfProtection": False,
}


def served_archive() -> Archive:
    """For the page, which Streamlit runs as a script in this process."""
    if _served is None:
        raise MomentSearchError("The page runs inside the server; start it with `momentsearch serve`.")
    return _served


def create_app(archive: Archive) -> FastAPI:
    import streamlit

    global _served
    _served = archive
    for option, value in _STREAMLIT_OPTIONS.items():
        streamlit.config.set_option(option, value)
    page = streamlit.App(str(files("momentsearch.ui") / "app.py"))
    app = FastAPI(
        title="momentsearch", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None, lifespan=page.lifespan()
    )
    add_routes(app, archive)
    app.mount("/", page)
    app.add_middleware(Guard)
    return app


def run_server(archive: Archive, host: str, port: int) -> None:
    if not is_loopback(host):
        raise UsageError(f"The server has no sign-in, so it does not listen on {host}; use 127.0.0.1.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise MomentSearchError(f"Cannot listen on {host}:{port} ({error.strerror}); choose another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = create_app(archive)
    threading.Thread(target=_warm_up, args=[archive], daemon=True).start()
    log.info("Open http://%s:%d in a browser. Ctrl-C stops the server.", f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3, proxy_headers=False)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _warm_up(archive: Archive) -> None:
    try:
        archive.search("a person")
    except MomentSearchError as error:
        log.warning("%s", error)
