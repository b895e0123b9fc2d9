"""Finding the database, and setting it up."""

import logging
import os
import time

import psycopg

import wvsdb
from wvsdb.errors import SchemaError, ServerError
from wvsdb.server import EmbeddedServer, require_server_package
from wvsdb.store import installed
from wvsdb.store.connection import Connection, connect, scalar

RECONNECT_SECONDS = 300.0
UPGRADE_WAIT_SECONDS = 60.0
_RETRY_SECONDS = 0.25

log = logging.getLogger(__name__)


def server_url(url: str | None = None) -> str:
    """`url`, `WVSDB_URL`, or the URL of the embedded server, started if need be."""
    return url or os.environ.get("WVSDB_URL") or start_embedded(EmbeddedServer())


def start_embedded(server: EmbeddedServer) -> str:
    """Start the server, and give it this wvsdb's code unless its database is a newer one's."""

    def admit(url: str) -> None:
        with connect(url) as conn:
            if not installed.is_current(conn):
                installed.refuse_newer(conn)

    return server.start(admit)


def database_url(url: str | None = None) -> str:
    """The URL of a database that is ready for use, found as `server_url` does.

    Only the embedded database is set up or upgraded unasked, since others may share a named one.
    """
    found_url = server_url(url)
    with connect(found_url) as conn:
        if installed.is_current(conn):
            return found_url
        installed.refuse_newer(conn)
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
    url = url or os.environ.get("WVSDB_URL")
    if not url:
        server = EmbeddedServer()
        url = start_embedded(server)
    with connect(url) as conn:
        installed.refuse_newer(conn)
        if not installed.exists(conn):
            log.info("Setting up the database. On a new machine this compiles code, for up to a minute.")
        elif not installed.is_current(conn):
            log.info("Upgrading the database to this wvsdb (%s).", wvsdb.__version__)
    if server:
        from wvsdb.workflows.warm_up import warm_up

        warm_up()
        server.share_kernels()
    install_schema(url)
    with connect(url) as conn:
        conn.execute("SELECT wvsdb.warm_up()")
        if scalar(conn, "SELECT EXISTS (SELECT FROM wvsdb.catalog WHERE 'stale' = ANY (flags))"):
            log.info("Stored classes are flagged `stale` until `wvsdb work --until-idle` has renewed them.")
    return url


def install_schema(url: str) -> None:
    from wvsdb.starter import starter_model
    from wvsdb.store import models, schema

    with connect(url) as conn:
        require_server_package(conn)
    deadline = time.monotonic() + UPGRADE_WAIT_SECONDS
    while True:
        try:
            with schema.installing(url) as conn:
                models.install_starter(conn, starter_model())
            return
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected) as error:
            if time.monotonic() > deadline:
                raise SchemaError(
                    f"The upgrade changed nothing, because other sessions keep wvsdb's tables in use{_sessions(url)}. "
                    "Let them commit, or close them, and run `wvsdb init`."
                ) from error
            time.sleep(_RETRY_SECONDS)


def _sessions(url: str) -> str:
    with connect(url) as conn:
        names = scalar(
            conn,
            """SELECT string_agg(
                concat('process ', pid, ' of ', usename, ' in ' || nullif(application_name, '')),
                ', ' ORDER BY xact_start)
            FROM pg_stat_activity WHERE datname = current_database() AND xact_start IS NOT NULL
                AND backend_type = 'client backend' AND pid <> pg_backend_pid()""",
        )
    return f" ({names})" if names else ""
