"""Finding the database, and setting it up."""

import logging
import os
import time

import psycopg

import wvsdb
from wvsdb.errors import SchemaError, ServerError
from wvsdb.server import EmbeddedServer, require_server_package
from wvsdb.store import installed
from wvsdb.store.connection import Connection, connect

RECONNECT_SECONDS = 300.0
_RETRY_SECONDS = 0.25

log = logging.getLogger(__name__)


def server_url(url: str | None = None) -> str:
    """`url`, `WVSDB_URL`, or the URL of the embedded server, started if need be."""
    return url or os.environ.get("WVSDB_URL") or EmbeddedServer().start()


def database_url(url: str | None = None) -> str:
    """The URL of a database that is ready for use, found as `server_url` does.

    Only the embedded database is set up or upgraded unasked, since others may share a named one.
    """
    found_url = server_url(url)
    with connect(found_url) as conn:
        if installed.is_current(conn):
            return found_url
    if url or os.environ.get("WVSDB_URL"):
        raise SchemaError(
            f"The database is not set up for this wvsdb ({wvsdb.__version__}). Run `wvsdb init`."
        )
    return initialise()


def open_database(url: str | None = None) -> Connection:
    """An autocommit connection to `database_url(url)`."""
    return connect(database_url(url))


def wait_for_database(url: str | None) -> tuple[str, Connection]:
    """The URL and a new connection, once a restarting server is back; the embedded one is started again."""
    deadline = time.monotonic() + RECONNECT_SECONDS
    while True:
        try:
            found_url = database_url(url)
            return found_url, connect(found_url)
        except (ServerError, psycopg.OperationalError) as error:
            if time.monotonic() > deadline or "No space left on device" in str(error):
                raise
            time.sleep(_RETRY_SECONDS)


def initialise(url: str | None = None, server: EmbeddedServer | None = None) -> str:
    """Create or upgrade the schema, and compile the kernels so that no query waits for that. Gives the URL.

    `server` is the embedded server, if `url` names a database on it.
    """
    log.info("Setting up the database. The first time, this compiles the period search: a minute or two.")
    url = url or os.environ.get("WVSDB_URL")
    if not url:
        server = EmbeddedServer()
        url = server.start()
    if server:
        from wvsdb.workflows.warm_up import warm_up

        warm_up()
        server.share_kernels()
    install_schema(url)
    with connect(url) as conn:
        conn.execute("SELECT wvsdb.warm_up()")
    return url


def install_schema(url: str) -> None:
    from wvsdb.starter import starter_model
    from wvsdb.store import models, schema

    with connect(url) as conn:
        require_server_package(conn)
    with schema.installing(url) as conn:
        models.install_starter(conn, starter_model())
