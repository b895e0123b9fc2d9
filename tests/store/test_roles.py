import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.support import load, rows, save, wise_rows
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.worker import run_worker

NOBODY_MAY = [
    "SELECT pg_read_file('postgresql.conf')",
    "SELECT pg_ls_dir('.')",
    "SELECT lo_import('postgresql.conf')",
    "COPY (SELECT 1) TO PROGRAM 'true'",
    "DO LANGUAGE plpython3u 'pass'",
    "CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE plpython3u AS 'return 1'",
    "CREATE TABLE wvsdb.extra ()",
    "CREATE TABLE public.extra ()",
    "ALTER TABLE wvsdb.labels DISABLE TRIGGER append_only",
    "DROP VIEW wvsdb.catalog CASCADE",
    "INSERT INTO wvsdb.model_files VALUES ('x', '')",
    "INSERT INTO wvsdb.model_promotions (model_version) SELECT * FROM wvsdb.current_model",
    "UPDATE wvsdb.installation SET digest = ''",
    "INSERT INTO wvsdb.labels (source_id, class, origin) VALUES (1, 'EA', 'someone else')",
    "INSERT INTO wvsdb.labels (source_id, class, created_by) VALUES (1, 'EA', 'someone else')",
    "INSERT INTO wvsdb.labels (source_id, class, kind) VALUES (1, 'EA', 'catalogue')",
    "DELETE FROM wvsdb.labels",
    "DELETE FROM wvsdb.classifications",
]
ONLY_LABELLERS_MAY = [
    "INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'EA')",
    "INSERT INTO wvsdb.classes (code, description) VALUES ('NOVA', 'Nova')",
]
ONLY_WORKERS_MAY = [
    "INSERT INTO wvsdb.jobs (source_id) VALUES (1)",
    "UPDATE wvsdb.sources SET n_exposures = n_exposures",
    "DELETE FROM wvsdb.photometry WHERE false",
    "UPDATE wvsdb.current_results SET class = class",
    "SELECT wvsdb.publish_results('{1}')",
    "CALL wvsdb.merge_sources(2, 1)",
]


@pytest.fixture
def log_in(classified, classified_url):
    """Connect as a login that has one of the roles."""

    def as_member_of(role):
        if not scalar(classified, "SELECT to_regrole(%s)", [f"a_{role}"]):
            classified.execute(f"CREATE ROLE a_{role} LOGIN IN ROLE wvsdb_{role}")
        return connect(make_conninfo(classified_url, user=f"a_{role}"))

    return as_member_of


@pytest.mark.parametrize(
    ("role", "allowed"), [("reader", []), ("labeller", ONLY_LABELLERS_MAY), ("worker", ONLY_WORKERS_MAY)]
)
def test_each_role_may_do_its_own_job_and_no_more(log_in, role, allowed):
    succeeded = []
    with log_in(role) as conn:
        for statement in (*NOBODY_MAY, *ONLY_LABELLERS_MAY, *ONLY_WORKERS_MAY):
            try:
                conn.execute(statement)
                succeeded.append(statement)
            except psycopg.errors.InsufficientPrivilege:
                pass
    assert succeeded == allowed


def test_a_reader_can_call_every_public_function(log_in):
    arrays = "array_agg(mjd) AS t, array_agg(mag) AS m FROM wvsdb.epochs WHERE source_id = 1 AND good"
    calls = [
        f"{name}({what})"
        for name in ("classify", "compute_features", "find_period")
        for what in ("1", "t, m")
    ]
    calls += [
        "fold(1, 0.5)",
        "light_curve(1)",
        "explain_class(1)",
        "similar_sources(1)",
        "cone(150, 40, 3600)",
    ]
    with log_in("reader") as conn:
        conn.execute("SET default_transaction_read_only = on")
        for call in calls:
            assert scalar(conn, f"SELECT count(*) FROM (SELECT {arrays}) AS star, wvsdb.{call}") > 0


def test_a_worker_can_ingest_and_classify(log_in, tmp_path):
    with log_in("worker") as conn:
        for start in (0, 20):
            load(conn, save(tmp_path / f"{start}.csv", wise_rows(frames=range(start, start + 30))))
            run_worker(conn, until_idle=True)
        assert rows(conn, "SELECT n_epochs FROM wvsdb.cone(10, 20, 1)") == [(50,)]


def test_a_labellers_word_outranks_the_model_under_their_own_name(log_in, classified):
    shown = """SELECT class, subclass, period_days, class_origin, period_origin, label
        FROM wvsdb.catalog WHERE source_id = 1"""
    with log_in("labeller") as conn:
        conn.execute("INSERT INTO wvsdb.labels (source_id, class, period_days) VALUES (1, 'RRD', 0.123)")
    expected = [("RR", "RRD", 0.123, "a_labeller", "a_labeller", "RRD")]
    assert rows(classified, shown) == expected
    classified.execute("SELECT wvsdb.publish_results('{1}')")  # as a worker does with a new result
    assert rows(classified, shown) == expected
    assert scalar(classified, "SELECT (wvsdb.classify(1)).class_origin") == "model"


def test_no_routine_takes_its_search_path_from_the_caller_or_is_open_to_all(conn):
    query = """SELECT proname FROM pg_proc WHERE pronamespace = 'wvsdb'::regnamespace AND (
        has_function_privilege('public', oid, 'EXECUTE')
        -- A body in standard SQL is bound to its objects when it is created.
        OR prosqlbody IS NULL AND coalesce(proconfig::text, '') NOT LIKE '%search_path=pg_catalog, %pg_temp%')"""
    assert rows(conn, query) == []
