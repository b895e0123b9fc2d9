"""The views that give each stored feature a named column. They follow the registry, so are not in `db/`."""

from psycopg import sql

from wvsdb.columns import comment
from wvsdb.science.features import FEATURES
from wvsdb.store.connection import Connection

_VIEWS = """
CREATE OR REPLACE VIEW wvsdb.feature_history AS
SELECT source_id, photometry_version, feature_version, system, period_verdict, rival_kind, flags, {columns}
FROM wvsdb.measurements;
COMMENT ON VIEW wvsdb.feature_history IS
    'The features behind every classification, past and present. NULL where one cannot be measured.';

CREATE OR REPLACE VIEW wvsdb.features AS
SELECT f.* FROM wvsdb.feature_history AS f
JOIN wvsdb.current_results USING (source_id, photometry_version, feature_version);
COMMENT ON VIEW wvsdb.features IS 'One row a source: the features behind its row in `catalog`.';
"""


def install(conn: Connection) -> None:
    """Give each new feature the next slot, so that the views only ever gain columns, at the end."""
    conn.cursor().executemany(
        """INSERT INTO wvsdb.feature_slots (slot, name, description)
        SELECT coalesce(max(slot), 0) + 1, %s, %s FROM wvsdb.feature_slots
        ON CONFLICT (name) DO UPDATE SET description = excluded.description""",
        [(feature.name, comment(feature.doc, feature.unit)) for feature in FEATURES],
    )
    columns = [
        sql.SQL("nullif(feature_values[{}], 'NaN') AS {}").format(slot, sql.Identifier(name))
        for slot, name in conn.execute("SELECT slot, name FROM wvsdb.feature_slots ORDER BY slot")
    ]
    conn.execute(sql.SQL(_VIEWS).format(columns=sql.SQL(", ").join(columns)))


def comments(conn: Connection) -> dict[str, str | None]:
    return dict(conn.execute("SELECT name, description FROM wvsdb.feature_slots").fetchall())
