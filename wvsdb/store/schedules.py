"""Schedules, and the lock by which one process alone runs each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import psycopg

from wvsdb.errors import InputError
from wvsdb.store.connection import Connection, Lock, holders_of, scalar

RUNS_KEPT = 1000


@dataclass(frozen=True, slots=True)
class DueRun:
    schedule_id: int
    name: str
    cron: str
    command: list[str]
    folder: str
    due_at: datetime
    n_deaths: int  # earlier tries at this run that never ended
    n_tries: int  # with those that were interrupted


def now(conn: Connection) -> datetime:
    """The server's clock, which all workers share."""
    moment: datetime = scalar(conn, "SELECT clock_timestamp()")
    return moment


def add(
    conn: Connection, name: str, cron: str, command: Sequence[str], folder: str, first_run_at: datetime
) -> None:
    try:
        conn.execute(
            "INSERT INTO wvsdb.schedules (name, cron, command, folder, next_run_at) VALUES (%s, %s, %s, %s, %s)",
            [name, cron, list(command), folder, first_run_at],
        )
    except psycopg.errors.UniqueViolation as error:
        raise InputError(
            f"There is a schedule {name!r} already. Remove it, or choose another name."
        ) from error


def remove(conn: Connection, name: str) -> None:
    _require_one(conn.execute("DELETE FROM wvsdb.schedules WHERE name = %s", [name]).rowcount, name)


def make_due(conn: Connection, name: str) -> None:
    query = "UPDATE wvsdb.schedules SET next_run_at = least(next_run_at, now()) WHERE name = %s"
    _require_one(conn.execute(query, [name]).rowcount, name)


def failed(conn: Connection) -> list[str]:
    return [row[0] for row in conn.execute("SELECT name FROM wvsdb.timetable WHERE last_outcome = 'failed'")]


def unclaimed(conn: Connection) -> list[int]:
    """The schedules that are due and that no process is running, longest overdue first."""
    query = f"""SELECT schedule_id FROM wvsdb.schedules
        WHERE next_run_at <= now() AND schedule_id NOT IN ({holders_of(Lock.SCHEDULE)}) ORDER BY next_run_at"""
    return [row[0] for row in conn.execute(query)]


@contextmanager
def claim(conn: Connection, schedule_id: int) -> Iterator[DueRun | None]:
    """Hold a schedule's lock, and yield its run; None if another process has it or has done it."""
    key = [int(Lock.SCHEDULE), schedule_id]
    if not scalar(conn, "SELECT pg_try_advisory_lock(%s, %s)", key):
        yield None
        return
    try:
        row = conn.execute(
            """SELECT schedule_id, name, cron, command, folder, next_run_at, n_deaths, n_tries
            FROM wvsdb.schedules AS s, LATERAL (
                SELECT count(*) FILTER (WHERE outcome IS NULL) AS n_deaths, count(*) AS n_tries
                FROM wvsdb.schedule_runs AS r WHERE r.schedule_id = s.schedule_id AND due_at = next_run_at
            ) AS earlier
            WHERE schedule_id = %s AND next_run_at <= now()""",
            [schedule_id],
        ).fetchone()
        yield DueRun(*row) if row else None
    finally:
        if not conn.closed:
            conn.execute("SELECT pg_advisory_unlock(%s, %s)", key)


def begin_run(conn: Connection, run: DueRun) -> int:
    query = "INSERT INTO wvsdb.schedule_runs (schedule_id, due_at) VALUES (%s, %s) RETURNING run_id"
    return int(scalar(conn, query, [run.schedule_id, run.due_at]))


def end_run(
    conn: Connection, run: DueRun, run_id: int, outcome: str, output: str, next_run_at: datetime
) -> None:
    conn.execute(
        """WITH ended AS (
            UPDATE wvsdb.schedule_runs SET finished_at = now(), outcome = %(outcome)s, output = %(output)s
            WHERE run_id = %(run_id)s
        ), forgotten AS (
            DELETE FROM wvsdb.schedule_runs WHERE run_id IN (
                SELECT run_id FROM wvsdb.schedule_runs WHERE schedule_id = %(id)s ORDER BY run_id DESC OFFSET %(kept)s)
        )
        UPDATE wvsdb.schedules SET next_run_at = %(next)s WHERE schedule_id = %(id)s""",
        {
            "outcome": outcome,
            "output": output,
            "run_id": run_id,
            "id": run.schedule_id,
            "kept": RUNS_KEPT,
            "next": next_run_at,
        },
    )


def _require_one(n_rows: int, name: str) -> None:
    if not n_rows:
        raise InputError(f"There is no schedule {name!r}. `wvsdb schedule list` shows them.")
