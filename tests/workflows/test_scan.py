"""`wvsdb scan`, on simulated stars in the layout of IRSA's bulk copy."""

import importlib.util
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import distributed
import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from tests.archives.bulk_copy import PIXELS, pixels_of, s3_stand_in, write_copy
from tests.support import rows
from wvsdb.archives.bulk import BulkCopy
from wvsdb.archives.detections import group_exposures
from wvsdb.errors import ArchiveError, InputError, WvsdbError
from wvsdb.science.screen import variability_scores
from wvsdb.science.simulate.field import FieldDesign, simulate_field, simulate_star
from wvsdb.science.sky.cells import pixels_around
from wvsdb.store.archives import PixelRecord, record_pixel
from wvsdb.workflows import scan_pixel, scan_spool
from wvsdb.workflows.scan import parse_pixels, scan
from wvsdb.workflows.scan_pixel import Screening, finish_pixel, read_pixel, rim_for

PIXEL = 1986


def place(pixel, dx, dy):
    ra, dec = PIXELS.healpix_to_lonlat(pixel, dx, dy)
    return float(ra.deg), float(dec.deg)


PLACES = {
    "inside": place(PIXEL, 0.3, 0.6),
    "on an edge": place(PIXEL, 0, 0.4),
    "on a corner": place(PIXEL, 0, 0),
    "where the inner cells begin": place(PIXEL, 1 / 256, 0.7),
    "on a corner of three pixels": place(4 * 1024 + 1023, 1, 1),  # and at RA 0
    "at the pole": (90.0, 89.9999),
}


def exposures_of(stars):
    return np.concatenate([star.curve.series[0].exposures for star in stars])


def star_at(index, position, label):
    design = FieldDesign([label], "neowise", w1_mags=(12, 12.5), cone_deg=(*position, 1e-7))
    return simulate_star(index, 5, design)


@pytest.fixture(scope="module")
def variables():
    return [star_at(index, position, "RRAB") for index, position in enumerate(PLACES.values())]


@pytest.fixture(scope="module")
def sky(tmp_path_factory, variables):
    """A bucket with the variables, and two constant stars of which one is on an edge."""
    constants = [star_at(10, place(PIXEL, 0.5, 0.5), "CST"), star_at(11, place(PIXEL, 0.5, 0), "CST")]
    return write_copy(tmp_path_factory.mktemp("s3") / "bucket", exposures_of(variables + constants))


@pytest.fixture(scope="module")
def scheduler():
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "silence_logs": logging.ERROR,
    }
    with distributed.LocalCluster(
        2, 1, processes=False, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
    ) as cluster:
        yield cluster.scheduler_address


def assert_whole(conn, variables):
    """One source for each star, with each of its exposures once."""
    stored = rows(conn, "SELECT array_agg(mjd ORDER BY mjd) FROM wvsdb.epochs GROUP BY source_id")
    assert sorted(mjd for (mjd,) in stored) == sorted(
        sorted(exposures_of([star])["mjd"]) for star in variables
    )
    assert rows(conn, "SELECT count(*) FROM wvsdb.sources") == [(len(variables),)]


def worker_pids(pid):
    return [each.pid for each in psutil.Process(pid).children() if "--multiprocessing-fork" in each.cmdline()]


def outcomes(report):
    return {record.pixel: record.outcome for record in report.records}


def test_stars_on_edges_and_corners_are_stored_once_and_whole(conn, database_url, sky, variables, scheduler):
    spread = [len(set(pixels_of(exposures_of([star])))) for star in variables]
    assert spread == [1, 2, 4, 1, 3, 2]

    report = scan(database_url, BulkCopy.at(str(sky)), scheduler=scheduler)
    assert_whole(conn, variables)
    assert set(outcomes(report).values()) == {"done"}
    n_rows = sum(pq.read_metadata(path).num_rows for path in sky.rglob("part0*"))
    assert rows(conn, "SELECT sum(n_rows), sum(n_sources), sum(n_candidates) FROM wvsdb.scanned_pixels") == [
        (n_rows, 8, 6)
    ]

    again = scan(database_url, BulkCopy.at(str(sky)), scheduler="nothing is left to need one")
    assert (again.records, again.n_done_before) == (report.records, len(report.records))


def test_pixels_scanned_one_at_a_time_lose_nothing(conn, database_url, sky, variables, scheduler):
    copy = BulkCopy.at(str(sky))
    for pixel in sorted(copy.files_by_pixel().keys() & pixels_around(PIXEL), reverse=True):
        assert outcomes(scan(database_url, copy, pixels={pixel}, scheduler=scheduler)) == {pixel: "done"}
    assert_whole(conn, variables[:4])


def test_a_crowded_corner_gives_what_one_table_of_it_would(tmp_path, monkeypatch):
    monkeypatch.setattr(scan_pixel, "PATCH_ROWS", 3000)
    monkeypatch.setattr(scan_spool, "RUN_ROWS", 2000)
    design = FieldDesign(span="neowise", w1_mags=(11, 16), cone_deg=(*PLACES["on a corner"], 130 / 3600))
    exposures = exposures_of(simulate_field(250, 1, design))
    screening = Screening(BulkCopy.at(str(write_copy(tmp_path, exposures))), min_score=1.0)
    readings = {
        p: read_pixel(screening, p, files, False) for p, files in screening.copy.files_by_pixel().items()
    }
    harvests = [
        finish_pixel(screening, pixel, own.harvest, {p: rim_for(each, pixel) for p, each in readings.items()})
        for pixel, own in readings.items()
    ]

    grouped, starts = group_exposures(exposures)
    scores = variability_scores(grouped, starts)
    expected = [sorted(grouped["ra_mas"][starts[i] : starts[i + 1]]) for i in np.flatnonzero(scores >= 1)]
    found = [sorted(curve.series[0].exposures["ra_mas"]) for each in harvests for curve in each.candidates]
    assert len(expected) > 50
    assert sorted(found) == sorted(expected)
    assert sum(harvest.n_sources for harvest in harvests) == np.isfinite(scores).sum()


@pytest.mark.parametrize("offset_arcsec", [2, 20, 35])
def test_the_fastest_star_is_found_once_and_whole_across_patches(tmp_path, monkeypatch, offset_arcsec):
    monkeypatch.setattr(scan_pixel, "PATCH_ROWS", 100)
    exposures = exposures_of([star_at(0, place(PIXEL, 0.5, 0.5), "RR")])
    moved_arcsec = offset_arcsec + 10.4 * (exposures["mjd"] - exposures["mjd"].mean()) / 365.25
    exposures["dec_mas"] += np.rint(1000 * moved_arcsec).astype(np.int32)
    copy = BulkCopy.at(str(write_copy(tmp_path, exposures)))
    [(_, harvest)] = scan_pixel.harvests_in_turn(Screening(copy, 0), copy.files_by_pixel(), [PIXEL])
    assert [curve.n_exposures for curve in harvest.candidates] == [len(exposures)]


def test_a_damaged_file_holds_up_only_its_pixel_and_edges(
    conn, database_url, sky, variables, scheduler, tmp_path
):
    copy = BulkCopy.at(str(shutil.copytree(sky, tmp_path / "copy")))
    neighbour = int(min(set(pixels_of(exposures_of(variables[1:2]))) - {PIXEL}))
    path = Path(copy.files_by_pixel()[neighbour][0].path)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    report = scan(database_url, copy, scheduler=scheduler)
    assert (outcomes(report)[neighbour], outcomes(report)[PIXEL], outcomes(report)[1023]) == (
        "failed",
        "partial",
        "done",
    )
    assert all(str(path) in record.error for record in report.records if record.outcome != "done")
    assert rows(conn, "SELECT count(*) < 5 FROM wvsdb.sources") == [(True,)]

    path.write_bytes(whole)
    assert set(outcomes(scan(database_url, copy, scheduler=scheduler)).values()) == {"done"}
    assert_whole(conn, variables)


def test_a_new_year_is_merged_in_and_a_lost_connection_made_again(
    conn, database_url, sky, variables, scheduler, tmp_path
):
    shutil.copytree(sky / "year1", tmp_path / "year1")
    scan(database_url, BulkCopy.at(str(tmp_path)), scheduler=scheduler)
    shutil.copytree(sky / "year2", tmp_path / "year2")

    def cut_the_connection(done, total):
        conn.execute(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""
        )

    report = scan(
        database_url, BulkCopy.at(str(tmp_path)), scheduler=scheduler, on_progress=cut_the_connection
    )
    assert report.n_done_before == 0
    assert_whole(conn, variables)


def test_only_the_columns_needed_are_read_from_s3(tmp_path):
    design = FieldDesign(span="neowise", cone_deg=(*PLACES["inside"], 0.1))
    write_copy(tmp_path / "bucket", exposures_of(simulate_field(30, 1, design)), n_years=1)
    (path,) = tmp_path.rglob("part0*")
    table = pq.read_table(path)
    for index in range(100):
        table = table.append_column(f"other{index}", table["w1sky"])
    pq.write_table(table, path, row_group_size=4000)
    with s3_stand_in(tmp_path) as s3:
        s3.n_slowdowns = 2
        copy = BulkCopy.at("s3://bucket/year1/", s3.url)
        (file,) = copy.files_by_pixel()[PIXEL]
        mjd = np.concatenate([chunk["mjd"] for chunk in copy.exposures(file, Counter())])
        with pytest.raises(ArchiveError, match="Cannot list s3://elsewhere"):
            BulkCopy.at("s3://elsewhere", s3.url).files_by_pixel()
    assert mjd.tolist() == table["mjd"].to_pylist()
    assert s3.n_bytes < 0.1 * file.size_bytes


def test_killed_workers_and_ctrl_c_lose_nothing(
    conn, database_url, clone_database, sky, variables, scheduler, run_wvsdb
):
    last_pixel = max(BulkCopy.at(str(sky)).files_by_pixel())
    killed, deadline = [], time.monotonic() + 300

    def kill_workers_once(path):
        if f"healpix_k5={PIXEL}" in path.parts and not killed:
            killed.extend(worker_pids(process.pid))
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    with s3_stand_in(sky.parent) as s3:
        s3.before_reading = kill_workers_once
        arguments = ["scan", "s3://bucket", "--s3-url", s3.url, "--url", database_url]
        command = [sys.executable, "-m", "wvsdb", *arguments, "--jobs", "1"]
        with (
            conn.transaction(force_rollback=True),
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process,
        ):
            # The scan will wait for this row, halfway through storing its last pixel.
            record_pixel(conn, "s3://bucket", PixelRecord(last_pixel, "", "failed"))
            try:
                while not (starting := worker_pids(process.pid)):
                    assert process.poll() is None
                    time.sleep(0.05)
                os.kill(starting[0], signal.SIGKILL)
                while not rows(conn, "SELECT FROM pg_locks WHERE NOT granted"):
                    assert process.poll() is None
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                workers = worker_pids(process.pid)
                os.killpg(process.pid, signal.SIGINT)
                assert (
                    process.communicate(timeout=60)[1].strip()
                    == "Stopped. Run the same command again to go on."
                )
            finally:
                process.kill()
        assert killed
        assert process.returncode == 130
        assert not any(Path(f"/proc/{pid}").exists() for pid in workers)
        done = run_wvsdb(*arguments, "--scheduler", scheduler, "--jobs", 1, "--format", "json")

    assert {row["outcome"] for row in json.loads(done.stdout)} == {"done"}
    assert f"({len(json.loads(done.stdout)) - 1} were already)" in done.stderr
    assert_whole(conn, variables)
    assert rows(conn, "SELECT count(class) FROM wvsdb.catalog") == [(len(variables),)]
    with clone_database() as url, type(conn).connect(url) as undisturbed:
        scan(url, BulkCopy.at(str(sky)), scheduler=scheduler)
        query = "SELECT * FROM wvsdb.sources ORDER BY source_id"
        assert rows(conn, query) == rows(undisturbed, query)


def test_a_copy_that_is_not_laid_out_as_irsas_is_refused(sky, tmp_path):
    with pytest.raises(InputError, match="wvsdb ingest"):
        BulkCopy.at(str(tmp_path)).files_by_pixel()
    with pytest.raises(InputError, match="neither a folder"):
        BulkCopy.at(str(tmp_path / "missing"))
    copy = BulkCopy.at(str(sky))
    misfiled = read_pixel(Screening(copy, 1.0), 77, copy.files_by_pixel()[PIXEL], False)
    assert "outside that pixel" in misfiled.harvest.error


def test_without_dask_a_small_copy_is_scanned_and_the_extra_is_named(
    conn, database_url, sky, variables, monkeypatch
):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "dask" else find_spec(name))
    with monkeypatch.context() as large:
        large.setattr("wvsdb.workflows.scan._CLUSTER_BYTES", 0)
        with pytest.raises(WvsdbError, match=r"wvsdb\[scan\]"):
            scan(database_url, BulkCopy.at(str(sky)))
    scan(database_url, BulkCopy.at(str(sky)))
    assert_whole(conn, variables)


def test_pixel_lists():
    assert parse_pixels("7, 1986 - 1988,12287") == {7, 1986, 1987, 1988, 12287}
    for text in ("", "12288", "5-3", "-1", "a"):
        with pytest.raises(InputError, match="no pixel or range"):
            parse_pixels(text)
