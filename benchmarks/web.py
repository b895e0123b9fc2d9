"""The site's pages with a thousand sources and with a million.

    python -m benchmarks.web [N_SOURCES]

Both databases hold the same 200 simulated stars with photometry. The other sources lie at random on the sky, each
with the features of one of the 200, its period and probability jittered. The two sites answer in
turns; a figure is the median of `ROUNDS`, and no diagram comes from the cache.
"""

import contextlib
import html
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from psycopg.conninfo import make_conninfo

from benchmarks.made_up import add_copies
from benchmarks.scratch import memory_mb, scratch_server
from tests.support import records
from tests.web.serving import chromium, open_round, served
from wvsdb.cli.output import Format, print_rows
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.store.connection import connect, scalar
from wvsdb.web.diagrams import draw_diagrams
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.simulate import write_field
from wvsdb.workflows.worker import run_worker

N_SIMULATED = 200
N_FEW = 1000
ROUNDS = 5

# The values are a simulated star's, and {middle} is the id half-way through the catalogue.
PAGES = {
    "all stars": "/?",
    "a page half-way": "/?after={middle},{middle}",
    "class": "/?class=RR",
    "class by period": "/?class=EA&sort=period",
    "class, period, probability": "/?class=RR&pmin=0.4&pmax=0.7&probmin=0.8",
    "narrow period": "/?pmin=0.5&pmax=0.5005",
    "class, unusual period": "/?class=RR&pmin=2",
    "class, unusual verdict": "/?class=LPV&verdict=secure",
    "cone, 1 degree": "/?q={ra}+{dec}&radius=1&unit=deg",
    "star, by its name": "/?q={name}",
    "labelling view": "/label",
    "cone search, 10 arcmin": "/scs?RA={ra}&DEC={dec}&SR=0.1667",
    "models": "/models",
}


def fill(scratch, n_sources):
    """The URL of a copy of the scratch database with that many sources, and the values for `PAGES`."""
    with connect(make_conninfo(scratch.url, dbname="postgres")) as admin:
        admin.execute(f"CREATE DATABASE stars_{n_sources} TEMPLATE wvsdb")
    url = make_conninfo(scratch.url, dbname=f"stars_{n_sources}")
    with connect(url) as conn:
        add_copies(conn, n_sources)
        open_round(conn, list(range(1, 51)))
        assert scalar(conn, "SELECT count(*) FROM wvsdb.current_results") == n_sources
        [star] = records(conn, "SELECT * FROM wvsdb.catalog WHERE class = 'RR' ORDER BY source_id LIMIT 1")
    return url, star | {"middle": n_sources // 2}


def seconds(client, tab, path):
    """Until the server has sent the page; until it has sent its parts too; and until Chromium shows them all."""
    draw_diagrams.cache_clear()
    start = time.perf_counter()
    page = client.text(path)
    times = [time.perf_counter() - start]
    first_card = ["/label/1"] if path == "/label" else []
    for part in re.findall(r'data-load="([^"]*)"', page) + first_card:
        client.text(html.unescape(part))
    times.append(time.perf_counter() - start)
    draw_diagrams.cache_clear()
    start = time.perf_counter()
    tab.goto(client.address + path)
    tab.wait_for_function("() => !document.querySelector('[data-load]:empty, #card:empty')")
    times.append(time.perf_counter() - start)
    return times


def time_download(client):
    start, before_mb = time.perf_counter(), memory_mb("self", "VmHWM")
    with client.get("/download/fits", stream=True) as reply:
        reply.raise_for_status()
        n_bytes = sum(map(len, reply.iter_content(1 << 20)))
    print(
        f"All stars as FITS: {n_bytes / 1e6:,.0f} MB in {time.perf_counter() - start:.1f} s; "
        f"peak memory grew by {memory_mb('self', 'VmHWM') - before_mb:.0f} MB."
    )


def main(n_sources):
    with scratch_server() as scratch, contextlib.ExitStack() as stack:
        with tempfile.TemporaryDirectory() as folder, connect(scratch.url) as conn:
            field = write_field(Path(folder), N_SIMULATED, design=FieldDesign(min_signal_to_noise=20))
            list(ingest(conn, field.photometry_files))
            run_worker(conn, until_idle=True)
        databases = [fill(scratch, n) for n in (N_FEW, n_sources)]
        sites = [(stack.enter_context(served(url)), values) for url, values in databases]
        tab = stack.enter_context(chromium()).new_page()
        rows = []
        for name, path in PAGES.items():
            times = [
                [seconds(client, tab, path.format(**values)) for client, values in sites]
                for _ in range(ROUNDS)
            ]
            few, many = 1000 * np.median(times, axis=0)
            rows.append((name, *(f"{a:.0f} / {b:.0f} = {b / a:.2f}" for a, b in zip(few, many, strict=True))))
        print(f"Milliseconds with {N_FEW:,} / with {n_sources:,} sources = how many times as long")
        print_rows(("page", "server", "server, with its parts", "Chromium"), rows, Format.TABLE)
        time_download(sites[1][0])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
