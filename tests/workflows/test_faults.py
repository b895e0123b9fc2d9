import re
import subprocess

import pytest

from benchmarks.scratch import scratch_server
from tests import faults
from wvsdb.store.connection import connect


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    return faults.overlapping_files(tmp_path_factory.mktemp("faults"), n_stars=150, n_parts=12)


@pytest.fixture
def small_disk(tmp_path):
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path], capture_output=True
    )
    if mounted.returncode:
        pytest.skip("a disk of the test's own can be mounted only by root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_nothing_is_lost_or_doubled_when_things_are_killed(overlapping):
    paths, frames_by_star = overlapping
    with scratch_server() as scratch:
        kills = faults.load_under_fire(scratch, paths, n_kills=5, mean_pause_s=0.4)
        assert kills.total() >= 1
        assert faults.check(scratch, frames_by_star) == {}
        with connect(scratch.server.start()) as conn:  # the check itself can fail
            conn.execute(
                "DELETE FROM wvsdb.photometry WHERE source_id = (SELECT min(source_id) FROM wvsdb.sources)"
            )
            assert "lost exposures" in faults.faults_in(conn, frames_by_star)


def test_a_full_disk_is_named_and_loses_nothing(overlapping, small_disk):
    paths, frames_by_star = overlapping
    with scratch_server(small_disk) as scratch:
        scratch.time("ingest", *paths[:2])
        for command, free_bytes in ((("ingest", *paths), 300_000), (("work", "--until-idle"), 1)):
            filler = faults.fill_the_disk(small_disk, free_bytes)
            with scratch.start(
                *command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as process:
                message = process.communicate(timeout=200)[1]
            assert process.returncode == 1
            assert re.match(r"Error: .*(No space left|disk space|disk is full)", message, re.DOTALL), message
            filler.unlink()
        scratch.time("ingest", *paths)
        scratch.time("work", "--until-idle")
        assert faults.check(scratch, frames_by_star) == {}
