"""Serves the page and the HTTP API on one port."""

import gc
import logging
import signal
import socket
import threading
from contextlib import suppress
from importlib.resources import files
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.routing import Mount, Route

from momentsearch.archive import Archive
from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.media.clips import closing_down
from momentsearch.remote import LARGEST_UPLOAD, announced
from momentsearch.server import case_routes, media_routes, run_routes, search_routes, sign_in
from momentsearch.server.guard import Guard, is_loopback
from momentsearch.server.replies import REFUSALS, explain_errors
from momentsearch.server.service import Service

log = logging.getLogger(__name__)

_service: Service | None = None

_STREAMLIT_OPTIONS: dict[str, Any] = {
    "browser.gatherUsageStats": False,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": LARGEST_UPLOAD >> 20,
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "none",
    "runner.magicEnabled": False,
    # A full collection after each redraw would stall every search for a third of a second.
    "runner.postScriptGC": False,
    # The guard checks origins. Streamlit's own check asks a public service for this machine's address.
    "server.enableCORS": False,
    "server.enableXsrfProtection": False,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#1f6feb",
    "theme.dark.primaryColor": "#4c93f7",
}


def running_service() -> Service:
    """For the page, which Streamlit runs as a script in this process."""
    if _service is None:
        raise MomentSearchError("The page runs inside the server; start it with `momentsearch serve`.")
    return _service


def create_app(service: Service) -> Guard:
    import streamlit

    global _service
    _service = service
    for option, value in _STREAMLIT_OPTIONS.items():
        streamlit.config.set_option(option, value)
    page = streamlit.App(str(files("momentsearch.ui") / "app.py"))
    api = FastAPI(
        title="momentsearch", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None, responses=REFUSALS
    )
    api.state.service = service
    explain_errors(api)
    for routes in search_routes, media_routes, case_routes, run_routes:
        api.include_router(routes.router, prefix="/api")
    api.include_router(sign_in.router)
    # The page answers any path, so the API is an app of its own, whose unknown paths and methods are errors.
    doors = [Route(path, api) for path in ("/api/{rest:path}", "/sign-in", "/sign-out")]
    return Guard(Starlette(routes=[*doors, Mount("/", page)], lifespan=page.lifespan()), service)


def run_server(archive: Archive, host: str, port: int) -> None:
    needs_token = archive.settings.serve.sign_in or not is_loopback(host)
    if needs_token and not archive.tokens.all():
        raise UsageError(
            "Everyone will need a token, and there is none; make one with `momentsearch token create NAME --admin`."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise MomentSearchError(f"Cannot listen on {host}:{port} ({error.strerror}); choose another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    nearby = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{nearby}]:{port}" if ":" in nearby else f"http://{nearby}:{port}"
    with announced(archive.home, url) as secret, suppress(KeyboardInterrupt):
        app = create_app(service := Service(archive, needs_token=needs_token, owner_secret=secret))
        threading.Thread(target=_warm_up, args=[archive], daemon=True).start()
        log.info("Open %s in a browser. Ctrl-C stops the server.", url)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again, and we have to tidy up
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3, proxy_headers=False)
        with archive.upkeep.schedule(service.runner.advance):
            _Server(config).run([listener])


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: Any) -> None:
        closing_down.set()
        super().handle_exit(sig, frame)


def _warm_up(archive: Archive) -> None:
    try:
        archive.search("a person")
    except MomentSearchError as error:
        log.warning("%s", error)
    gc.freeze()  # the libraries' million objects need not be walked at each collection
