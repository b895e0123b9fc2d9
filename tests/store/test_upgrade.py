"""A filled database meets a later wvsdb, and an earlier one."""

import dataclasses
import shutil

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from psycopg import sql

from tests.release_support import frozen_state, promote_variant
from tests.support import rows
from wvsdb.errors import SchemaError
from wvsdb.science.features import FEATURE_VERSION, FEATURES, Feature
from wvsdb.server import EmbeddedServer, runtime
from wvsdb.starter import starter_model
from wvsdb.store import feature_views, installed, models, schema
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows import database
from wvsdb.workflows.database import install_schema
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.release import create
from wvsdb.workflows.schedule import add_schedule
from wvsdb.workflows.worker import run_worker

MIGRATIONS = installed.data_folder("migrations")
LATER_MIGRATION = """
from alembic import op

revision, down_revision = "9000", "{head}"


def upgrade():
    op.execute("ALTER TABLE wvsdb.sources ADD shouted text; UPDATE wvsdb.sources SET shouted = upper(name)")
    {ending}
"""


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    def add(ending=""):
        shutil.copytree(installed.data_folder("db"), tmp_path / "db")
        versions = shutil.copytree(MIGRATIONS, tmp_path / "migrations") / "versions"
        head = ScriptDirectory(str(MIGRATIONS)).get_current_head()
        (versions / "9000_later.py").write_text(LATER_MIGRATION.format(head=head, ending=ending))
        monkeypatch.setattr(schema, "data_folder", tmp_path.joinpath)

    return add


def create_first_tables(url):
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(url), poolclass=sa.NullPool
    )
    with engine.begin() as transaction:
        transaction.exec_driver_sql("DROP SCHEMA wvsdb CASCADE; CREATE SCHEMA wvsdb")
        config = Config(attributes={"connection": transaction})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")


def selections(conn):
    """For each table, the SQL of its name and of the columns that it has now."""
    query = """SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
        FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
        WHERE table_schema = 'wvsdb' AND table_type = 'BASE TABLE' AND table_name <> 'alembic_version' GROUP BY 1"""
    return {
        table: (sql.Identifier("wvsdb", table), sql.SQL(", ").join(map(sql.Identifier, columns)))
        for table, columns in rows(conn, query)
    }


def digests(conn, tables):
    query = sql.SQL("SELECT md5(ROW({1})::text) FROM {0} ORDER BY 1")
    return {table: rows(conn, query.format(*parts)) for table, parts in tables.items()}


def test_the_first_tables_pass_through_every_migration_with_all_their_rows(
    classified, simulated_field, conn, database_url, add_migration, monkeypatch
):
    monkeypatch.setattr(create, "frozen_documents", lambda *_: {})
    import_labels(classified, simulated_field.truth)
    promote_variant(classified, title="mine")
    run_worker(classified, until_idle=True)
    create.create_release(classified, "DR1")
    add_schedule(classified, "labels", "@monthly", ["labels", "fetch"])

    create_first_tables(database_url)
    tables = selections(conn)
    conn.execute("SET session_replication_role = replica")  # so that the tables may be filled in any order
    for parts in tables.values():
        with (
            classified.cursor().copy(sql.SQL("COPY {} ({}) TO STDOUT").format(*parts)) as source,
            conn.cursor().copy(sql.SQL("COPY {} ({}) FROM STDIN").format(*parts)) as target,
        ):
            for block in source:
                target.write(block)
    before = digests(conn, tables)
    assert all(before[table] for table in ("photometry", "labels", "model_files", "releases", "schedules"))

    add_migration()
    install_schema(database_url)

    assert scalar(conn, "SELECT count(shouted) FROM wvsdb.sources") == 40
    assert digests(conn, tables) == before
    assert frozen_state(conn, "DR1") == frozen_state(classified, "DR1")
    for query in ("TABLE wvsdb.catalog ORDER BY 1", "SELECT * FROM wvsdb.classify(1)"):
        assert rows(conn, query) == rows(classified, query)


def test_an_upgrade_that_fails_changes_nothing(classified, classified_url, add_migration):
    before = selections(classified)
    add_migration(ending="op.execute('SELECT 1 / 0')")
    with pytest.raises(sa.exc.DataError):
        install_schema(classified_url)
    assert selections(classified) == before
    assert installed.is_current(classified)


def test_an_upgrade_keeps_data_and_users_views_grants_and_tables(classified, classified_url, monkeypatch):
    classified.execute(
        """CREATE TABLE public.mine AS SELECT source_id FROM wvsdb.sources;
        CREATE VIEW public.joined AS SELECT c.*, f.stetson_l
            FROM wvsdb.catalog c JOIN wvsdb.features f USING (source_id);
        CREATE VIEW public.computed AS SELECT * FROM wvsdb.compute_features(1);
        CREATE VIEW public.nearby AS SELECT * FROM wvsdb.cone(150, 40, 3600);
        GRANT SELECT ON wvsdb.catalog TO pg_monitor;
        GRANT EXECUTE ON FUNCTION wvsdb.fold TO PUBLIC"""
    )
    queries = [f"SELECT * FROM public.{name} ORDER BY source_id" for name in ("mine", "computed", "nearby")]
    before = [[row[:20] for row in rows(classified, query)] for query in queries]

    # The next version drops one feature and adds another.
    monkeypatch.setattr(feature_views, "FEATURES", (Feature("new_mag", "mag", "New."), *FEATURES[1:]))
    monkeypatch.setattr(schema, "FEATURE_VERSION", FEATURE_VERSION + 1)
    install_schema(classified_url)

    with connect(classified_url) as conn:
        assert [[row[:20] for row in rows(conn, query)] for query in queries] == before
        assert rows(conn, "SELECT count(new_mag), count(n_epochs) FROM wvsdb.features") == [(0, 40)]
        assert scalar(conn, "SELECT count(*) FROM public.joined WHERE 'stale' = ANY (flags)") == 40
        assert scalar(conn, "SELECT count(*) FROM wvsdb.sweeps") == 1
        assert scalar(conn, "SELECT has_table_privilege('pg_monitor', 'wvsdb.catalog', 'SELECT')")
        assert scalar(conn, "SELECT has_function_privilege('pg_monitor', 'wvsdb.fold'::regproc, 'EXECUTE')")


def test_a_new_starter_replaces_the_old_one_but_not_a_users_model(conn):
    second, third = (dataclasses.replace(starter_model(), title=title) for title in ("second", "third"))
    models.install_starter(conn, second)
    assert models.current(conn) == second.name
    promote_variant(conn, title="mine")
    models.install_starter(conn, third)
    assert models.current(conn).startswith("mine-")


def test_a_model_whose_features_are_gone_gives_way_to_the_starter(classified, classified_url, caplog):
    promote_variant(classified, title="mine", feature_names=("gone", *starter_model().feature_names[1:]))
    install_schema(classified_url)
    assert "does not measure: gone" in caplog.text
    assert models.current(classified) == starter_model().name
    run_worker(classified, until_idle=True)


def test_an_upgrade_names_the_session_that_holds_it_up(database_url, monkeypatch):
    monkeypatch.setattr(database, "UPGRADE_WAIT_SECONDS", 0)
    with psycopg.connect(database_url, application_name="a notebook") as reader:
        reader.execute("TABLE wvsdb.features")
        with pytest.raises(SchemaError, match=f"process {reader.info.backend_pid} of postgres in a notebook"):
            install_schema(database_url)


def test_an_upgrade_waits_for_no_lock_once_it_has_begun(conn, database_url, monkeypatch):
    """Or a query that had begun meanwhile could be ended as a deadlock."""
    unlocked = """SELECT relname FROM pg_class WHERE relnamespace = 'wvsdb'::regnamespace AND relkind IN ('r', 'v')
        AND oid NOT IN (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL)"""
    seen = []
    monkeypatch.setattr(schema, "_migrate", lambda _: seen.append(rows(conn, unlocked)))
    install_schema(database_url)
    assert seen == [[]]


@pytest.mark.parametrize(
    "change",
    [
        "alembic_version SET version_num = '9999'",
        "installation SET wvsdb_version = '99.0'",
        "installation SET feature_version = feature_version + 1",
    ],
)
def test_a_newer_database_is_refused(conn, database_url, change):
    conn.execute(f"UPDATE wvsdb.{change}; UPDATE wvsdb.installation SET digest = 'newer'")
    for use in (database.database_url, database.initialise, install_schema):
        with pytest.raises(SchemaError, match=r"newer wvsdb .* Upgrade wvsdb"):
            use(database_url)
    assert scalar(conn, "SELECT digest FROM wvsdb.installation") == "newer"


def test_an_older_wvsdb_does_not_give_the_embedded_server_its_code(tmp_path, monkeypatch):
    server = EmbeddedServer(tmp_path)
    try:
        url = server.start()
        install_schema(url)
        with connect(url) as conn:
            conn.execute("UPDATE wvsdb.installation SET wvsdb_version = '99.0', digest = 'newer'")
        stamp = tmp_path / "server" / "runtime" / "stamp"
        monkeypatch.setattr(runtime, "_client_stamp", lambda: "older")
        with pytest.raises(SchemaError, match="newer wvsdb"):
            database.start_embedded(server)
        assert stamp.read_text() != "older"
        assert server.stop()
        with pytest.raises(SchemaError, match="newer wvsdb"):
            database.start_embedded(server)
        assert not server.status().running
    finally:
        server.stop()
