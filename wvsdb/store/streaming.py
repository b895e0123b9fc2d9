"""A query's rows as Arrow batches, decoded from binary COPY a column at a time."""

import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import psycopg
import pyarrow as pa
from psycopg import pq
from psycopg.pq.abc import PGresult

from wvsdb.cells import cell_text
from wvsdb.columns import distinct_names
from wvsdb.errors import InputError
from wvsdb.formats.table.arrow import from_numpy
from wvsdb.store.connection import Connection
from wvsdb.store.descriptions import column_comments, column_names

BATCH_ROWS = 8192
_COPY_HEADER_BYTES, _COPY_TRAILER_BYTES = 19, 2
_KINDS = {
    "bool": "bool",
    "int2": "int16",
    "int4": "int32",
    "int8": "int64",
    "float4": "float32",
    "float8": "float64",
}


@dataclass(frozen=True, slots=True)
class ResultColumn:
    name: str
    sql_type: str  # `array` for any array; empty for a user's type
    comment: str | None

    @property
    def kind(self) -> str:
        """Arrow's type for it. Whatever is not a plain number comes as text, `numeric` too."""
        return _KINDS.get(self.sql_type, "string")


@dataclass(frozen=True, slots=True)
class Rows:
    columns: list[ResultColumn]
    batches: Generator[Any, None, None]


def stream_rows(conn: Connection, query: str) -> Rows:
    """The rows of a SELECT, which runs as they are read. The connection is busy until they end or are closed."""
    query = query.rstrip("; \t\r\n")
    subquery = f"({query}\n) AS query"
    for statement in (f"SELECT FROM {subquery}", query):
        if (prepared := conn.pgconn.prepare(b"", statement.encode())).status != pq.ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(prepared)
    columns = _describe(conn, conn.pgconn.describe_prepared(b""))
    if not columns:
        raise InputError("The query has no columns.")
    aliases = [f"c{place}" for place in range(len(columns))]
    values = [_as_sent(alias, column) for alias, column in zip(aliases, columns, strict=True)]
    copy = (
        f"COPY (SELECT {', '.join(values)} FROM {subquery} ({', '.join(aliases)})) TO STDOUT (FORMAT binary)"
    )
    return Rows(columns, _copied(conn, copy, columns))


def fetched_rows(cursor: psycopg.Cursor[Any]) -> Rows:
    """The same for the result of a statement that has run, and that COPY could not take."""
    assert cursor.pgresult is not None
    columns = _describe(cursor.connection, cursor.pgresult)

    def batches() -> Generator[Any, None, None]:
        while rows := cursor.fetchmany(BATCH_ROWS):
            arrays = [
                pa.array(map(_as_text, values) if column.kind == "string" else values, column.kind)
                for column, values in zip(columns, zip(*rows, strict=True), strict=True)
            ]
            yield pa.record_batch(arrays, [column.name for column in columns])

    return Rows(columns, batches())


def _describe(conn: Connection, result: PGresult) -> list[ResultColumn]:
    types = [psycopg.postgres.types.get(result.ftype(place)) for place in range(result.nfields)]
    sql_types = [
        "" if info is None else info.name if info.oid == result.ftype(place) else "array"
        for place, info in enumerate(types)
    ]
    details = zip(distinct_names(column_names(result)), sql_types, column_comments(conn, result), strict=True)
    return list(itertools.starmap(ResultColumn, details))


def _as_sent(alias: str, column: ResultColumn) -> str:
    if column.sql_type == "array":
        return f"array_to_string({alias}, ',', '')"
    if column.sql_type in ("date", "timestamp", "timestamptz"):
        return f"to_json({alias}) #>> '{{}}'"  # ISO 8601, whatever the DateStyle
    return f"{alias}::text" if column.kind == "string" else alias


def _as_text(value: Any) -> str | None:
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    return None if value is None else cell_text(value)


def _copied(conn: Connection, statement: str, columns: Sequence[ResultColumn]) -> Generator[Any, None, None]:
    """The server sends a message a row. The first starts with the header, and a last one is the trailer."""
    take_if_waiting = (
        conn.pgconn.get_copy_data
    )  # a third of the cost of `copy.read`, which is only for waiting
    with conn.cursor().copy(statement) as copy:
        row: Any = copy.read()[_COPY_HEADER_BYTES:]
        data, row_starts = bytearray(), []
        while len(row) > _COPY_TRAILER_BYTES:
            row_starts.append(len(data))
            data += row
            if len(row_starts) == BATCH_ROWS:
                yield _decode(data, row_starts, columns)
                data, row_starts = bytearray(), []
            size, row = take_if_waiting(True)
            if size == 0:
                row = copy.read()
            elif size < 0:  # the rows have ended without a trailer
                failure, *_ = iter(conn.pgconn.get_result, None)
                raise psycopg.errors.error_from_result(failure)
        copy.read()
    if row_starts:
        yield _decode(data, row_starts, columns)


def _decode(data: bytearray, row_starts: Sequence[int], columns: Sequence[ResultColumn]) -> Any:
    """A row is a count of fields, then for each its size (-1 for NULL) and bytes. All rows advance together."""
    data += bytes(8)  # so that the value of a last NULL can be read, and masked
    n_rows, places = len(row_starts), np.array(row_starts, np.int64) + 2
    size_at = _at_every_byte(data, "int32")
    arrays = []
    for column in columns:
        sizes = size_at[places].astype(np.int64)
        starts = places + 4
        places = starts + np.maximum(sizes, 0)
        nulls = sizes < 0 if sizes.min() < 0 else None
        if column.kind == "string":
            # Every other string of this array is the stretch between two values.
            edges = pa.py_buffer(np.column_stack([starts, places]))
            stretches = pa.Array.from_buffers(
                pa.large_string(), 2 * n_rows - 1, [None, edges, pa.py_buffer(data)]
            )
            arrays.append(stretches.take(from_numpy(np.arange(0, 2 * n_rows, 2), nulls)).cast(pa.string()))
        else:
            sent_kind = "uint8" if column.kind == "bool" else column.kind  # Arrow's booleans are bits
            arrays.append(from_numpy(_at_every_byte(data, sent_kind)[starts], nulls).cast(column.kind))
    return pa.record_batch(arrays, [column.name for column in columns])


def _at_every_byte(data: bytearray, kind: str) -> np.ndarray:
    """Overlapping numbers: item i is the one that starts at byte i."""
    return np.ndarray(len(data) - 7, np.dtype(kind).newbyteorder(">"), data, strides=(1,))
