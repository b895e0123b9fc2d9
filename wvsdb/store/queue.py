"""The queue of sources to measure and classify.

A worker claims jobs in a short transaction that counts the attempt, computes with no lock held, and
stores results only for the jobs that are still its own. Queueing a source again takes it from its
worker, and so does the worker's death, which releases its advisory lock.
"""

import math
from collections.abc import Mapping, Sequence

from wvsdb.store.connection import Connection, Lock, holders_of, scalar

MAX_ATTEMPTS = 4
FIRST_BATCH = 8  # the jobs that a new worker claims
_CHANNEL = "wvsdb_jobs"
_QUEUE_AGAIN = """ON CONFLICT (source_id) DO UPDATE
    SET attempts = 0, worker_pid = NULL, failed = false, error = NULL, queued_at = now()"""
_IS_FREE = f"""NOT failed
    AND (worker_pid IS NULL OR worker_pid = pg_backend_pid() OR worker_pid NOT IN ({holders_of(Lock.WORKER)}))"""
# A locked job is being queued again by a load, which a worker must not wait for.
_STILL_MINE = """SELECT source_id FROM wvsdb.jobs
    WHERE source_id = ANY (%(ids)b::bigint[]) AND worker_pid = pg_backend_pid() FOR UPDATE SKIP LOCKED"""


def enqueue(conn: Connection, source_ids: Sequence[int]) -> None:
    conn.execute(
        f"INSERT INTO wvsdb.jobs (source_id) SELECT unnest(%b::bigint[]) {_QUEUE_AGAIN}", [list(source_ids)]
    )
    conn.execute(f"NOTIFY {_CHANNEL}")


def retry_failed(conn: Connection) -> int:
    """Queue again the sources that were set aside; gives their number."""
    source_ids = [row[0] for row in conn.execute("SELECT source_id FROM wvsdb.jobs WHERE failed ORDER BY 1")]
    enqueue(conn, source_ids)
    return len(source_ids)


def run_sweeps(conn: Connection) -> None:
    """Queue what a new model or feature version has outdated, unless a load is running."""
    if not scalar(conn, "SELECT EXISTS (SELECT FROM wvsdb.sweeps)"):
        return
    with conn.transaction():
        has_lock = scalar(conn, "SELECT pg_try_advisory_xact_lock(%s, 0)", [int(Lock.SOURCES)])
        if has_lock and conn.execute("DELETE FROM wvsdb.sweeps").rowcount:
            # Jobs under way are queued again too: their workers may hold the earlier model.
            conn.execute(
                f"""INSERT INTO wvsdb.jobs (source_id)
                SELECT source_id FROM wvsdb.current_results
                WHERE model_version <> (SELECT model_version FROM wvsdb.current_model)
                    OR feature_version <> (SELECT feature_version FROM wvsdb.installation)
                UNION SELECT source_id FROM wvsdb.jobs WHERE worker_pid IS NOT NULL
                {_QUEUE_AGAIN}"""
            )
            conn.execute(f"NOTIFY {_CHANNEL}")


def register_worker(conn: Connection) -> None:
    conn.execute("SELECT pg_advisory_lock(%s, pg_backend_pid())", [int(Lock.WORKER)])
    conn.execute(f"LISTEN {_CHANNEL}")


def wait_for_jobs(conn: Connection, timeout_s: float) -> None:
    for _ in conn.notifies(timeout=timeout_s, stop_after=1):
        pass


def claim(conn: Connection, limit: int) -> list[int]:
    """Take one job that was tried before, so that a fatal star shows itself, or else up to `limit` new ones."""
    for attempts, count in (("attempts > 0", 1), ("attempts = 0", limit)):
        rows = conn.execute(
            f"""UPDATE wvsdb.jobs
            SET attempts = attempts + 1, worker_pid = pg_backend_pid(), failed = attempts >= {MAX_ATTEMPTS},
                error = CASE WHEN attempts >= {MAX_ATTEMPTS} THEN 'The worker died each time that it tried.' END
            WHERE source_id = ANY (ARRAY(
                SELECT source_id FROM wvsdb.jobs WHERE {attempts} AND {_IS_FREE}
                ORDER BY attempts, source_id LIMIT %s FOR UPDATE SKIP LOCKED))
            RETURNING source_id, failed""",
            [count],
        ).fetchall()
        if source_ids := sorted(source_id for source_id, failed in rows if not failed):
            return source_ids
    return []


def finish(conn: Connection, source_ids: Sequence[int]) -> set[int]:
    """Remove the jobs that are still this worker's, in the transaction that stores their results."""
    rows = conn.execute(
        f"DELETE FROM wvsdb.jobs WHERE source_id = ANY (ARRAY({_STILL_MINE})) RETURNING source_id",
        {"ids": list(source_ids)},
    )
    return {row[0] for row in rows}


def set_aside(conn: Connection, errors: Mapping[int, str]) -> None:
    for source_id, error in errors.items():
        conn.execute(
            f"UPDATE wvsdb.jobs SET failed = true, error = %(error)s WHERE source_id IN ({_STILL_MINE})",
            {"ids": [source_id], "error": error},
        )


def is_idle(conn: Connection) -> bool:
    query = "SELECT NOT EXISTS (SELECT FROM wvsdb.jobs WHERE NOT failed) AND NOT EXISTS (SELECT FROM wvsdb.sweeps)"
    return bool(scalar(conn, query))


def workers_needed(conn: Connection, most: int) -> int:
    """How many workers would each find something to claim, up to `most`."""
    query = """SELECT EXISTS (SELECT FROM wvsdb.sweeps), count(*)
        FROM (SELECT FROM wvsdb.jobs WHERE NOT failed LIMIT %s) AS some_jobs"""
    [(has_sweep, n_jobs)] = conn.execute(query, [most * FIRST_BATCH])
    return most if has_sweep else math.ceil(int(n_jobs) / FIRST_BATCH)


def count(conn: Connection) -> tuple[int, int]:
    """How many jobs are waiting or under way, and how many have been set aside."""
    query = "SELECT count(*) FILTER (WHERE NOT failed), count(*) FILTER (WHERE failed) FROM wvsdb.jobs"
    waiting, failed = conn.execute(query).fetchall()[0]
    return waiting, failed
