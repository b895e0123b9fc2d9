"""Match a list of targets with the catalogue, through SQL's `crossmatch`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import sql

from wvsdb.formats.sources import PositionList
from wvsdb.store.connection import Connection

ROWS_PER_FETCH = 10_000


@contextmanager
def crossmatch(
    conn: Connection,
    targets: PositionList,
    radius_arcsec: float,
    mode: str = "nearest",
    keep_unmatched: bool = False,
    columns: Sequence[str] | None = None,
) -> Iterator[psycopg.ServerCursor[tuple[Any, ...]]]:
    """A cursor over the matches, in the targets' order. It has `columns`, or all; nothing is stored."""
    chosen = sql.SQL(", ").join(map(sql.Identifier, columns)) if columns else sql.SQL("*")
    with conn.transaction(force_rollback=True), conn.cursor("matches") as matches:
        conn.execute('CREATE TEMPORARY TABLE wvsdb_targets (id text, ra float8, "dec" float8)')
        with conn.cursor().copy("COPY pg_temp.wvsdb_targets FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["text", "float8", "float8"])
            for row in zip(targets.ids, targets.ra.tolist(), targets.dec.tolist(), strict=True):
                copy.write_row(row)
        matches.itersize = ROWS_PER_FETCH
        query = sql.SQL("SELECT {} FROM wvsdb.crossmatch('pg_temp.wvsdb_targets'::regclass, %s, %s, %s)")
        matches.execute(query.format(chosen), [float(radius_arcsec), mode, keep_unmatched])
        yield matches
