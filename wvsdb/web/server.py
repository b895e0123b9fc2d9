"""Listening for requests."""

import contextlib
import importlib
import socket
import threading

import psycopg
import uvicorn

from wvsdb.errors import InputError
from wvsdb.web.app import create_app
from wvsdb.web.site import Site


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it a page's body waits 40 ms for the headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(site: Site) -> uvicorn.Server:
    """Call its `run([listener])`."""
    config = uvicorn.Config(
        create_app(site),
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


def warm_up_in_background(site: Site) -> None:
    """Load libraries, and the kernels on both sides, so that the first page is as quick as the next."""

    def load() -> None:
        from wvsdb.workflows.warm_up import warm_up

        warm_up()
        for module in ("wvsdb.plots.catalogue", "astropy.units"):
            importlib.import_module(module)
        with contextlib.suppress(psycopg.Error), site.reading(science=True) as conn:  # a page will report it
            conn.execute(
                "SELECT wvsdb.similar_sources(min(source_id), 1, NULL, 2) FROM wvsdb.current_results"
            )

    threading.Thread(target=load, daemon=True).start()
