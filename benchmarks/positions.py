"""`cone`, `crossmatch` and catalogue filters beside hand-written q3c queries and STILTS.

    python -m benchmarks.positions [N_SOURCES]

The sources and their results are random numbers, stored in random order in a temporary database. A tenth lie
in a band two degrees wide, as crowded as the Galactic plane is. Every time is the least of several, taken in
turns, and includes planning. Against q3c it is CPU time; against STILTS and the unindexed scan, which use several
cores, it is elapsed time.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table

from wvsdb.cli.output import Format, print_rows
from wvsdb.server import EmbeddedServer
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.database import install_schema

N_TARGETS = 100_000
N_CONES = 300
ROUNDS = 3
MATCH_ARCSEC = 2.5

FILL = """
SELECT setseed(0.5);
INSERT INTO wvsdb.sources (name, ra, "dec", photometry_version)
SELECT 'simulated ' || n, 360 * random(), CASE WHEN n % 10 = 0 THEN 2 * random() - 1 ELSE asind(2 * random() - 1) END, 1
FROM generate_series(1, {n_sources}) AS n;
INSERT INTO wvsdb.current_results (
    source_id, classification_id, photometry_version, feature_version, model_version, class, probability,
    period_days, period_verdict, w1_mag, w2_mag, n_epochs, sample, flags, probabilities)
SELECT source_id, source_id, 1, feature_version, model_version,
    ('{{EA,EW,RR,CEP,DSCT,LPV,ROT,IRR,CST}}'::text[])[1 + source_id % 9], random(), 10 ^ (3 * random() - 1), 'secure',
    8 + 7 * random(), 8 + 7 * random(), 300, 'neither', '{{}}',
    '{{"EA": 0.61, "EW": 0.2, "RR": 0.1, "CEP": 0.03, "DSCT": 0.02,
      "LPV": 0.01, "ROT": 0.01, "IRR": 0.01, "CST": 0.01}}'
FROM wvsdb.sources, wvsdb.current_model, wvsdb.installation;
-- Four targets in five lie within an arcsecond or so of a source.
CREATE TABLE targets AS
SELECT row_number() OVER () AS id, ra,
    least(90, "dec" + CASE WHEN random() < 0.8 THEN random() ELSE 100 END / 3600) AS "dec"
FROM (SELECT * FROM wvsdb.sources ORDER BY random() LIMIT {n_targets}) AS chosen;
"""
SEPARATION = 'q3c_dist(t.ra, t."dec", c.ra, c."dec") * 3600 AS separation'
NEAR = f'q3c_join(t.ra, t."dec", c.ra, c."dec", {MATCH_ARCSEC} / 3600.0)'
FILTER = (
    "SELECT * FROM wvsdb.catalog WHERE class = 'RR' AND period_days BETWEEN 0.5 AND 0.6 AND probability > 0.9"
)


def by_hand(mode, table, columns):
    """Ways to write the match with `q3c_join`; the fastest is the baseline."""
    order = "ORDER BY separation LIMIT 1" if mode == "nearest" else "OFFSET 0"
    lateral = f"LATERAL (SELECT {SEPARATION}, {columns} FROM {table} AS c WHERE {NEAR} {order}) AS m"
    in_sky_order = '(SELECT * FROM targets ORDER BY q3c_ang2ipix(ra, "dec") OFFSET 0)'
    queries = [f"SELECT t.*, m.* FROM {targets} AS t, {lateral}" for targets in ("targets", in_sky_order)]
    if mode == "all":
        queries.append(f"SELECT t.*, {SEPARATION}, {columns} FROM targets AS t JOIN {table} AS c ON {NEAR}")
    return queries


def least_seconds(*tasks, clock=time.perf_counter):
    times = np.empty((ROUNDS, len(tasks)))
    for turn, place in np.ndindex(times.shape):
        start = clock()
        tasks[place]()
        times[turn, place] = clock() - start
    return times.min(axis=0)


def cpu_clock(conn):
    """CPU seconds of this process and its backend, which other work on the machine hardly disturbs."""
    backend = Path(f"/proc/{conn.info.backend_pid}/schedstat")
    return lambda: time.process_time() + int(backend.read_text().split()[0]) / 1e9


def time_cones(conn):
    centres = conn.execute('SELECT ra, "dec" FROM targets LIMIT %s', [N_CONES]).fetchall()
    ours = "SELECT * FROM wvsdb.cone({0}, {1}, 10)"
    radial = """SELECT q3c_dist(ra, "dec", {0}, {1}) * 3600, * FROM wvsdb.catalog
        WHERE q3c_radial_query(ra, "dec", {0}, {1}, 10 / 3600.0) ORDER BY 1"""

    def search(query):
        return lambda: [[row[1:] for row in conn.execute(query.format(*centre))] for centre in centres]

    assert search(ours)() == search(radial)()
    seconds = least_seconds(search(ours), search(radial), clock=cpu_clock(conn)) / N_CONES
    return "cone, 10 arcsec", "q3c_radial_query", *seconds


def time_match(conn, mode, whole_rows):
    """Results go to a temporary table, so that the client's speed does not blur the comparison."""
    ours = "*" if whole_rows else "input_id, input_ra, input_dec, separation_arcsec, source_id"
    queries = [f"SELECT {ours} FROM wvsdb.crossmatch('targets', {MATCH_ARCSEC}, '{mode}')"]
    if whole_rows:
        names = [c.name for c in conn.execute("SELECT * FROM wvsdb.catalog LIMIT 0").description]
        columns = ", ".join(f'c."{name}" AS c_{name}' for name in names)
        queries += by_hand(mode, "wvsdb.catalog", columns)
    else:
        queries += by_hand(mode, "wvsdb.sources", "c.source_id")
    counts = set()

    def store(query):
        with conn.transaction(force_rollback=True):
            counts.add(conn.execute(f"CREATE TEMP TABLE matched AS {query}").rowcount)

    seconds = least_seconds(*(lambda query=query: store(query) for query in queries), clock=cpu_clock(conn))
    assert len(counts) == 1
    what = "all columns" if whole_rows else "ids only"
    return f"crossmatch, {mode}, {what}", "best q3c_join", seconds[0], seconds[1:].min()


def time_stilts(conn, folder):
    """STILTS reads FITS files that already exist, and the database its tables; both deliver pairs of ids."""
    for name, query in (
        ("targets", "id, ra, dec FROM targets"),
        ("sources", "source_id, ra, dec FROM wvsdb.sources"),
    ):
        rows = np.fromiter(conn.cursor(binary=True).stream(f"SELECT {query}", size=1), "i8, f8, f8")
        Table(rows, names=("id", "ra", "dec")).write(folder / f"{name}.fits")
    command = [
        "stilts",
        "tmatch2",
        "in1=targets.fits",
        "in2=sources.fits",
        "values1=ra dec",
        "values2=ra dec",
    ]
    command += ["matcher=sky", f"params={MATCH_ARCSEC}", "find=all", "progress=none", "out=pairs.fits"]
    query = f"SELECT input_id::bigint, source_id FROM wvsdb.crossmatch('targets', {MATCH_ARCSEC}, 'all')"
    seconds = least_seconds(
        lambda: conn.execute(query).fetchall(), lambda: subprocess.run(command, cwd=folder, check=True)
    )
    theirs = Table.read(folder / "pairs.fits")
    pairs = set(zip(theirs["id_1"].tolist(), theirs["id_2"].tolist(), strict=True))
    assert pairs == set(conn.execute(query))
    return f"crossmatch, the same {len(pairs):,} pairs", "STILTS tmatch2", *seconds


def time_filter(conn):
    plan = "\n".join(line for (line,) in conn.execute(f"EXPLAIN {FILTER}"))
    assert "Seq Scan on current_results" not in plan, plan

    def unindexed():
        with conn.transaction():
            conn.execute("SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off")
            conn.execute(FILTER)

    return (
        "catalog by class, period, probability",
        "no index",
        *least_seconds(lambda: conn.execute(FILTER), unindexed),
    )


def fill(conn, n_sources):
    # Building indexes afterwards takes a fraction of the time.
    indexes = conn.execute(
        """SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
        WHERE indrelid IN ('wvsdb.sources'::regclass, 'wvsdb.current_results'::regclass) AND NOT indisunique"""
    ).fetchall()
    conn.execute("; ".join(f"DROP INDEX {name}" for name, _ in indexes))
    conn.execute(FILL.format(n_sources=n_sources, n_targets=N_TARGETS))
    conn.execute("; ".join(definition for _, definition in indexes))
    conn.execute("VACUUM ANALYZE")
    conn.execute("CHECKPOINT")


def measure(conn, folder):
    rows = [time_cones(conn)]
    rows += [time_match(conn, mode, whole) for mode in ("nearest", "all") for whole in (True, False)]
    if shutil.which("stilts"):
        rows.append(time_stilts(conn, folder))
    else:
        print("STILTS is not installed, so it is left out.")
    rows.append(time_filter(conn))
    sizes = [scalar(conn, f"SELECT count(*) FROM {table}") for table in ("wvsdb.sources", "targets")]
    print("{:,} simulated sources, {:,} targets".format(*sizes))
    print_rows(
        ["call", "ms", "baseline", "baseline ms", "times faster"],
        [
            (
                call,
                round(1e3 * float(ours), 2),
                peer,
                round(1e3 * float(theirs), 2),
                round(float(theirs / ours), 2),
            )
            for call, peer, ours, theirs in rows
        ],
        Format.TABLE,
    )


def main(n_sources=5_000_000):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        server = EmbeddedServer(folder)
        try:
            url = server.start()
            install_schema(url)
            with connect(url) as conn:
                fill(conn, n_sources)
                measure(conn, Path(folder))
        finally:
            server.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
