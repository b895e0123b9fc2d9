"""What the database says of one star."""

from wvsdb.columns import Row
from wvsdb.store.connection import Connection
from wvsdb.store.records import records

MAX_HISTORY = 30
_N_SIMILAR = 8
_N_CANDIDATES = 400  # each costs a pass through the forest


def catalog_row(conn: Connection, source_id: int) -> Row | None:
    """The star's row, after any merge, with its model's `simulated` and any `error` that set it aside."""
    query = """SELECT c.*, m.simulated, (SELECT error FROM wvsdb.jobs WHERE source_id = c.source_id AND failed)
        FROM wvsdb.catalog AS c LEFT JOIN wvsdb.model_versions AS m USING (model_version)
        WHERE c.source_id = wvsdb.resolve(%s::bigint)"""
    return next(iter(records(conn, query, [source_id])), None)


def aliases(conn: Connection, source_id: int) -> list[str]:
    query = """SELECT alias FROM wvsdb.source_aliases WHERE source_id = %(id)s
        UNION SELECT designation FROM wvsdb.wise_entries WHERE source_id = %(id)s AND designation IS NOT NULL
        EXCEPT SELECT name FROM wvsdb.sources WHERE source_id = %(id)s ORDER BY 1"""
    return [alias for (alias,) in conn.execute(query, {"id": source_id})]


def labels(conn: Connection, source_id: int) -> list[Row]:
    query = "SELECT * FROM wvsdb.matched_labels WHERE source_id = %s ORDER BY label_id DESC"
    return records(conn, query, [source_id])


def history(conn: Connection, source_id: int) -> list[Row]:
    """Its latest classifications, with those of the sources that it absorbed."""
    query = """SELECT c.*, m.simulated
        FROM wvsdb.classifications AS c JOIN wvsdb.model_versions AS m USING (model_version)
        WHERE c.source_id = ANY (
            %(id)s::bigint || ARRAY(SELECT source_id FROM wvsdb.source_redirects WHERE merged_into = %(id)s))
        ORDER BY classification_id + 0 DESC LIMIT %(limit)s  -- + 0, or the planner may walk the whole key"""
    return records(conn, query, {"id": source_id, "limit": MAX_HISTORY})


def explanation(conn: Connection, source_id: int, model_version: str) -> list[Row]:
    """The training mix, then each feature's share of the vote, largest first."""
    return records(conn, "SELECT * FROM wvsdb.explain_class(%s, NULL, %s)", [source_id, model_version])


def similar(conn: Connection, source_id: int, model_version: str) -> list[Row]:
    query = "SELECT * FROM wvsdb.similar_sources(%s, %s, %s, %s)"
    return records(conn, query, [source_id, _N_SIMILAR, model_version, _N_CANDIDATES])
