import re
import signal
import subprocess
import sys

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.web.serving import Client, served
from wvsdb.errors import InputError
from wvsdb.store.connection import scalar
from wvsdb.web.access import MAX_BODY_BYTES, Access
from wvsdb.web.server import listen

LABEL = {"class_code": "RR"}
COUNT = "SELECT count(*) FROM wvsdb.labels"
SHARED = Access.of("0.0.0.0")


@pytest.mark.parametrize(
    ("access", "writable"),
    [
        (Access.of("127.0.0.1"), True),
        (Access.of("::1"), True),
        (SHARED, False),
        (Access.of("::"), False),
        (Access.of("192.0.2.7"), False),
        (Access.of("127.0.0.1", read_only=True), False),
        (Access.of("127.0.0.1", ["stars.example"]), False),
    ],
)
def test_only_plain_loopback_is_writable(access, writable):
    assert access.writable == writable


@pytest.mark.parametrize(
    ("host", "on_loopback", "when_shared"),
    [
        ("LocalHost:8000", True, True),
        ("[::1]:80", True, True),
        ("192.0.2.7", False, True),
        ("stars.example:8000", False, True),
        ("other.example", False, False),
        ("localhost.other.example", False, False),
        ("127.0.0.1.other.example", False, False),
        ("localhost:80@other.example", False, False),
        ("", False, False),
    ],
)
def test_the_host_must_be_one_of_its_names(host, on_loopback, when_shared):
    assert Access.of("127.0.0.1").answers_to(host) == on_loopback
    assert Access.of("0.0.0.0", ["Stars.example"]).answers_to(host) == when_shared


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": None}, 403),
        ({"authorization": f"Bearer {Access.of('127.0.0.1').token}"}, 403),
        ({"authorization": "Bearer é"}, 403),
        ({"origin": None}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"x-forwarded-for": "192.0.2.7"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 421),
    ],
)
@pytest.mark.parametrize("action", ["label", "skip", "undo"])
def test_a_write_from_elsewhere_changes_nothing(client, varied, action, headers, status):
    before = scalar(varied, COUNT)
    assert client.post(f"/star/1/{action}", json=LABEL, headers=headers).status_code == status
    assert scalar(varied, COUNT) == before


def test_other_sites_may_link_but_not_load(client):
    for destination, status in (("document", 200), ("iframe", 403), ("image", 403), ("empty", 403)):
        headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": destination}
        assert client.get("/star/1", headers=headers).status_code == status
    assert client.get("/scs", headers={"host": "other.example"}).status_code == 421


def test_large_requests_are_refused(client):
    reply = client.post(
        "/star/1/label", json=LABEL | {"note": "x" * MAX_BODY_BYTES}, headers={"connection": "close"}
    )
    assert reply.status_code == 413
    assert client.get("/", params={"q": "x" * 5000}).status_code == 414


@pytest.mark.parametrize("path", ["/", "/star/1", "/absent", "/static/site.js", "/scs", "/download/csv"])
def test_every_reply_carries_the_policy(client, path):
    headers = client.get(path).headers
    assert re.fullmatch("default-src 'none';.*frame-ancestors 'none'", headers["content-security-policy"])
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_a_shared_site_is_read_only_down_to_its_transactions(varied_url):
    with served(varied_url, SHARED) as client:
        page = client.text("/star/1")
        assert "read-only" in page
        assert "Your label" not in page
        assert client.post("/star/1/label", json=LABEL).status_code == 403
        site = client.site
        for connection in (
            site.writing(),
            site.reading(),
            site.reading_at_length(site.downloads, "download"),
        ):
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), connection as conn:
                conn.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'RR')")


def test_a_reader_role_can_serve_every_page_but_not_label(varied_url):
    with served(make_conninfo(varied_url, options="-c role=wvsdb_reader")) as client:
        for path in ("/?q=150+40&radius=9000", "/star/1", "/star/1/why", "/label", "/models", "/releases"):
            client.text(path)
        assert client.post("/star/1/label", json=LABEL).status_code == 403


def test_pages_outlive_their_connections(varied_url, varied):
    with served(make_conninfo(varied_url, application_name="cut off")) as client:
        before = client.text("/star/1")
        query = "SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity WHERE application_name = 'cut off'"
        assert scalar(varied, query) > 0
        assert client.text("/star/1") == before


def test_the_command_listens_on_loopback_until_ctrl_c(varied_url):
    command = [sys.executable, "-m", "wvsdb", "serve", "--port", "0", "--url", varied_url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = r"Serving (http://127\.0\.0\.1:\d+)/#token=(\S+)\n"
            address, token = re.fullmatch(link, process.stderr.readline()).groups()
            with Client(address) as client:
                page = client.text("/star/1")
                assert "Your label" in page
                assert token not in page
                assert "open the link" in client.post("/star/1/label", json={}).text
                client.headers["authorization"] = f"Bearer {token}"
                assert "a class or a period" in client.post("/star/1/label", json={}).text
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (0, 130)


def test_a_port_in_use_is_named():
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}"):
            listen("127.0.0.1", port)
