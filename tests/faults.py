"""Kill things at random while overlapping files load and workers run. The benchmark runs the same at length."""

import contextlib
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.scratch import children
from tests.support import rows, worker_pids
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.store.connection import connect
from wvsdb.workflows.simulate import write_field

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOADERS = ("forward", "backward")
TARGETS = ("worker", "supervisor", "ingest", "backend", "postmaster")


def overlapping_files(folder, n_stars, n_parts, seed=0):
    """Files with no ids that each hold two slices in time of every star; and each star's number of frames."""
    field = write_field(
        folder / "field", n_stars, seed, FieldDesign(span="neowise", w1_mags=(9, 13)), stars_per_file=n_stars
    )
    table = pq.read_table(field.photometry_files[-1])
    part = ((table["mjd"].to_numpy() - 56600) / 4000 * (n_parts + 1)).astype(int)
    paths = [folder / f"part_{number}.parquet" for number in range(n_parts)]
    for number, path in enumerate(paths):
        pq.write_table(table.drop_columns("object_id").filter((part == number) | (part == number + 1)), path)
    return paths, sorted(pc.value_counts(table["object_id"]).field("counts").to_pylist())


def faults_in(conn, frames_by_star):
    """What is wrong with the database, by name; empty if nothing is."""
    stored = rows(
        conn, "SELECT count(*), count(DISTINCT frame_id) FROM wvsdb.epochs GROUP BY source_id ORDER BY 1"
    )
    checks = {
        "stale classes": "SELECT FROM wvsdb.catalog WHERE flags && '{stale,not_yet_classified}'",
        "jobs left": "SELECT FROM wvsdb.jobs",
        "doubled files": "SELECT FROM wvsdb.ingested_files GROUP BY sha256 HAVING count(*) > 1",
        "doubled results": """SELECT FROM wvsdb.classifications
            GROUP BY source_id, photometry_version, model_version HAVING count(*) > 1""",
    }
    found = {name: len(rows(conn, query)) for name, query in checks.items()}
    found["split sources"] = len(rows(conn, "SELECT FROM wvsdb.sources")) - len(frames_by_star)
    found["doubled exposures"] = sum(n - n_distinct for n, n_distinct in stored)
    found["lost exposures"] = sum(
        abs(n - wanted) for (_, n), wanted in zip(stored, frames_by_star, strict=False)
    )
    return {name: count for name, count in found.items() if count}


def load_under_fire(scratch, paths, n_kills, mean_pause_s, seed=0):
    """Load `paths` from two processes at once beside `wvsdb work`, restarting whatever dies. Counts the kills."""
    rng, kills = random.Random(seed), Counter()
    commands = {
        "work": ("work", "--jobs", 2),
        "forward": ("ingest", *paths),
        "backward": ("ingest", *paths[::-1]),
    }
    running, started = {}, []
    try:
        while kills.total() < n_kills:
            for name, command in commands.items():
                if name not in running or running[name].poll():
                    running[name] = scratch.start(*command, start_new_session=True, **QUIET)
                    started.append(running[name])
            time.sleep(rng.expovariate(1 / mean_pause_s))
            target = rng.choice(
                [each for each in TARGETS if kills[each] == min(kills[other] for other in TARGETS)]
            )
            victims = _victims(scratch, running, target)
            if not victims and target == "ingest" and all(running[name].poll() == 0 for name in LOADERS):
                break  # no load is left to disturb
            if victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rng.choice(victims), signal.SIGKILL)
                    kills[target] += 1
    finally:
        for process in started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    scratch.time("ingest", *paths)
    scratch.time("work", "--until-idle")
    return kills


def _victims(scratch, running, target):
    if target in ("backend", "postmaster"):
        postmaster = scratch.server.status().pid
        return [] if postmaster is None else children(postmaster) if target == "backend" else [postmaster]
    names = LOADERS if target == "ingest" else ("work",)
    alive = [running[name].pid for name in names if running[name].poll() is None]
    with contextlib.suppress(OSError):
        return [child for pid in alive for child in worker_pids(pid)] if target == "worker" else alive
    return []


def check(scratch, frames_by_star):
    with connect(scratch.server.start()) as conn:
        return faults_in(conn, frames_by_star)


def fill_the_disk(disk: Path, free_bytes):
    """Leave only `free_bytes` on a small file system of the caller's own; gives the file to delete afterwards."""
    status = os.statvfs(disk)
    with (disk / "filler").open("wb") as stream:
        os.posix_fallocate(stream.fileno(), 0, status.f_bavail * status.f_frsize - free_bytes)
    return disk / "filler"
