"""What every page works with: the database and the templates."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import jinja2
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse
from psycopg_pool import ConnectionPool

import wvsdb
from wvsdb.store.connection import Connection, connect
from wvsdb.web import wording
from wvsdb.web.access import Access

QUERY_SECONDS = 20
_PAGE_CONNECTIONS = 6
_PAGE_SETTINGS = f"""SET default_transaction_read_only = on; SET statement_timeout = '{QUERY_SECONDS}s';
    SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0"""


class Site:
    def __init__(self, url: str, access: Access) -> None:
        self.access = access
        self._url = url
        self._pages = _pool(url, _PAGE_CONNECTIONS)
        # A connection's first call of PL/Python loads Python and the model, so one connection makes them all.
        self._science = _pool(url, 1)
        self.downloads = threading.Semaphore(2)
        self.reports = threading.Semaphore(1)
        self.kept_reports: dict[
            str, tuple[Any, bytes]
        ] = {}  # by model: the state of the database, and the page
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader("wvsdb.web"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters.update(wording.FILTERS)
        self._templates.globals.update(
            writable=access.writable, version=wvsdb.__version__, flag_meanings=wording.FLAG_MEANINGS
        )

    @contextmanager
    def opened(self) -> Iterator[None]:
        with self._pages, self._science:
            yield

    @contextmanager
    def reading(self, *, science: bool = False) -> Iterator[Connection]:
        """A read-only connection for short queries; with `science`, for those that call PL/Python."""
        with (self._science if science else self._pages).connection() as conn:
            yield conn

    @contextmanager
    def reading_at_length(self, turns: threading.Semaphore, work: str) -> Iterator[Connection]:
        """One read-only snapshot with no time limit, for as many at once as `turns` allows."""
        if not turns.acquire(blocking=False):
            raise HTTPException(503, f"The server is busy with another {work}. Try again in a moment.")
        try:
            with connect(self._url) as conn, conn.transaction():
                conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET jit = off")
                yield conn
        finally:
            turns.release()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, which the database itself keeps read-only unless the site is writable."""
        with self._pages.connection() as conn, conn.transaction():
            if self.access.writable:
                conn.execute("SET TRANSACTION READ WRITE")
            yield conn

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template(f"{template}.html.jinja").render(context), status)


def _pool(url: str, size: int) -> ConnectionPool[Connection]:
    def configure(conn: Connection) -> None:
        conn.execute(_PAGE_SETTINGS)

    return ConnectionPool(
        url,
        kwargs={
            "autocommit": True,
            "prepare_threshold": None,
            "client_encoding": "UTF8",
            "fallback_application_name": "wvsdb serve",
        },
        min_size=1,
        max_size=size,
        open=False,
        configure=configure,
        check=ConnectionPool.check_connection,
        timeout=QUERY_SECONDS,
        max_lifetime=24 * 3600,
    )


async def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(_site_of)]
