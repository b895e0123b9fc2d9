"""Small made-up files and queries that several test modules use."""

from pathlib import Path

import numpy as np
import pandas as pd
from psycopg.rows import dict_row

from wvsdb.workflows.ingest import ingest

ARCSEC = 1 / 3600


def wise_rows(ra=10.0, dec=20.0, mag=12.0, frames=range(30), **columns):
    """NEOWISE exposures of one constant star. A frame always has the same time and value."""
    frames = np.array(frames)
    table = pd.DataFrame(
        {
            "ra": ra,
            "dec": dec,
            "mjd": 57000 + frames // 10 * 182.0 + frames % 10 * 0.0656,
            "source_id": [f"{50000 + frame}a100-000001" for frame in frames],
            "w1mpro": np.round(mag + 0.02 * np.sin(frames * 12.9898 + mag), 3),
            "w1sigmpro": 0.02,
            **columns,
        }
    )
    return table.drop(columns=["ra", "dec", "source_id"]) if ra is None else table


def save(path, *tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.concat(tables).to_csv(path, index=False)
    return path


def load(conn, *paths, **options):
    reports = list(ingest(conn, paths, **options))
    assert [report.messages for report in reports if report.outcome == "refused"] == []
    return reports


def rows(conn, query, parameters=None):
    return conn.execute(query, parameters).fetchall()


def records(conn, query, parameters=None):
    return conn.cursor(row_factory=dict_row).execute(query, parameters).fetchall()


def worker_pids(supervisor_pid):
    """The worker processes of a `wvsdb work` that the test started."""
    children = Path(f"/proc/{supervisor_pid}/task/{supervisor_pid}/children").read_text().split()
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]
