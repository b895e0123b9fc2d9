"""Connections, and the advisory locks that order their work."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

import psycopg
from psycopg import sql

from wvsdb.errors import ServerError

Connection = psycopg.Connection[tuple[Any, ...]]


class Lock(IntEnum):
    """The first key of each of wvsdb's advisory locks."""

    INSTALL = 0x77760001
    SOURCES = 0x77760002  # held to match and merge sources, and to queue many at once
    WORKER = 0x77760003  # held by each worker for as long as it lives
    RELEASE = 0x77760009  # held while a release is made; `db/72_release_pins.sql` has the number too
    SCHEDULE = 0x77760010  # held while a schedule runs


def connect(url: str) -> Connection:
    """An autocommit connection; group statements with `conn.transaction()`."""
    try:
        # Nothing is prepared: a plan kept from when the tables were small would scan them once they are large.
        return psycopg.connect(
            url,
            autocommit=True,
            prepare_threshold=None,
            fallback_application_name="wvsdb",
            client_encoding="UTF8",
        )
    except psycopg.Error as error:
        raise ServerError(f"Cannot connect to PostgreSQL: {error}") from error


def lock_until_commit(conn: Connection, lock: Lock) -> None:
    conn.execute("SELECT pg_advisory_xact_lock(%s, 0)", [int(lock)])


def holders_of(lock: Lock) -> str:
    """A subquery for the second keys under which a lock is held in this database."""
    return f"""SELECT objid::int FROM pg_locks WHERE locktype = 'advisory' AND classid = {int(lock)} AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


def storable(text: str) -> str:
    """Text that PostgreSQL can hold. A file's name need not be valid UTF-8, nor its content free of NULs."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "?")


def scalar(conn: Connection, query: str, parameters: Any = None) -> Any:
    """The first value of the first row; None if there is no row."""
    row = conn.execute(query, parameters).fetchone()
    return row[0] if row else None


def go_to_last_rows(cursor: psycopg.Cursor[Any]) -> bool:
    """Select the result of the last statement that has columns; False if none has."""
    with_rows = [place for place, result in enumerate(cursor.results()) if result.description]
    if with_rows:
        cursor.set_result(with_rows[-1])
    return bool(with_rows)


def fetcher(conn: Connection) -> Callable[[str, Sequence[Any]], list[tuple[Any, ...]]]:
    """The `Fetch` that `wvsdb.store.reading` asks for."""
    return lambda query, parameters: (
        psycopg.RawCursor(conn).execute(query, parameters, binary=True).fetchall()
    )


def copy_rows(conn: Connection, table: str, types: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """Binary COPY into a table of schema `wvsdb`. `types` maps the rows' columns to their SQL types."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
        sql.Identifier("wvsdb", table), sql.SQL(", ").join(map(sql.Identifier, types))
    )
    with conn.cursor().copy(statement) as copy:
        copy.set_types(list(types.values()))
        for row in rows:
            copy.write_row(row)
