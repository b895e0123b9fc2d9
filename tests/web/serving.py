"""The real server on a loopback port, and the browser that looks at it."""

import shutil
import threading
from contextlib import contextmanager

import requests

from wvsdb.store import labelling
from wvsdb.web import server
from wvsdb.web.access import Access
from wvsdb.web.site import Site

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = """<img src=x onerror="document.title='ran'"> & "$\\frac$" %s {0}"""
_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


class Client(requests.Session):
    """Takes paths, and sends what the site's own pages send."""

    def __init__(self, address, site=None):
        super().__init__()
        self.address, self.site, self.trust_env = address, site, False
        self.headers["origin"] = address
        if site:
            self.headers["authorization"] = f"Bearer {site.access.token}"

    def request(self, method, path, **options):
        return super().request(method, self.address + path, timeout=300, **options)

    def text(self, path, /, **parameters):
        reply = self.get(path, params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.text


@contextmanager
def served(url, access=None):
    """Whatever address `access` was made for, the socket is on loopback."""
    site = Site(url, access or Access.of("127.0.0.1"))
    with server.listen("127.0.0.1", 0) as listener, Client(server.address_of(listener), site) as client:
        running = server.make_server(site)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield client
        finally:
            running.should_exit = True
            thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE.split())
        yield browser
        browser.close()


def open_round(conn, source_ids):
    conn.execute(
        "INSERT INTO wvsdb.review_rounds (model_version, n_pool) SELECT *, 40 FROM wvsdb.current_model"
    )
    conn.execute(
        """INSERT INTO wvsdb.review_picks (round_id, place, source_id, reason)
        SELECT %s, place, id, 'uncertain' FROM unnest(%s::bigint[]) WITH ORDINALITY AS picks (id, place)""",
        [labelling.open_round(conn), source_ids],
    )
