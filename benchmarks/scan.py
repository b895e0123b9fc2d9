"""The variability screen, and the rate and memory of `wvsdb scan`, on simulated stars.

python -m benchmarks.scan [--stars N] [--kills N]
"""

import argparse
import contextlib
import os
import random
import resource
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

from benchmarks.scratch import memory_mb, scratch_server
from tests.archives.bulk_copy import PIXELS, write_copy
from wvsdb.archives.bulk import BulkCopy
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG
from wvsdb.science.screen import variability_scores
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.store.connection import connect
from wvsdb.workflows.scan_pixel import Screening, finish_pixel, read_pixel

PIXEL = 1986
SKY_ROWS = 200e9
NOISE_SHARE = 0.2  # of the rows: lone detections, as from cosmic rays
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def tables(stars):
    return [star.curve.series[0].exposures for star in stars]


def share_kept(stars):
    each = tables(stars)
    kept = variability_scores(np.concatenate(each), np.cumsum([0, *map(len, each)])) >= 1
    return f"{kept.mean():7.2%} of {len(kept):,}"


def report_screen(n_stars):
    """The limits were set on seeds 101 to 103."""
    for span in ("neowise", "full"):
        stars = list(simulate_field(n_stars, 7001, FieldDesign(span=span)))
        large = [star for star in stars if star.truth.amplitude_mag >= 0.15]
        constants = simulate_field(n_stars, 7002, FieldDesign(["CST"], span))
        print(f"screen, span {span}: kept")
        print(
            "  variables of 0.15 mag or more, W1 < 13 ", share_kept(s for s in large if s.truth.w1_mag < 13)
        )
        print(
            "  the same, W1 > 13                      ", share_kept(s for s in large if s.truth.w1_mag > 13)
        )
        print("  constants                              ", share_kept(constants))


def write_field(folder, n_stars, pixels, n_years):
    """Copies of 1,500 stars, 1 % of them variable, scattered over the pixels among lone detections."""
    rng = np.random.default_rng(0)
    cone = (*(angle.deg for angle in PIXELS.healpix_to_lonlat(PIXEL)), 1e-7)
    variables = FieldDesign(["EA", "EW", "RR", "IRR"], "neowise", cone_deg=cone)
    constants = FieldDesign(["CST"], "neowise", w1_mags=(11, 16.5), cone_deg=cone)
    stock = tables([*simulate_field(15, 1, variables), *simulate_field(1485, 2, constants)])
    chosen = [stock[index % len(stock)] for index in range(n_stars)]
    n_lone = int(sum(map(len, chosen)) * NOISE_SHARE / (1 - NOISE_SHARE))
    lone = np.concatenate(stock)[rng.integers(sum(map(len, stock)), size=n_lone)]
    exposures = np.concatenate([*chosen, lone])
    sizes = [*map(len, chosen), *[1] * n_lone]
    places = PIXELS.healpix_to_lonlat(rng.choice(pixels, len(sizes)), *rng.random((2, len(sizes))))
    for name, angle, centre in zip(("ra_mas", "dec_mas"), places, cone, strict=False):
        exposures[name] += np.rint((angle.deg - centre) * MAS_PER_DEG).astype(np.int32).repeat(sizes)
    write_copy(folder, exposures, n_years)
    return len(exposures)


def time_one_pixel(folder):
    screening = Screening(BulkCopy.at(str(folder)), 1.0)
    files = screening.copy.files_by_pixel()[PIXEL]
    read_pixel(screening, PIXEL, files[:1], False)  # loads the kernels
    started = time.process_time()
    reading = read_pixel(screening, PIXEL, files, False)
    harvest = finish_pixel(screening, PIXEL, reading.harvest, {PIXEL: reading.rims[PIXEL]})
    seconds = time.process_time() - started
    n_bytes = sum(file.size_bytes for file in files)
    return (
        harvest.n_rows,
        seconds,
        memory_mb(os.getpid(), "VmHWM"),
        n_bytes,
        len(harvest.candidates) / harvest.n_sources,
    )


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report_rates(n_stars):
    print(
        "one pixel, one core:       rows  rows/CPU-s  peak MB  bytes/row  candidates  core-hours for the sky"
    )
    for size in (n_stars // 10, n_stars):
        with tempfile.TemporaryDirectory() as folder:
            in_new_process(write_field, Path(folder), size, [PIXEL], 12)
            n_rows, seconds, peak_mb, n_bytes, share = in_new_process(time_one_pixel, folder)
        print(
            f"{n_rows:31,} {n_rows / seconds:11,.0f} {peak_mb:8.0f} {n_bytes / n_rows:10.0f} {share:11.1%}"
            f" {SKY_ROWS / n_rows * seconds / 3600:23.0f}"
        )


def run_scan(scratch, folder, n_kills):
    """Scan to the end, killing a worker, or at times the whole scan, at random moments. Gives the kills made."""
    rng, n_killed = random.Random(0), 0
    while True:
        process = scratch.start("scan", folder, "--jobs", 2, "--no-classify", **QUIET)
        while n_killed < n_kills and process.poll() is None:
            time.sleep(rng.expovariate(1 / 4))
            with contextlib.suppress(psutil.Error, IndexError):
                scan = psutil.Process(process.pid)
                workers = [each for each in scan.children() if "--multiprocessing-fork" in each.cmdline()]
                (scan if rng.random() < 0.15 else rng.choice(workers)).send_signal(signal.SIGKILL)
                n_killed += 1
        if process.wait() == 0:
            return n_killed
        if process.returncode != -signal.SIGKILL:
            raise SystemExit(f"The scan ended with status {process.returncode}.")


def report_whole_command(n_stars, n_kills):
    stored = """SELECT name, md5(string_agg(frame_id || mjd, '' ORDER BY mjd, frame_id))
        FROM wvsdb.epochs JOIN wvsdb.sources USING (source_id) GROUP BY name"""
    with tempfile.TemporaryDirectory() as folder:
        n_rows = in_new_process(write_field, Path(folder), n_stars, range(PIXEL - 2, PIXEL + 14), 2)
        results = []
        for kills in (0, n_kills):
            with scratch_server() as scratch, connect(scratch.url) as conn:
                started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
                n_killed = run_scan(scratch, folder, kills)
                after = resource.getrusage(resource.RUSAGE_CHILDREN)
                results.append(set(conn.execute(stored)))
                print(
                    f"wvsdb scan --jobs 2, 16 pixels, {n_rows:,} rows, {n_killed} kills: "
                    f"{time.perf_counter() - started:.0f} s, {sum(after[:2]) - sum(before[:2]):.0f} CPU-s, "
                    f"{len(results[-1]):,} sources, {len(results[-1] ^ results[0])} that differ"
                )
    if results[0] != results[1]:
        raise SystemExit("The kills changed the result.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=40_000, help="in the larger pixel")
    parser.add_argument("--kills", type=int, default=12)
    options = parser.parse_args()
    report_screen(6000)
    report_rates(options.stars)
    report_whole_command(options.stars // 5, options.kills)
