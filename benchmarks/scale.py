"""Time and memory at ten times the size, and with many connections. All data are simulated or made up.

python -m benchmarks.scale [pipeline] [reading] [export] [connections]

`export` needs 15 GB of disk.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import made_up
from benchmarks.scratch import memory_mb, scratch_server
from wvsdb.cores import available_cores
from wvsdb.science.learning import train_model
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.store import models
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.analysis import measure_curves
from wvsdb.workflows.simulate import write_field

N_STARS, N_CONNECTIONS = 10_000, 20
DISK_BYTES = """SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'wvsdb'::regnamespace AND relname <> 'model_files'"""
# VmHWM, unlike getrusage, does not inherit the parent's peak.
PEAK_MEMORY = """
import pathlib, re, sys, time
from wvsdb.formats import read_photometry
start = time.process_time()
n_stars = sum(map(len, read_photometry(sys.argv[1]).batches()))
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(n_stars, time.process_time() - start, int(peak_kb) // 1000)
"""


def one_file_of_copies(files, n_copies, path):
    """The stars again and again under other ids and a degree further east, which is quicker than simulating."""
    with pq.ParquetWriter(path, pq.read_schema(files[0])) as writer:
        for copy in range(n_copies):
            for table in map(pq.read_table, files):
                ra = (table["ra"].to_numpy() + copy) % 360
                ids = pc.binary_join_element_wise(table["object_id"], str(copy), "-")
                for name, column in (("ra", [ra]), ("object_id", ids)):
                    table = table.set_column(table.schema.get_field_index(name), name, column)
                writer.write_table(table)
    return path


def pipeline(folder):
    files = write_field(folder / "field", N_STARS, 1, FieldDesign(span="neowise")).photometry_files
    print("one Parquet file     jobs ingest s   work s  ingest MB  work MB  bytes an exposure")
    for n_copies, n_jobs in ((1, 1), (1, available_cores()), (10, available_cores())):
        path = one_file_of_copies(files, n_copies, folder / "one.parquet")
        with scratch_server() as scratch:
            ingest_s, ingest_mb = scratch.time("ingest", path)
            with connect(scratch.url) as conn:
                n_bytes = scalar(conn, DISK_BYTES) / pq.read_metadata(path).num_rows
            work_s, work_mb = scratch.time("work", "--until-idle", "--jobs", n_jobs)
        stars, seconds = f"{n_copies * N_STARS:,} stars", f"{ingest_s:9.1f}{work_s:9.1f}"
        print(f"{stars:20}{n_jobs:5}{seconds}{ingest_mb:11.0f}{work_mb:9.0f}{n_bytes:18.1f}")


def reading(folder):
    print(f"{'one simulated Parquet file':42}{'rows':>12}{'rows/s':>12}{'peak MB':>9}")
    for case, dropped, shuffled in (("by id", [], False), ("by position, shuffled", ["object_id"], True)):
        for n_parts in (2, 20):
            path, n_stars, writer = folder / "huge.parquet", 10**6 // made_up.ROWS_A_STAR, None
            for seed in range(n_parts):
                rows = made_up.neowise_rows(n_stars, seed, all_columns=False).drop(columns=dropped)
                table = pa.Table.from_pandas(rows.sample(frac=1) if shuffled else rows, preserve_index=False)
                writer = writer or pq.ParquetWriter(path, table.schema)
                writer.write_table(table)
            writer.close()
            output = subprocess.run(
                [sys.executable, "-c", PEAK_MEMORY, path], capture_output=True, check=True
            )
            found, seconds, peak_mb = map(float, output.stdout.split())
            n_rows = n_parts * n_stars * made_up.ROWS_A_STAR
            print(
                f"{case:42}{n_rows:>12,}{n_rows / seconds:>12,.0f}{peak_mb:>9.0f}"
                f"  {found:,.0f} stars of {n_parts * n_stars:,}"
            )


def export(folder):
    with scratch_server() as scratch, connect(scratch.url) as conn:
        for n_rows in (10**6, 10**7):
            made_up.add_release(conn, name := f"R{n_rows}", n_rows, None)  # an export reads no probabilities
            for kind in ("fits", "parquet"):
                seconds, peak_mb = scratch.time(
                    "release", "export", name, folder / "out", "--formats", kind, "--overwrite"
                )
                print(
                    f"release export, {kind:8}{n_rows:12,} rows{seconds:8.1f} s{peak_mb:6.0f} MB", flush=True
                )


def promote_700_trees(conn):
    stars = list(simulate_field(6620, 5, FieldDesign(span="2010")))
    measured = zip(measure_curves(star.curve for star in stars), stars, strict=True)
    usable = [(each, star.truth.label) for each, star in measured if "too_few_points" not in each.flags]
    model = train_model(*zip(*usable, strict=True), title="simulated", n_trees=700, simulated=True)
    models.save(conn, model)
    models.promote(conn, model.name)


def connections(_folder):
    field = simulate_field(40, 4, FieldDesign(min_signal_to_noise=15))
    bands = [band for band in (prepare(star.curve).first for star in field) if len(band.time) > 100]
    calls = [np.array([band.time, band.mag, band.err, band.mag, band.err]).tolist() for band in bands]
    sql = f"SELECT probabilities FROM wvsdb.classify({', '.join(['%b::float8[]'] * 5)})"
    with scratch_server() as scratch, ExitStack() as stack, ThreadPoolExecutor(N_CONNECTIONS) as pool:
        conn, *many = (stack.enter_context(connect(scratch.url)) for _ in range(1 + N_CONNECTIONS))
        promote_700_trees(conn)
        alone = [scalar(conn, sql, call) for call in calls]
        together = list(pool.map(lambda own: [scalar(own, sql, call) for call in calls], many))
        peak_mb = max(memory_mb(own.info.backend_pid, "RssAnon") for own in many)
    n_right = sum(answers == alone for answers in together)
    print(
        f"{n_right} of {len(many)} connections agree with one alone ({sum(map(bool, alone))} stars voted on)."
    )
    print(f"With 700 trees loaded, the largest holds {peak_mb:.0f} MB of anonymous memory.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pipeline, reading, export, connections)}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch_folder:
            parts[part](Path(scratch_folder))
