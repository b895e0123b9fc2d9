"""Queries that return astropy Tables with units."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Self

import numpy as np
import psycopg
from astropy.table import Table
from psycopg.types.json import set_json_loads
from pydantic_core import from_json

from wvsdb.api.columns import make_table
from wvsdb.columns import distinct_names
from wvsdb.store.connection import Connection
from wvsdb.store.descriptions import column_comments
from wvsdb.workflows.database import open_database

_KINDS: dict[str, type] = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    **dict.fromkeys(("text", "varchar", "bpchar", "name"), str),
    "bool": bool,
    "numeric": Decimal,
}
_ROWS_AT_ONCE = 200  # rows that are soon dropped cost the garbage collector little
_TEXT_ARRAY_OID = psycopg.postgres.types["text"].array_oid


class Database:
    """A connection on which each statement commits by itself. `connection` is psycopg's, for anything else."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        set_json_loads(from_json, connection)  # several times as fast as `json`, for `probabilities`

    def query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> Table:
        """Run SQL with `%s` or `%(name)s` placeholders. NULL is masked; arrays and table columns may be passed."""
        if isinstance(parameters, Mapping):
            parameters = {name: _plain(value) for name, value in parameters.items()}
        elif parameters is not None:
            parameters = [_plain(value) for value in parameters]
        cursor = self.connection.execute(sql, parameters)
        while cursor.nextset():
            pass
        description = cursor.description  # made anew at each use
        if not description or cursor.pgresult is None:
            return Table()
        values: list[list[Any]] = [[] for _ in description]
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            for column, more in zip(values, zip(*rows, strict=True), strict=True):
                column += more
        names = distinct_names([column.name for column in description])
        kinds = [_kind(column.type_code) for column in description]
        return make_table(names, values, kinds, column_comments(self.connection, cursor.pgresult))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(url: str | None = None) -> Database:
    """The database at `url` or `WVSDB_URL`, or else the embedded one, which is started if need be."""
    return Database(open_database(url))


def _kind(type_oid: int) -> type:
    info = psycopg.postgres.types.get(type_oid)
    if type_oid == _TEXT_ARRAY_OID:
        return list
    return _KINDS.get(info.name, object) if info and info.oid == type_oid else object


def _plain(value: Any) -> Any:
    if value is np.ma.masked:
        return None
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
