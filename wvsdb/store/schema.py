"""Create or upgrade everything in schema `wvsdb`, leaving users' own objects and grants alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from psycopg import sql

import wvsdb
from wvsdb.columns import FIELDS
from wvsdb.science.classes import BUILT_IN_CLASSES
from wvsdb.science.features import FEATURE_VERSION
from wvsdb.store import feature_views
from wvsdb.store.connection import Connection, Lock, connect, lock_until_commit, scalar
from wvsdb.store.installed import data_folder, package_digest, refuse_newer
from wvsdb.store.tables import SCHEMA, metadata

LOCK_SECONDS = 0.3  # under other sessions' deadlock_timeout, so that the upgrade is the one to give way


@contextmanager
def installing(url: str) -> Iterator[Connection]:
    """Install the schema, then yield its still open transaction, so that all of an upgrade or none is seen.

    If other sessions are in the way, it raises LockNotAvailable or DeadlockDetected, and can be tried again.
    """
    conn = connect(url)
    conn.autocommit = False
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: conn, poolclass=sa.NullPool)
    with engine.begin() as transaction:
        lock_until_commit(conn, Lock.INSTALL)
        refuse_newer(conn)
        _lock_everything(conn)
        _create_extensions(conn)
        _migrate(transaction)
        _store_classes(conn)
        feature_views.install(conn)
        for path in sorted(data_folder("db").glob("*.sql")):
            conn.execute(path.read_bytes())
        _comment_columns(conn)
        conn.execute(
            """INSERT INTO wvsdb.installation (wvsdb_version, digest, feature_version) VALUES (%s, %s, %s)
            ON CONFLICT (only_row) DO UPDATE SET (wvsdb_version, digest, feature_version)
                = (excluded.wvsdb_version, excluded.digest, excluded.feature_version)""",
            [wvsdb.__version__, package_digest(), FEATURE_VERSION],
        )
        yield conn


def _lock_everything(conn: Connection) -> None:
    """Take every lock at the start, views first as a query does, so that other sessions wait and none fails."""
    # Autovacuum gives way only to a session that has waited for its deadlock_timeout.
    conn.execute(
        f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'; SET LOCAL deadlock_timeout = '{LOCK_SECONDS / 3}s'"
    )
    # The ALTER changes nothing. LOCK would go on to a view's tables before the other views.
    statements = scalar(
        conn,
        """SELECT string_agg(
            format(CASE relkind WHEN 'v' THEN 'ALTER VIEW %s SET SCHEMA wvsdb' ELSE 'LOCK %s' END, oid::regclass),
            ';' ORDER BY relkind DESC, oid DESC)
        FROM pg_class WHERE relnamespace = to_regnamespace('wvsdb') AND relkind IN ('v', 'r')""",
    )
    conn.execute(f"{statements or ''}; SET LOCAL lock_timeout = DEFAULT")


def _create_extensions(conn: Connection) -> None:
    conn.execute(
        """CREATE EXTENSION IF NOT EXISTS plpython3u;
        CREATE EXTENSION IF NOT EXISTS q3c SCHEMA public;
        CREATE SCHEMA IF NOT EXISTS wvsdb"""
    )
    q3c_schema = scalar(
        conn, "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'q3c'"
    )
    conn.execute("SELECT set_config('search_path', %s, true)", [f"pg_catalog, {q3c_schema}, pg_temp"])


def _migrate(transaction: sa.Connection) -> None:
    config = Config(attributes={"connection": transaction})
    config.set_main_option("script_location", str(data_folder("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def _store_classes(conn: Connection) -> None:
    conn.cursor().executemany(
        """INSERT INTO wvsdb.classes (code, parent, description, periodic, built_in) VALUES (%s, %s, %s, %s, true)
        ON CONFLICT (code) DO UPDATE SET description = excluded.description WHERE classes.built_in""",
        [(entry.code, entry.parent, entry.description, entry.periodic) for entry in BUILT_IN_CLASSES],
    )


def _comment_columns(conn: Connection) -> None:
    """Comment each table from its definition, then each still bare column of a view or type by its name."""
    comments: list[tuple[str, tuple[str, ...], str | None]] = []
    by_name: dict[str, str | None] = {}
    for table in metadata.tables.values():
        comments.append(("TABLE", (table.name,), table.comment))
        comments += [("COLUMN", (table.name, column.name), column.comment) for column in table.columns]
        by_name |= {column.name: column.comment for column in table.columns}
    by_name |= feature_views.comments(conn) | {name: field.comment for name, field in FIELDS.items()}
    bare_columns = conn.execute(
        """SELECT relname, attname FROM pg_attribute JOIN pg_class AS c ON c.oid = attrelid
        WHERE relnamespace = 'wvsdb'::regnamespace AND relkind IN ('v', 'c') AND attnum > 0
            AND col_description(c.oid, attnum) IS NULL"""
    )
    comments += [("COLUMN", (view, name), by_name[name]) for view, name in bare_columns if name in by_name]
    conn.execute(
        sql.SQL(";").join(
            sql.SQL("COMMENT ON {} {} IS {}").format(sql.SQL(kind), sql.Identifier(SCHEMA, *name), text)
            for kind, name, text in comments
        )
    )
