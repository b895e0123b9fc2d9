"""`labels fetch` against a stand-in for VizieR's TAP service on loopback, which runs the ADQL in SQLite."""

import io
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from tests.support import rows
from wvsdb.archives import vizier
from wvsdb.errors import ArchiveError
from wvsdb.formats.labels.catalogues import GCVS
from wvsdb.workflows.labels import fetch_labels

ERROR = b"""<VOTABLE version="1.3"><RESOURCE type="results">
<INFO name="QUERY_STATUS" value="ERROR">Incorrect ADQL query</INFO></RESOURCE></VOTABLE>"""
STARS = pd.DataFrame(
    {
        "GCVS": [f"V{number:04} Abc" for number in range(120)],
        "RAJ2000": [np.nan, *np.linspace(0, 359.99, 119)],
        "DEJ2000": [np.nan, *[-30.0] * 119],
        "VarType": ["EA", "RRAB:", "BCEP"] * 40,
        "Period": 0.5,
    }
)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        assert (self.path, form["REQUEST"], form["LANG"]) == ("/tap/sync", "doQuery", "ADQL")
        status, body = 200, self.answer(form["QUERY"], min(int(form["MAXREC"]), self.server.row_limit))
        if self.server.faults:
            status, body = self.server.faults.pop(0)(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def answer(self, adql, max_rows):
        try:
            found = pd.read_sql(adql, self.server.database)
        except pd.errors.DatabaseError:
            return ERROR
        document = io.BytesIO()
        found = found.astype({name: float for name in found if name.endswith("J2000")})
        Table.from_pandas(found[:max_rows]).write(document, format="votable")
        overflows = len(found) >= max_rows and self.server.reports_overflow
        overflow = b'<INFO name="QUERY_STATUS" value="OVERFLOW"/>' * overflows
        return document.getvalue().replace(b"</TABLE>", b"</TABLE>" + overflow)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/tap"
        server.row_limit, server.reports_overflow, server.faults = 10**6, True, []
        server.database = sqlite3.connect(":memory:", check_same_thread=False)
        STARS.to_sql("B/gcvs/gcvs_cat", server.database, index=False)
        monkeypatch.setattr(vizier, "TAP_URL", server.url)
        monkeypatch.setattr(vizier.RETRIES, "backoff_factor", 0)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
        server.database.close()


def as_is(body):
    return 200, body


@pytest.mark.parametrize(("row_limit", "reports_overflow"), [(10**6, True), (50, True), (50, False)])
def test_every_row_comes_whatever_the_row_limit(conn, service, row_limit, reports_overflow):
    service.row_limit, service.reports_overflow = row_limit, reports_overflow
    report = fetch_labels(conn, "gcvs")
    assert (report.n_added, report.doubts, report.unmapped) == (120, {"uncertain": 40}, {"BCEP": 40})
    assert [name for (name,) in rows(conn, "SELECT object_id FROM wvsdb.labels ORDER BY 1")] == list(
        STARS.GCVS
    )
    assert "Samus" in rows(conn, "SELECT credit FROM wvsdb.label_imports")[0][0]
    assert fetch_labels(conn, "gcvs").n_added == 0


def test_a_busy_service_is_asked_again(conn, service):
    service.faults = [lambda _: (503, b"busy")] * 2
    assert fetch_labels(conn, "gcvs").n_added == 120


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([lambda _: (200, ERROR)], "Incorrect ADQL query"),
        ([as_is, lambda _: (200, ERROR)], "Incorrect ADQL query"),
        ([lambda _: (400, ERROR)], "HTTP 400.*Incorrect ADQL query"),
        ([as_is, lambda _: (200, b"<html><h1>Down for maintenance</h1></html>")], "Down for maintenance"),
        ([as_is, lambda body: (200, body[: len(body) // 2])], "truncated"),
        ([lambda _: (200, b"")], "empty"),
        ([lambda _: (200, b"try later")], "no number"),
        ([lambda _: (503, b"busy")] * 4, "503"),
    ],
)
def test_a_bad_reply_is_told_for_what_it_is(tmp_path, service, faults, message):
    service.faults = list(faults)
    with pytest.raises(ArchiveError, match=message):
        vizier.download(GCVS, tmp_path, service.url, on_progress=print)


def test_a_service_that_always_truncates_is_given_up_and_its_good_pages_are_not_imported(conn, service):
    service.database.execute('UPDATE "B/gcvs/gcvs_cat" SET RAJ2000 = 200 WHERE RAJ2000 > 100')
    service.row_limit = 50
    with pytest.raises(ArchiveError, match="keeps truncating"):
        fetch_labels(conn, "gcvs")
    assert rows(conn, "SELECT count(*) FROM wvsdb.labels") == [(0,)]


def test_one_failed_catalogue_does_not_stop_the_next(database_url, run_wvsdb, service):
    done = run_wvsdb(
        "labels", "fetch", "macho", "gcvs", "--tap-url", service.url, "--url", database_url, expect=1
    )
    assert "Cannot fetch MACHO" in done.stderr
    assert done.stdout.splitlines()[-1].split()[:3] == ["GCVS", "120", "120"]
