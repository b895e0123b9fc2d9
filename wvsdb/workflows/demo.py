"""A simulated field in a database of its own, so that it never mixes with real stars."""

import csv
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

from psycopg.conninfo import make_conninfo

from wvsdb.cores import available_cores
from wvsdb.errors import InputError
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.server import EmbeddedServer
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.database import initialise, start_embedded
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.simulate import write_field
from wvsdb.workflows.work import work

log = logging.getLogger(__name__)

DATABASE = "wvsdb_demo"
FIELD = FieldDesign(cone_deg=(150.0, 40.0, 1.0), min_signal_to_noise=20)
QUERIES = (
    (
        "What is in the simulated field?",
        """SELECT class, count(*), count(*) FILTER (WHERE period_verdict = 'secure') AS secure_periods
FROM wvsdb.catalog GROUP BY class ORDER BY count DESC, class""",
    ),
    (
        "The periodic stars nearest its centre, beside what was simulated",
        """SELECT c.name, separation_arcsec::int, c.class, probability, c.period_days, period_verdict,
       true_class, true_period_days
FROM wvsdb.cone(150, 40, 3600) AS c
JOIN simulated_truth AS t ON q3c_join(c.ra, c.dec, t.ra, t.dec, 3 / 3600.0)
WHERE c.period_days IS NOT NULL ORDER BY c.separation_arcsec LIMIT 10""",
    ),
    (
        "One star classified inside the server, from arrays of its exposures",
        """SELECT c.class, c.probability, c.period_days, c.model_version
FROM (SELECT array_agg(mjd) AS mjd, array_agg(w1_mag) AS w1, array_agg(w1_err_mag) AS w1_err
      FROM wvsdb.epochs WHERE w1_good AND source_id = (
          SELECT source_id FROM wvsdb.catalog ORDER BY p_rr DESC NULLS LAST LIMIT 1)) AS star,
     wvsdb.classify(mjd, w1, w1_err) AS c""",
    ),
)


def fill_demo_database(url: str | None, n_stars: int, on_progress: Callable[[int, int | None], None]) -> str:
    """Load and classify the field on the server at `url`, or the embedded one; gives the demo's own URL."""
    server = None if url else EmbeddedServer()
    server_url = start_embedded(server) if server else str(url)
    with connect(server_url) as conn:
        if not scalar(conn, "SELECT count(*) FROM pg_database WHERE datname = %s", [DATABASE]):
            conn.execute(f"CREATE DATABASE {DATABASE}")
    # A URL stays one, which is easier to paste into a shell.
    demo_url = f"{server_url}&dbname={DATABASE}" if server else make_conninfo(server_url, dbname=DATABASE)
    initialise(demo_url, server)

    log.info("Simulating and loading %s stars.", f"{n_stars:,}")
    with tempfile.TemporaryDirectory(prefix="wvsdb-simulated-") as folder, connect(demo_url) as conn:
        field = write_field(Path(folder), n_stars, design=FIELD)
        for report in ingest(conn, field.photometry_files):
            if report.outcome == "refused":
                raise InputError(report.messages[0])
        with field.truth.open(newline="") as stream, conn.transaction():
            conn.execute(
                """CREATE TABLE IF NOT EXISTS simulated_truth (
                    ra float8, dec float8, true_class text, true_period_days float8);
                TRUNCATE simulated_truth"""
            )
            conn.cursor().executemany(
                "INSERT INTO simulated_truth VALUES (%(ra)s, %(dec)s, %(type)s, nullif(%(period_days)s, '')::float8)",
                csv.DictReader(line for line in stream if not line.startswith("#")),
            )
    work(demo_url, available_cores(), until_idle=True, on_progress=on_progress)
    return demo_url
