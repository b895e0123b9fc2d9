"""Reading simulated IRSA files into light curves, beside libraries that only read them into a table.

python -m benchmarks.read_speed [--huge-rows N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.io import ascii
from astropy.table import Table

from wvsdb.formats import read_photometry

ROWS_A_STAR = 299
# What a NEOWISE cone search returns by default, beyond the columns that wvsdb uses.
OTHER_COLUMNS = ["sigra", "sigdec", "sigradec", "w1snr", "w2snr", "dist", "angle", "tmass_key"]
OTHER_COLUMNS += [f"w{band}{kind}mpro_allwise" for band in "1234" for kind in ("", "sig")]
OTHER_COLUMNS += [f"{band}_m{kind}_2mass" for band in "jhk" for kind in ("", "sig")]
# VmHWM, unlike getrusage, does not inherit the parent's peak.
PEAK_MEMORY = """
import pathlib, re, sys, time
from wvsdb.formats import read_photometry
start = time.process_time()
n_stars = sum(map(len, read_photometry(sys.argv[1]).batches()))
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(n_stars, time.process_time() - start, int(peak_kb) // 1000)
"""


def simulated_rows(n_stars, seed, all_columns=True):
    """NEOWISE-like detections of bright and faint stars, 0.1 to 1.2 arcsec in scatter."""
    rng = np.random.default_rng(seed)
    star = np.arange(n_stars).repeat(ROWS_A_STAR)
    n, visit = len(star), np.tile(np.arange(ROWS_A_STAR), n_stars)
    mag = rng.uniform(9, 16, n_stars)[star]
    scatter_deg = (0.1 + 1.1 * 10 ** (0.4 * (mag - 16))) / 3600
    rows = {
        "object_id": star + seed * 10**6,
        "ra": (rng.uniform(1, 359, n_stars)[star] + rng.normal(0, scatter_deg)).round(7),
        "dec": (rng.uniform(-30, 30, n_stars)[star] + rng.normal(0, scatter_deg)).round(7),
        "mjd": (56_700 + rng.uniform(0, 90, n_stars)[star] + visit // 14 * 182.5 + visit % 14 * 0.0655).round(
            8
        ),
        "cc_flags": rng.choice(["0000", "0000", "h000"], n),
        "ph_qual": rng.choice(["AA", "AB"], n),
        "qual_frame": rng.choice([0, 5, 10], n),
        "nb": np.ones(n, int),
        "na": np.zeros(n, int),
        "allwise_cntr": star + 1238039401351044100,
    }
    for band in ("w1", "w2"):
        rows[f"{band}mpro"] = (mag + rng.normal(0, 0.05, n)).round(3)
        rows[f"{band}sigmpro"] = np.where(rng.random(n) < 0.03, np.nan, rng.uniform(0.01, 0.1, n).round(3))
        rows[f"{band}rchi2"] = rng.uniform(0.5, 3, n).round(3)
    rows |= {name: rng.uniform(0, 20, n).round(3) for name in OTHER_COLUMNS if all_columns}
    return pd.DataFrame(rows)


def write_ipac(rows, path):
    """Laid out as IRSA does it, with two lines of description for each column."""
    columns = {name: np.ma.masked_where(rows[name].isna(), np.array(rows[name].tolist())) for name in rows}
    comments = [line for name in rows for line in (f"{name} (unit)", "___ what this column holds")]
    Table(columns, meta={"comments": comments}).write(path, format="ascii.ipac")


def cpu_seconds(reader, paths):
    start = time.process_time()
    for path in paths:
        reader(path)
    return time.process_time() - start


def light_curves(path):
    return list(read_photometry(path).batches())


def compare(case, paths, n_rows, peer_name, peer):
    light_curves(paths[0])  # compiles the kernels
    rounds = [(cpu_seconds(light_curves, paths), cpu_seconds(peer, paths)) for _ in range(3)]
    ours, theirs = np.min(rounds, axis=0)
    print(f"{case:42}{n_rows / ours:>12,.0f}{n_rows / theirs:>12,.0f}{theirs / ours:>7.1f}  {peer_name}")


def compare_all(folder):
    print(f"{'simulated files; rows a CPU second':42}{'wvsdb':>12}{'peer':>12}{'ratio':>7}  peer")
    rows = simulated_rows(200, seed=0)
    cone = rows.drop(columns="object_id")
    singles = [folder / f"{star}.tbl" for star in range(50)]
    for star, path in enumerate(singles):
        write_ipac(cone[rows.object_id == star], path)
    write_ipac(cone, folder / "cone.tbl")
    cone.to_csv(folder / "cone.csv", index=False, na_rep="null")

    def astropy_ipac(path):
        return ascii.read(path, format="ipac", guess=False)

    def astropy_csv(path):
        return ascii.read(path, format="csv", guess=False, fill_values=("null", "0"))

    def pandas_stars(path):
        return [star for _, star in pd.read_parquet(path).groupby("object_id")]

    compare("IPAC, 50 files of one star", singles, 50 * ROWS_A_STAR, "astropy.io.ascii", astropy_ipac)
    compare("IPAC, 200 stars by position", [folder / "cone.tbl"], len(cone), "astropy.io.ascii", astropy_ipac)
    compare("CSV, 200 stars by position", [folder / "cone.csv"], len(cone), "astropy.io.ascii", astropy_csv)
    keyed = simulated_rows(3000, seed=0, all_columns=False)
    keyed.to_parquet(folder / "keyed.parquet")
    compare(
        "Parquet, 3,000 stars by id", [folder / "keyed.parquet"], len(keyed), "pandas groupby", pandas_stars
    )


def measure_memory(folder, huge_rows):
    print(f"\n{'one simulated Parquet file':42}{'rows':>12}{'rows/s':>12}{'peak MB':>9}")
    for case, dropped, shuffled in (("by id", [], False), ("by position, shuffled", ["object_id"], True)):
        for n_parts in (max(huge_rows // 10**7, 1), max(huge_rows // 10**6, 1)):
            path, n_stars, writer = folder / "huge.parquet", 10**6 // ROWS_A_STAR, None
            for seed in range(n_parts):
                rows = simulated_rows(n_stars, seed, all_columns=False).drop(columns=dropped)
                table = pa.Table.from_pandas(rows.sample(frac=1) if shuffled else rows, preserve_index=False)
                writer = writer or pq.ParquetWriter(path, table.schema)
                writer.write_table(table)
            writer.close()
            output = subprocess.run(
                [sys.executable, "-c", PEAK_MEMORY, path], capture_output=True, check=True
            )
            found, seconds, peak_mb = map(float, output.stdout.split())
            n_rows = n_parts * n_stars * ROWS_A_STAR
            print(
                f"{case:42}{n_rows:>12,}{n_rows / seconds:>12,.0f}{peak_mb:>9.0f}"
                f"  {found:,.0f} stars of {n_parts * n_stars:,}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge-rows", type=int, default=20_000_000, help="0 skips the test of memory")
    huge_rows = parser.parse_args().huge_rows
    with tempfile.TemporaryDirectory() as scratch:
        compare_all(Path(scratch))
        if huge_rows:
            measure_memory(Path(scratch), huge_rows)
