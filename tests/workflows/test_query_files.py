import astropy.units as u
import psycopg
import pyarrow.parquet as pq
import pytest

from tests.readers import read_astropy, values_of
from tests.support import records
from wvsdb.errors import InputError
from wvsdb.store import streaming
from wvsdb.store.connection import scalar
from wvsdb.workflows.query_files import write_query


def written(conn, query, folder):
    n_rows = write_query(conn, query, folder / "rows.parquet", overwrite=True)
    rows = pq.read_table(folder / "rows.parquet").to_pylist()
    assert len(rows) == n_rows
    return rows


@pytest.mark.parametrize("n_rows", [0, 1, 99, 100, 101, 1000])
def test_streamed_rows_are_those_that_psycopg_fetches(conn, tmp_path, monkeypatch, n_rows):
    monkeypatch.setattr(streaming, "BATCH_ROWS", 100)
    query = f"""SELECT CASE WHEN i % 3 > 0 THEN repeat('é%', i % 300) END AS t, nullif(i % 5, 0)::int2 AS small,
        CASE WHEN i % 7 > 0 THEN hashint8extended(i, 0) END AS big, nullif(i % 4, 0) > 1 AS b, (i / 8.0)::real AS r, i,
        CASE WHEN i % 2 = 0 THEN sqrt(i) END AS x FROM generate_series(1, {n_rows}) AS i;"""
    assert written(conn, query, tmp_path) == records(conn, query)


@pytest.mark.parametrize("script", ["{}", "{} -- comment", "SET timezone = 'UTC'; {}; -- not streamed"])
def test_other_types_and_repeated_names(conn, tmp_path, script):
    conn.execute("SET timezone = 'UTC'")
    query = """SELECT 2569127201351021166::numeric AS id, 0.25 AS id, NULL::numeric AS none,
        ARRAY['a', NULL, 'b'] AS list,
        '{"a": 1}'::jsonb AS j, '2020-01-02 03:04:05Z'::timestamptz AS t, 'x' AS literal"""
    assert written(conn, script.format(query), tmp_path) == [
        {
            **{"id": 2569127201351021166, "id_2": 0.25, "none": None, "list": "a,,b", "j": '{"a": 1}'},
            **{"t": "2020-01-02T03:04:05+00:00", "literal": "x"},
        }
    ]


def test_a_change_runs_once(conn, tmp_path):
    conn.execute("CREATE TEMP TABLE mine (n int)")
    for query in (
        "INSERT INTO mine VALUES (1) RETURNING n",
        "WITH i AS (INSERT INTO mine VALUES (1) RETURNING n) TABLE i",
    ):
        assert written(conn, query, tmp_path) == [{"n": 1}]
    assert scalar(conn, "SELECT count(*) FROM mine") == 2


def test_a_failure_leaves_the_old_file_and_a_usable_connection(conn, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("old")
    for query, options, error, message in [
        ("SELECT 1", {}, InputError, "--overwrite"),
        (
            "SELECT 1 / (30000 - i) FROM generate_series(1, 40000) AS i",
            {"overwrite": True},
            psycopg.DataError,
            "zero",
        ),
        (
            "SELECT 1 / (1 - i) FROM generate_series(1, 2) AS i",
            {"overwrite": True},
            psycopg.DataError,
            "zero",
        ),
        ("SELECT nonsense", {"overwrite": True}, psycopg.ProgrammingError, "LINE 1: SELECT nonsense"),
        ("SET jit = off", {"overwrite": True}, InputError, "no table"),
    ]:
        with pytest.raises(error, match=message):
            write_query(conn, query, path, **options)
    with pytest.raises(InputError, match="names no format"):
        write_query(conn, "SELECT 1", tmp_path / "rows.xls")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_command_keeps_units_through_a_rename(classified, classified_url, run_wvsdb, tmp_path):
    query = "SELECT name, period_days AS p, 2 * ra AS twice FROM wvsdb.catalog ORDER BY name"
    done = run_wvsdb("sql", query, "--output", tmp_path / "a b.vot", "--url", classified_url)
    table = read_astropy(tmp_path / "a b.vot")
    assert (done.stdout, table["p"].unit, table["p"].meta["ucd"], table["twice"].unit) == (
        "",
        u.d,
        "time.period",
        None,
    )
    assert values_of(table)["p"] == [row["p"] for row in records(classified, query)]


def test_a_write_that_fails_midway_frees_the_connection(conn, tmp_path, monkeypatch):
    def full_disk(self, batch):
        raise OSError("No space left on device")

    monkeypatch.setattr("pyarrow.ipc.RecordBatchStreamWriter.write_batch", full_disk)
    with pytest.raises((OSError, InputError), match="No space") as failure:
        write_query(conn, "SELECT generate_series(1, 100000)", tmp_path / "numbers.csv")
    assert not conn.lock.locked(), failure
    assert conn.execute("SELECT 1").fetchone() == (1,)
    assert not list(tmp_path.iterdir())
