"""From files to stored classes, on simulated full-mission stars, beside the best script that a user could write.

python -m benchmarks.pipeline [--stars N] [--scale]

The script reads with pyarrow, searches with nifty-ls on every core and votes in one batch. It finds only the
GLS peak, and stores nothing. --scale adds ten times the stars, in one file.
"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import nifty_ls
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks import plain_way
from benchmarks.scratch import scratch_server
from wvsdb.cores import available_cores
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.workflows.simulate import write_field


def script_features(star):
    mjd, mag, err = star
    found = nifty_ls.lombscargle(
        mjd, mag, err, fmin=plain_way.MIN_FREQUENCY, fmax=plain_way.MAX_FREQUENCY,
        Nf=plain_way.n_frequencies(mjd), nthreads=1,
    )  # fmt: skip
    return plain_way.paper_features(mjd, mag, err, found.fmin + found.df * np.nanargmax(found.power))


def script_stars(files):
    parts = {}
    for path in files:
        suffix = "_ep" if "mep" in path.name else ""
        names = ["mjd", f"w1mpro{suffix}", f"w1sigmpro{suffix}"]
        table = pq.read_table(
            path, columns=["object_id", *names], filters=(pc.field("qi_fact") > 0) & (pc.field(names[2]) > 0)
        )
        ids = table["object_id"].combine_chunks().dictionary_encode()
        order = np.lexsort((table["mjd"].to_numpy(), ids.indices.to_numpy()))
        values = np.array([table[name].to_numpy()[order] for name in names])
        starts = np.flatnonzero(np.diff(ids.indices.to_numpy()[order])) + 1
        for object_id, part in zip(ids.dictionary.to_pylist(), np.split(values, starts, axis=1), strict=True):
            parts.setdefault(object_id, []).append(part)
    return [star for star in map(np.hstack, parts.values()) if star.shape[1] > 12]


def script_seconds(files, n_cores):
    forest = plain_way.forest_like_the_papers().set_params(n_jobs=n_cores)
    started = time.perf_counter()
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(n_cores) as pool:
        matrix = pool.map(script_features, script_stars(files), chunksize=20)
    forest.predict_proba(np.nan_to_num(matrix))
    return time.perf_counter() - started


def wvsdb_run(folder, n_jobs):
    with scratch_server() as scratch:
        return scratch.time("ingest", folder), scratch.time("work", "--until-idle", "--jobs", n_jobs)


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


def report(what, run):
    (ingest_s, ingest_mb), (work_s, work_mb) = run
    print(f"{what:42}{ingest_s:9.1f}{work_s:9.1f}{ingest_s + work_s:9.1f}{ingest_mb:11.0f}{work_mb:9.0f}")
    return ingest_s + work_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=10_000)
    parser.add_argument("--scale", action="store_true")
    arguments, n_cores = parser.parse_args(), available_cores()
    with tempfile.TemporaryDirectory() as folder:
        field = write_field(Path(folder, "field"), arguments.stars, 1, FieldDesign(span="full"))
        print(f"{arguments.stars:,} simulated stars, {field.n_exposures:,} exposures, {n_cores} cores")
        print(f"{'':42}{'ingest s':>9}{'work s':>9}{'total s':>9}{'ingest MB':>11}{'work MB':>9}")
        runs = {n_jobs: wvsdb_run(field.photometry_folder, n_jobs) for n_jobs in sorted({1, n_cores})}
        totals = {n_jobs: report(f"wvsdb, --jobs {n_jobs}", run) for n_jobs, run in runs.items()}
        script_s = script_seconds(field.photometry_files, n_cores)
        print(f"{'the script':60}{script_s:9.1f}")
        print(f"wvsdb is {script_s / totals[n_cores]:.1f} times as fast as the script.")
        print(f"--jobs {n_cores} works {runs[1][1][0] / runs[n_cores][1][0]:.2f} times as fast as --jobs 1.")
        if arguments.scale:
            neowise, seconds = [path for path in field.photometry_files if "neowise" in path.name], []
            for n_copies in (1, 10):
                path = one_file_of_copies(neowise, n_copies, Path(folder, "one.parquet"))
                seconds.append(
                    report(
                        f"{n_copies * arguments.stars:,} stars in one NEOWISE file", wvsdb_run(path, n_cores)
                    )
                )
            print(f"Ten times the stars take {seconds[1] / seconds[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
