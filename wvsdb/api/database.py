"""Queries that return astropy Tables with units."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Self

import numpy as np
import psycopg
from astropy.table import Table

from wvsdb.api.columns import make_column
from wvsdb.columns import FIELDS, comment, distinct_names
from wvsdb.science.features import FEATURES
from wvsdb.store.connection import Connection
from wvsdb.workflows.database import open_database

_KINDS: dict[str, type] = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    **dict.fromkeys(("text", "varchar", "bpchar", "name"), str),
    "bool": bool,
    "numeric": Decimal,
}
_TEXT_ARRAY_OID = psycopg.postgres.types["text"].array_oid
# A function's result has no column comments, so its columns go by their names.
_COMMENTS_BY_NAME = {feature.name: comment(feature.doc, feature.unit) for feature in FEATURES} | {
    name: field.comment for name, field in FIELDS.items()
}


class Database:
    """A connection on which each statement commits by itself. `connection` is psycopg's, for anything else."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> Table:
        """Run SQL with `%s` or `%(name)s` placeholders. NULL is masked; arrays and table columns may be passed."""
        if isinstance(parameters, Mapping):
            parameters = {name: _plain(value) for name, value in parameters.items()}
        elif parameters is not None:
            parameters = [_plain(value) for value in parameters]
        cursor = self.connection.execute(sql, parameters)
        while cursor.nextset():
            pass
        if not cursor.description:
            return Table()
        values = list(zip(*cursor.fetchall(), strict=True)) or [() for _ in cursor.description]
        columns = zip(cursor.description, values, self._comments(cursor), strict=True)
        return Table(
            [
                make_column(column.name, cells, _kind(column.type_code), text)
                for column, cells, text in columns
            ],
            copy=False,
            names=distinct_names([column.name for column in cursor.description]),
        )

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _comments(self, cursor: psycopg.Cursor[Any]) -> list[str | None]:
        """The comment of the table column behind each column of a result, whatever the query renamed it to."""
        result, description = cursor.pgresult, cursor.description
        assert result is not None
        assert description is not None
        origins = [
            [result.ftable(i) for i in range(result.nfields)],
            [result.ftablecol(i) for i in range(result.nfields)],
        ]
        query = """SELECT origin <> 0, (SELECT relnamespace = 'wvsdb'::regnamespace FROM pg_class WHERE oid = origin),
                col_description(origin, place)
            FROM unnest(%s::oid[], %s::int[]) AS columns(origin, place)"""
        return [
            text if is_ours else None if is_stored else _COMMENTS_BY_NAME.get(column.name)
            for column, (is_stored, is_ours, text) in zip(
                description, self.connection.execute(query, origins), strict=True
            )
        ]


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
