"""Match a list of targets with the catalogue, through SQL's `crossmatch`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from psycopg import sql

from wvsdb.formats.sources import PositionList
from wvsdb.store.connection import Connection


@contextmanager
def matches_query(
    conn: Connection,
    targets: PositionList,
    radius_arcsec: float,
    mode: str = "nearest",
    keep_unmatched: bool = False,
    columns: Sequence[str] | None = None,
) -> Iterator[str]:
    """A query for the matches in the targets' order, to run inside the block. It has `columns`, or all."""
    chosen = sql.SQL(", ").join(map(sql.Identifier, columns)) if columns else sql.SQL("*")
    with conn.transaction(force_rollback=True):
        conn.execute('CREATE TEMPORARY TABLE wvsdb_targets (id text, ra float8, "dec" float8)')
        with conn.cursor().copy("COPY pg_temp.wvsdb_targets FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["text", "float8", "float8"])
            for row in zip(targets.ids, targets.ra.tolist(), targets.dec.tolist(), strict=True):
                copy.write_row(row)
        query = sql.SQL("SELECT {} FROM wvsdb.crossmatch('pg_temp.wvsdb_targets'::regclass, {}, {}, {})")
        yield query.format(chosen, float(radius_arcsec), mode, keep_unmatched).as_string(conn)
