"""Ingestion of simulated NEOWISE files with every column that wvsdb keeps, beside the usual ways.

python -m benchmarks.ingest [--stars N]

Times are in one process, with its imports done, and include the server's work and the commit.
"""

import argparse
import struct
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from astropy.io import ascii

from benchmarks.scratch import scratch_server
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.simulate import write_field

ROW_COLUMNS = dict.fromkeys(("mjd", "ra", "dec"), "float8")
ROW_COLUMNS |= dict.fromkeys(
    ("w1mpro", "w1sigmpro", "w2mpro", "w2sigmpro", "w1rchi2", "w2rchi2", "saa_sep", "qi_fact"), "float4"
)
ROW_COLUMNS |= dict.fromkeys(("qual_frame", "nb", "na", "sso_flg"), "int2")
WIRE_TYPES = {"float8": ">f8", "float4": ">f4", "int2": ">i2", "int8": ">i8"}


def copy_one_row_an_exposure(conn, paths):
    """Binary COPY, encoded with numpy. It matches nothing, and leaves out the frame and the text flags."""
    columns = {"source_id": "int8", **ROW_COLUMNS}
    definitions = ", ".join(f'"{name}" {kind}' for name, kind in columns.items())
    conn.execute(f"CREATE TABLE plain_rows ({definitions}); CREATE INDEX ON plain_rows (source_id, mjd)")
    fields = [
        field
        for name, kind in columns.items()
        for field in ((f"{name}_size", ">i4"), (name, WIRE_TYPES[kind]))
    ]
    for number, path in enumerate(paths):
        table = pq.read_table(path, columns=["object_id", *ROW_COLUMNS])
        rows = np.empty(len(table), [("n_fields", ">i2"), *fields])
        rows["n_fields"] = len(columns)
        rows["source_id"] = (
            table["object_id"].combine_chunks().dictionary_encode().indices.to_numpy() + number * 10**6
        )
        for name in columns:
            rows[f"{name}_size"] = rows.dtype[name].itemsize
        for name in ROW_COLUMNS:
            rows[name] = table[name].fill_null(0).to_numpy()
        with conn.cursor().copy("COPY plain_rows FROM STDIN (FORMAT binary)") as copy:
            copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8) + rows.tobytes() + struct.pack(">h", -1))


def load(conn, paths):
    reports = list(ingest(conn, paths))
    assert all(report.outcome == "loaded" for report in reports), reports
    return sum(report.counts.n_new_exposures for report in reports)


def read_with_astropy(paths):
    for path in paths:
        ascii.read(path, format="ipac", guess=False)


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=10_000)
    n_stars = parser.parse_args().stars
    with tempfile.TemporaryDirectory() as folder, scratch_server() as scratch, connect(scratch.url) as conn:

        def files(seed, n, file_format, stars_per_file):
            design = FieldDesign(span="neowise")
            field = write_field(
                Path(folder, str(seed)),
                n,
                seed,
                design,
                file_format=file_format,
                stars_per_file=stars_per_file,
            )
            return field.photometry_files

        warm = files(0, 2, "tbl", 1)
        load(conn, [*warm, *files(1, 2, "parquet", 2)])
        read_with_astropy(warm)

        paths = files(2, n_stars, "parquet", 5000)
        ours_s, n_exposures = timed(load, conn, paths)
        size = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
            WHERE relkind = 'r' AND relnamespace = 'wvsdb'::regnamespace AND relname <> 'model_files'"""
        n_bytes = scalar(conn, size)
        theirs_s, _ = timed(copy_one_row_an_exposure, conn, paths)
        row_bytes = scalar(conn, "SELECT pg_total_relation_size('plain_rows')")
        print(f"{'simulated input':34}{'wvsdb rows/s':>14}{'baseline rows/s':>17}{'ratio':>7}  baseline")

        def report(what, baseline):
            rates = f"{n_exposures / ours_s:14,.0f}{n_exposures / theirs_s:17,.0f}"
            print(f"{what:34}{rates}{theirs_s / ours_s:7.1f}  {baseline}")

        report(f"Parquet, {n_stars:,} stars", "binary COPY, a row an exposure")
        sizes = f"Bytes an exposure on disk: {n_bytes / n_exposures:.1f}; as plain rows {row_bytes / n_exposures:.1f}."
        for seed, n, stars_per_file in ((3, n_stars // 10, 500), (4, n_stars // 30, 1)):
            paths = files(seed, n, "tbl", stars_per_file)
            ours_s, n_exposures = timed(load, conn, paths)
            theirs_s, _ = timed(read_with_astropy, paths)
            report(f"IPAC, {n:,} stars in {len(paths)} files", "astropy.io.ascii, reading only")
        print(sizes)


if __name__ == "__main__":
    main()
