import json
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support import rows, save, wise_rows
from wvsdb.cli import run
from wvsdb.errors import InputError
from wvsdb.store import schedules
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.release import create, manifest
from wvsdb.workflows.schedule import MAX_DEATHS, add_schedule, next_time, run_if_due
from wvsdb.workflows.watch import ingest_new

OUTCOMES = "SELECT outcome FROM wvsdb.schedule_runs ORDER BY run_id"


@pytest.fixture
def overdue(conn, monkeypatch):
    """Schedule 1, hourly, after a week of downtime."""
    monkeypatch.setenv("WVSDB_URL", "")  # restored afterwards, since a run sets it
    add_schedule(conn, "hourly", "@hourly", ["release", "create", "DR-{date}"])
    conn.execute("UPDATE wvsdb.schedules SET next_run_at = '2026-03-04 05:00+00'")
    return conn


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("*/5 * * * *", "2027-01-02 10:50"),
        ("30 2 * * mon", "2027-01-04 02:30"),
        ("@monthly", "2027-02-01 00:00"),
    ],
)
def test_timetables(cron, expected):
    assert f"{next_time(cron, datetime(2027, 1, 2, 10, 46, tzinfo=UTC)):%Y-%m-%d %H:%M}" == expected


@pytest.mark.parametrize("cron", ["often", "61 * * * *", "0 0 30 2 *", "0 3 * * * *"])
def test_impossible_timetables(cron):
    with pytest.raises(InputError, match="timetable"):
        next_time(cron, datetime.now(UTC))


def test_missed_times_are_caught_up_once_however_many_workers_there_are(overdue, database_url):
    commands = []

    def worker(_):
        with connect(database_url) as conn:
            run_if_due(conn, database_url, 1, runner)

    def runner(command):
        commands.append(command)
        with ThreadPoolExecutor(3) as pool:  # others arrive while this one runs
            list(pool.map(worker, range(3)))
        assert schedules.unclaimed(overdue) == []
        return 0

    worker(0)
    worker(1)
    assert commands == [["release", "create", "DR-2026-03-04"]]
    assert rows(overdue, OUTCOMES) == [("done",)]
    assert scalar(overdue, "SELECT next_run_at > now() FROM wvsdb.schedules")


def test_an_interrupted_run_stays_due_and_one_that_always_dies_is_given_up(overdue, database_url):
    for ending in (KeyboardInterrupt, *[SystemExit] * MAX_DEATHS):

        def runner(command, ending=ending):
            raise ending

        with pytest.raises(ending):
            run_if_due(overdue, database_url, 1, runner)
        assert schedules.unclaimed(overdue) == [1]
    run_if_due(overdue, database_url, 1, runner)
    assert rows(overdue, OUTCOMES) == [("interrupted",), *[(None,)] * MAX_DEATHS, ("failed",)]
    assert schedules.unclaimed(overdue) == []
    assert run(["status", "--retry", "--url", database_url]) == 0
    assert schedules.unclaimed(overdue) == [1]


def test_a_release_that_was_cut_short_is_finished(conn, database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("WVSDB_URL", "")
    monkeypatch.setattr(create, "frozen_documents", lambda *_: {})
    folder = tmp_path / "dr"
    add_schedule(conn, "dr", "@monthly", ["release", "create", "DR1", f"--export={folder}", "--formats=csv"])
    schedules.make_due(conn, "dr")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(manifest, "write_manifest", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run_if_due(conn, database_url, 1, run)
    assert (scalar(conn, "SELECT release FROM wvsdb.releases"), folder.exists()) == ("DR1", False)
    with pytest.raises(KeyboardInterrupt):
        run_if_due(conn, database_url, 1, lambda command: interrupt(run(command)))
    assert (folder / "catalog.csv").is_file()
    run_if_due(conn, database_url, 1, run)
    schedules.make_due(conn, "dr")  # a later run may not pass the old release off as its own
    run_if_due(conn, database_url, 1, run)
    assert rows(conn, OUTCOMES) == [("interrupted",), ("interrupted",), ("done",), ("failed",)]


def test_a_file_is_left_until_it_is_complete_and_read_only_once(conn, tmp_path):
    def outcomes(quiet_seconds=0):
        return [report.outcome for report in ingest_new(conn, [tmp_path], quiet_seconds=quiet_seconds)]

    assert outcomes() == []
    text = wise_rows().to_csv(index=False)
    with (tmp_path / "a.csv").open("w") as stream:
        stream.write(text[:500])
        stream.flush()
        assert outcomes() == ["still being written"]
        stream.write(text[500:])
    os.utime(tmp_path / "a.csv", (0, 0))  # as a copying program does
    assert outcomes(quiet_seconds=600) == ["still being written"]
    (tmp_path / "bad.csv").write_text("no,photometry\n1,2\n")
    assert outcomes() == ["loaded", "refused"]
    assert outcomes() == []
    save(tmp_path / "a.csv", wise_rows(frames=range(40)))
    assert outcomes() == ["loaded"]
    assert scalar(conn, "SELECT count(*) FROM wvsdb.epochs") == 40


def test_work_runs_a_watched_folder_and_classifies_what_it_brings(run_wvsdb, conn, database_url, tmp_path):
    environment = {"env": os.environ | {"WVSDB_URL": database_url}}
    save(tmp_path / "inbox" / "a.csv", wise_rows())
    run_wvsdb(
        "schedule",
        "add",
        "inbox",
        "@daily",
        "ingest",
        "inbox",
        "--quiet-seconds=0",
        cwd=tmp_path,
        **environment,
    )
    lost = save(tmp_path / "nowhere.csv", wise_rows())
    run_wvsdb("schedule", "add", "lost", "@daily", "ingest", lost, **environment)
    lost.unlink()
    conn.execute("UPDATE wvsdb.schedules SET next_run_at = now()")
    assert "Classified 1 source" in run_wvsdb("work", "--until-idle", "--jobs", 1, **environment).stderr
    listed = json.loads(run_wvsdb("schedule", "list", "--format", "json", **environment).stdout)
    assert [row["last_outcome"] for row in listed] == ["done", "failed"]
    assert "nowhere.csv" in scalar(
        conn, "SELECT value FROM wvsdb.status WHERE topic = 'schedule' AND item = 'lost'"
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["sql", "SELECT 1"], "cannot be scheduled"),
        (["ingest", "x", "--url=y"], "--url"),
        (["ingest", "--oops"], "--oops"),
        (["fetch"], "Give one of"),
        (["fetch", "--targets", "absent.csv"], "no file or folder absent.csv"),
        (["ingest", "absent"], "no file or folder absent"),
        (["scan", "absent"], "no file or folder absent"),
        (["fetch", "--cone", "10", "10", "5000"], "radius must be"),
        (["release", "create", "bad name {date}{time}"], "cannot name a release"),
        (["labels", "fetch", "gvcs"], "gvcs"),
        (["backup", "all.dump"], "Put {date}"),
        (["backup", "{date}.dump"], "Put {time}"),
        (["release", "create", "DR-{time}"], "Put {date}"),
        (["release", "create", "DR-{date}-{time}", "--export", "out"], "out exists already"),
    ],
)
def test_a_command_is_checked_when_it_is_added(conn, database_url, capsys, command, message):
    assert run(["schedule", "add", "--url", database_url, "name", "0 3,15 * * *", *command]) != 0
    assert message in capsys.readouterr().err
    assert scalar(conn, "SELECT count(*) FROM wvsdb.schedules") == 0


def test_the_schedules_of_the_manual_are_accepted(conn, database_url, tmp_path):
    save(tmp_path / "targets.csv", wise_rows())
    (tmp_path / "inbox").mkdir()
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    for line in re.findall(r"^wvsdb schedule add (.*)", page, re.MULTILINE):
        words = [word.replace("/data", str(tmp_path)) for word in shlex.split(line)]
        assert run(["schedule", "add", "--url", database_url, *words]) == 0
    assert scalar(conn, "SELECT count(*) FROM wvsdb.schedules") == 5
