import warnings

import astropy.units as u
import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from psycopg.conninfo import make_conninfo

from tests.support import rows
from wvsdb.columns import CATALOG, unit_in
from wvsdb.errors import SchemaError
from wvsdb.store.tables import metadata
from wvsdb.workflows.database import database_url as ready_url
from wvsdb.workflows.database import install_schema


def test_migrations_give_the_declared_tables(database_url):
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(database_url))
    options = {"include_schemas": True, "version_table_schema": "wvsdb", "compare_server_default": True}
    with engine.connect() as connection, warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
    engine.dispose()


def test_every_column_has_a_comment_with_a_unit_that_parses(conn):
    columns = rows(
        conn,
        """SELECT relname || '.' || attname, col_description(c.oid, attnum)
        FROM pg_attribute JOIN pg_class AS c ON c.oid = attrelid
        WHERE relnamespace = 'wvsdb'::regnamespace AND relkind IN ('r', 'v', 'c') AND attnum > 0
            AND relname <> 'alembic_version'""",
    )
    assert [name for name, comment in columns if not comment] == []
    suffixes = {"_days": u.d, "_mag": u.mag, "_deg": u.deg, "_arcsec": u.arcsec, ".ra": u.deg, "bjd": u.d}
    for name, comment in columns:
        unit = u.Unit(unit_in(comment))
        assert all(unit == expected for suffix, expected in suffixes.items() if name.endswith(suffix)), name


def test_catalog_has_the_shared_columns(conn):
    assert [column.name for column in conn.execute("TABLE wvsdb.catalog").description] == [
        f.name for f in CATALOG
    ]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE wvsdb.classifications SET class = 'EA'",
        "DELETE FROM wvsdb.classifications",
        "TRUNCATE wvsdb.classifications",
        "DELETE FROM wvsdb.labels",
        "UPDATE wvsdb.model_files SET content = ''",
        "UPDATE wvsdb.photometry SET mag1 = '{}'",
    ],
)
def test_history_cannot_be_rewritten(conn, statement):
    with pytest.raises(psycopg.errors.RestrictViolation):
        conn.execute(statement)


def test_a_named_database_is_not_set_up_unasked(database_url):
    with pytest.raises(SchemaError, match="wvsdb init"):
        ready_url(make_conninfo(database_url, dbname="postgres"))


def test_q3c_may_live_in_a_schema_of_its_own(conn, database_url):
    conn.execute(
        'DROP SCHEMA wvsdb CASCADE; DROP EXTENSION q3c; CREATE SCHEMA "Sky"; CREATE EXTENSION q3c SCHEMA "Sky"'
    )
    install_schema(database_url)
    conn.execute("INSERT INTO wvsdb.sources (name, ra, dec) VALUES ('star', 1, 2)")
    assert rows(conn, "SELECT name FROM wvsdb.cone(1, 2, 1)") == [("star",)]
