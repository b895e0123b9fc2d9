"""Export a release beside `pandas.read_sql` and the usual writers: `python -m benchmarks.export`.

The rows are made up in SQL, with every column filled as a classified star's would be. Each contender runs in
a process of its own, and is timed from its start, imports included.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.scratch import scratch_server, watch
from wvsdb.store.connection import connect, scalar

# The release is filled directly, in the transaction that makes it; a million light curves would take hours.
FILL = """
INSERT INTO wvsdb.release_stars (
    release_id, source_id, photometry_version, classification_id, name, iau_name, ra, "dec", class, subclass,
    probability, period_days, period_err_days, period_verdict, rival_period_days, gls_period_days, epoch_bjd,
    amplitude_mag, w1_mag, w1_err_mag, w2_mag, w2_err_mag, n_epochs, flags, sample, model_version, p_ea, p_ew, p_rr,
    p_cep, p_dsct, p_lpv, p_rot, p_irr, p_cst, anomaly_score, rival_kind, class_origin, period_origin, probabilities)
SELECT %(id)s, i, 1, i, name, 'WVSDB ' || name, 360 * random(), degrees(asin(2 * random() - 1)),
    (ARRAY['EA', 'EW', 'RR', 'LPV', 'ROT'])[kind], CASE kind WHEN 3 THEN 'RRAB' END, random(),
    (ARRAY[2, 0.35, 0.55, 200, 5])[kind] * exp(random() + random() - 1), 1e-6 * random(),
    CASE WHEN i %% 7 = 0 THEN 'ambiguous' ELSE 'secure' END, CASE WHEN i %% 7 = 0 THEN random() END, random(),
    2457000 + random(), 0.2 * exp(2 * (random() + random() - 1)), 8 + 7 * random(), 0.01 * random(), 8 + 7 * random(),
    0.01 * random(), 200 + i %% 200, ARRAY['simulated_model'], 'neither', (SELECT * FROM wvsdb.current_model),
    random(), random(), random(), random(), random(), random(), random(), random(), random(), random(),
    CASE WHEN i %% 7 = 0 THEN 'half' END, 'model', 'model', %(probabilities)s::jsonb
FROM generate_series(1, %(n_rows)s) AS i,
    LATERAL (SELECT 1 + i %% 5 AS kind, 'J' || lpad(i::text, 9, '0') || '+123456.7' AS name) AS made_up
"""
PROBABILITIES = "{" + ", ".join(f'"C{number}": 0.{number}234567890123456' for number in range(9)) + "}"

BASELINE = """
import sys, warnings
import pandas, psycopg
url, query, path = sys.argv[1:]
warnings.simplefilter("ignore")  # pandas would rather have SQLAlchemy, which is slower
frame = pandas.read_sql(query, psycopg.connect(url))
if path.endswith(".parquet"):
    frame.to_parquet(path)
else:
    from astropy.table import Table
    texts = [name for name in frame if frame[name].dtype.kind not in "ifb"]
    Table.from_pandas(frame.fillna(dict.fromkeys(texts, ""))).write(path)
"""


def fill(conn, name, n_rows, probabilities=PROBABILITIES):
    with conn.transaction():
        release_id = scalar(
            conn,
            """INSERT INTO wvsdb.releases (release, selection, model_version, feature_version, wvsdb_version)
            SELECT %s, '{}', model_version, 1, 'benchmark' FROM wvsdb.current_model RETURNING release_id""",
            [name],
        )
        conn.execute(FILL, {"id": release_id, "n_rows": n_rows, "probabilities": probabilities})
        conn.execute(
            """INSERT INTO wvsdb.release_counts
            SELECT release_id, 'class', class, count(*) FROM wvsdb.release_stars WHERE release_id = %s GROUP BY 1, 3""",
            [release_id],
        )
    conn.execute("VACUUM ANALYZE wvsdb.release_stars")


def baseline_query(conn):
    """The columns that the export has. Leaving out the JSON, which pandas would parse, favours the baseline."""
    names = [column.name for column in conn.execute("TABLE wvsdb.catalog LIMIT 0").description]
    plain = ", ".join(f'"{name}"' for name in names if name not in ("flags", "probabilities"))
    return f"""SELECT {plain}, iau_name, array_to_string(flags, ',') AS flags
        FROM wvsdb.release_catalog WHERE release = 'R' ORDER BY source_id"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument(
        "--tenfold", action="store_true", help="also export ten times as many rows (15 GB of disk)"
    )
    arguments = parser.parse_args()
    with scratch_server() as scratch, connect(scratch.url) as conn, tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")

        def export(name, file_format):
            measured = scratch.time("release", "export", name, out, "--formats", file_format)
            shutil.rmtree(out)
            return measured

        fill(conn, "R", arguments.rows)
        query = baseline_query(conn)
        print(f"{'':34}{'rows':>12}{'seconds':>9}{'peak MB':>9}{'speed-up':>10}")
        for file_format in ("fits", "parquet"):
            path = Path(folder, f"one.{file_format}")
            results = {
                "pandas": watch(subprocess.Popen([sys.executable, "-c", BASELINE, scratch.url, query, path]))
            }
            results["release export"] = export("R", file_format)
            results["sql --output"] = scratch.time("sql", query, "--output", path, "--overwrite")
            for who, (seconds, peak_mb) in results.items():
                ratio = results["pandas"][0] / seconds
                print(
                    f"{file_format:10}{who:24}{arguments.rows:12,}{seconds:9.1f}{peak_mb:9.0f}{ratio:10.1f}",
                    flush=True,
                )
        if arguments.tenfold:
            fill(conn, "R10", 10 * arguments.rows, probabilities=None)  # an export does not read that column
            for file_format in ("fits", "parquet"):
                seconds, peak_mb = export("R10", file_format)
                print(
                    f"{file_format:10}{'release export':24}{10 * arguments.rows:12,}{seconds:9.1f}{peak_mb:9.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
