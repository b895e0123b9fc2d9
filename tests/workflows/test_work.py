import dataclasses
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support import load, rows, save, wise_rows, worker_pids
from wvsdb.starter import starter_model
from wvsdb.store import models, queue
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows import worker
from wvsdb.workflows.worker import run_worker

STALE = "SELECT count(*) FROM wvsdb.catalog WHERE flags && '{stale,not_yet_classified}'"


def promote_another_model(conn):
    model = dataclasses.replace(starter_model(), title="another")
    models.save(conn, model)
    models.promote(conn, model.name)
    return model.name


@pytest.fixture
def three_stars(conn, tmp_path):
    load(conn, save(tmp_path / "a.csv", *(wise_rows(ra) for ra in (10, 20, 30))))
    return conn


def test_new_photometry_outdates_its_source_alone(three_stars, tmp_path):
    conn = three_stars
    run_worker(conn, until_idle=True)
    load(conn, save(tmp_path / "b.csv", wise_rows(10, frames=range(30, 50)), wise_rows(20)))
    assert rows(conn, "SELECT ra FROM wvsdb.jobs JOIN wvsdb.sources USING (source_id)") == [(10,)]
    assert scalar(conn, STALE) == 1
    run_worker(conn, until_idle=True)
    assert scalar(conn, STALE) == 0
    history = """SELECT photometry_version, is_current, cardinality(paths) FROM wvsdb.provenance
        WHERE source_id = (SELECT source_id FROM wvsdb.cone(10, 20, 1)) ORDER BY 1"""
    assert rows(conn, history) == [(1, False, 1), (2, True, 2)]
    assert scalar(conn, "SELECT count(*) FROM wvsdb.photometry") == 3  # the superseded row has gone


def test_a_promotion_reclassifies_without_measuring_again(classified, monkeypatch):
    name = promote_another_model(classified)
    assert scalar(classified, STALE) == 40
    monkeypatch.delattr(worker, "measure_curve")
    run_worker(classified, until_idle=True)
    assert rows(classified, "SELECT DISTINCT model_version FROM wvsdb.catalog") == [(name,)]
    assert rows(classified, "SELECT count(*) FROM wvsdb.classifications GROUP BY model_version") == [
        (40,),
        (40,),
    ]


@pytest.mark.parametrize("event", ["load", "promotion"])
def test_a_change_while_a_job_runs_is_not_lost(three_stars, database_url, tmp_path, monkeypatch, event):
    decide = worker.decide

    def interrupted(*arguments, **options):
        monkeypatch.undo()
        with connect(database_url) as other:
            if event == "load":
                load(other, save(tmp_path / "b.csv", wise_rows(10, frames=range(30, 50))))
            else:
                promote_another_model(other)
                queue.run_sweeps(other)
        return decide(*arguments, **options)

    monkeypatch.setattr(worker, "decide", interrupted)
    run_worker(three_stars, until_idle=True)
    assert worker.decide is decide
    assert scalar(three_stars, STALE) == 0


def test_a_job_that_changes_nothing_adds_no_history(classified):
    queue.enqueue(classified, [1, 2])
    run_worker(classified, until_idle=True)
    assert scalar(classified, "SELECT count(*) FROM wvsdb.classifications") == 40


def test_a_source_that_fails_is_set_aside_and_can_be_retried(three_stars, monkeypatch):
    measure = worker.measure_curve
    monkeypatch.setattr(worker, "measure_curve", lambda curve: 1 / 0 if curve.ra == 20 else measure(curve))
    run_worker(three_stars, until_idle=True)
    assert scalar(three_stars, STALE) == 1
    assert "ZeroDivisionError" in scalar(
        three_stars, "SELECT value FROM wvsdb.status WHERE topic = 'set aside'"
    )
    monkeypatch.undo()
    assert queue.retry_failed(three_stars) == 1
    run_worker(three_stars, until_idle=True)
    assert scalar(three_stars, STALE) == 0


def test_a_source_that_kills_its_workers_is_singled_out(three_stars, database_url, monkeypatch):
    measure = worker.measure_curve
    monkeypatch.setattr(
        worker, "measure_curve", lambda curve: sys.exit(9) if curve.ra == 20 else measure(curve)
    )
    deaths = 0
    while not queue.is_idle(three_stars):
        try:
            with connect(database_url) as own:
                run_worker(own, until_idle=True)
        except SystemExit:
            deaths += 1
    assert deaths == queue.MAX_ATTEMPTS
    assert rows(three_stars, "SELECT ra FROM wvsdb.catalog WHERE class IS NULL") == [(20,)]


def test_a_live_workers_jobs_are_not_taken(three_stars, database_url):
    queue.register_worker(three_stars)
    assert queue.claim(three_stars, 2) == [1, 2]
    with connect(database_url) as other:
        queue.register_worker(other)
        assert queue.claim(other, 2) == [3]


def test_no_more_workers_start_than_would_find_a_job(classified):
    for n_jobs, n_workers in ((0, 0), (1, 1), (queue.FIRST_BATCH + 1, 2), (40, 4)):
        queue.enqueue(classified, range(1, n_jobs + 1))
        assert queue.workers_needed(classified, 4) == n_workers
    promote_another_model(classified)
    assert queue.workers_needed(classified, 64) == 64


def test_too_little_data_gives_null_features_and_unknown(conn, tmp_path):
    load(conn, save(tmp_path / "a.csv", wise_rows(frames=range(3))))
    run_worker(conn, until_idle=True)
    [(class_code, flags, period)] = rows(conn, "SELECT class, flags, period_days FROM wvsdb.catalog")
    assert (class_code, period) == ("unknown", None)
    assert "too_few_points" in flags
    assert rows(conn, "SELECT gls_period_days, stetson_l FROM wvsdb.features") == [(None, None)]


def test_the_command_replaces_a_killed_worker_and_stops_cleanly(classified, classified_url):
    def wait_for(query):
        deadline = time.monotonic() + 120
        while not scalar(classified, query):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    command = [sys.executable, "-m", "wvsdb", "work", "--jobs", "1", "--url", classified_url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as supervisor:
        try:
            wait_for("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = pid")
            [child] = worker_pids(supervisor.pid)
            os.kill(child, signal.SIGKILL)
            promote_another_model(classified)
            wait_for(f"SELECT ({STALE}) = 0")
        finally:
            os.killpg(supervisor.pid, signal.SIGINT)
        assert supervisor.communicate(timeout=60)[1] == "Stopped. What is left stays queued.\n"
        assert supervisor.returncode == 0
