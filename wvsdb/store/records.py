"""Rows as dictionaries."""

from typing import Any

from psycopg import sql
from psycopg.rows import dict_row

from wvsdb.columns import Row
from wvsdb.store.connection import Connection


def records(conn: Connection, query: str | sql.Composed, parameters: Any = None) -> list[Row]:
    return conn.cursor(row_factory=dict_row).execute(query, parameters).fetchall()
