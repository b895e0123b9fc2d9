"""Any query's rows as a table for the writers, or as a file."""

import contextlib
import dataclasses
from pathlib import Path

import psycopg
import pyarrow as pa

from wvsdb.columns import FIELDS, unit_in
from wvsdb.errors import InputError
from wvsdb.formats.export import WRITERS, Column, OutputTable, format_of
from wvsdb.formats.export.placing import whole_or_nothing
from wvsdb.formats.export.table import arrow_schema, spooled
from wvsdb.store.connection import Connection, go_to_last_rows
from wvsdb.store.streaming import ResultColumn, Rows, fetched_rows, stream_rows

_UCDS_BY_COMMENT = {field.comment: field.ucd for field in FIELDS.values()}


def output_table(rows: Rows) -> OutputTable:
    return OutputTable([_described(column) for column in rows.columns], rows.batches)


def write_query(conn: Connection, query: str, path: Path, *, overwrite: bool = False) -> int:
    """Write a file in the format that its name asks for, whole or not at all; gives the number of rows."""
    write = WRITERS[format_of(path)]

    def check(taken: Path) -> None:
        if not taken.is_file():
            raise InputError(f"{taken} exists, and is not a file. Name a file.")
        if not overwrite:
            raise InputError(f"{taken} exists. Name another file, or replace it with --overwrite.")

    with whole_or_nothing(path, check) as made:
        rows = _run(conn, query)
        with spooled(output_table(rows), made.parent) as table:
            columns = [
                dataclasses.replace(column, kind=_number_kind(table, place))
                if result.sql_type == "numeric"
                else column
                for place, (column, result) in enumerate(zip(table.columns, rows.columns, strict=True))
            ]
            if columns == table.columns:
                write(table, made)
            else:
                write(
                    OutputTable(columns, (batch.cast(arrow_schema(columns)) for batch in table.batches)), made
                )
            return table.n_rows


def _run(conn: Connection, query: str) -> Rows:
    # A script, EXPLAIN or a change with RETURNING cannot be streamed. A wrong query shows its error in this way too.
    with contextlib.suppress(psycopg.ProgrammingError, psycopg.NotSupportedError):
        return stream_rows(conn, query)
    cursor = conn.execute(query)
    if not go_to_last_rows(cursor):
        raise InputError(
            f"The SQL ran ({cursor.statusmessage}), but gave no table to write. End it with a query."
        )
    return fetched_rows(cursor)


def _described(column: ResultColumn) -> Column:
    if column.comment is None:
        return Column(column.name, column.kind)
    unit = unit_in(column.comment)
    # A view may explain a shared column in its own words, as `epochs` does `ra`; then it is not the main one.
    by_name = FIELDS[column.name].ucd.removesuffix(";meta.main") if column.name in FIELDS else ""
    ucd = _UCDS_BY_COMMENT.get(column.comment, by_name)
    return Column(column.name, column.kind, column.comment.removesuffix(f" [{unit}]"), unit, ucd)


def _number_kind(table: OutputTable, place: int) -> str:
    """SQL's `numeric` may hold a 64-bit id, which a float would round."""
    try:
        for batch in table.batches:
            batch.column(place).cast(pa.int64())
    except pa.ArrowInvalid:
        return "float64"
    return "int64"
