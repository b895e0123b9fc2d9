"""What the columns of a query's result mean."""

from psycopg.pq.abc import PGresult

from wvsdb.columns import FIELDS, comment
from wvsdb.science.features import FEATURES
from wvsdb.store.connection import Connection

# A function's result has no column comments, so its columns go by their names.
_COMMENTS_BY_NAME = {feature.name: comment(feature.doc, feature.unit) for feature in FEATURES} | {
    name: field.comment for name, field in FIELDS.items()
}


def column_names(result: PGresult) -> list[str]:
    return [(result.fname(place) or b"").decode() for place in range(result.nfields)]


def column_comments(conn: Connection, result: PGresult) -> list[str | None]:
    """The comment of the table column behind each column of a result, whatever the query renamed it to."""
    origins = [
        [result.ftable(i) for i in range(result.nfields)],
        [result.ftablecol(i) for i in range(result.nfields)],
    ]
    query = """SELECT origin <> 0, (SELECT relnamespace = 'wvsdb'::regnamespace FROM pg_class WHERE oid = origin),
            col_description(origin, place)
        FROM unnest(%s::oid[], %s::int[]) AS columns(origin, place)"""
    return [
        text if is_ours else None if is_stored else _COMMENTS_BY_NAME.get(name)
        for name, (is_stored, is_ours, text) in zip(
            column_names(result), conn.execute(query, origins), strict=True
        )
    ]
