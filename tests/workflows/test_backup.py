import pytest

from tests.support import load, rows, save, wise_rows
from wvsdb.errors import InputError, ServerError
from wvsdb.store.connection import connect, scalar
from wvsdb.store.tables import metadata
from wvsdb.workflows.backup import backup, restore
from wvsdb.workflows.worker import run_worker


def contents(conn):
    tables = [*metadata.tables, "public.mine"]
    return {
        table: scalar(conn, f"SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {table} t")
        for table in tables
    }


def test_a_restored_database_is_the_same_and_goes_on_working(
    classified, classified_url, database_url, tmp_path
):
    classified.execute(
        """INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'EA');
        CREATE VIEW public.mine AS SELECT * FROM wvsdb.cone(150, 40, 1800);
        CREATE ROLE "Dr. Who" LOGIN; GRANT SELECT ON public.mine TO "Dr. Who" """
    )
    backup(classified_url, tmp_path / "backup")
    classified.execute('DROP OWNED BY "Dr. Who"; DROP ROLE "Dr. Who"')  # as on another server

    assert restore(database_url, tmp_path / "backup") == ['"Dr. Who"']
    with connect(database_url) as conn:
        assert contents(conn) == contents(classified)
        assert scalar(conn, "SELECT has_table_privilege('Dr. Who', 'public.mine', 'SELECT')")
        load(conn, save(tmp_path / "a.csv", wise_rows()))
        run_worker(conn, until_idle=True)
        assert rows(conn, "SELECT source_id, n_epochs FROM wvsdb.cone(10, 20, 1)") == [(41, 30)]


def test_nothing_is_overwritten_or_half_restored(classified, classified_url, conn, database_url, tmp_path):
    path = tmp_path / "new folder" / "backup"
    backup(classified_url, path)
    with pytest.raises(InputError, match="exists"):
        backup(classified_url, path)
    with pytest.raises(InputError, match="not empty"):
        restore(classified_url, path)
    assert scalar(classified, "SELECT count(*) FROM wvsdb.sources") == 40

    path.write_bytes(path.read_bytes()[:-50_000])
    with pytest.raises(ServerError, match="end of file"):
        restore(database_url, path)
    assert scalar(conn, "SELECT count(*) FROM wvsdb.sources") == 0
