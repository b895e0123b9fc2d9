import shutil
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

from wvsdb.server import EmbeddedServer

EVALUATE = """
CREATE EXTENSION IF NOT EXISTS plpython3u;
CREATE OR REPLACE FUNCTION evaluate(expression text) RETURNS text LANGUAGE plpython3u AS $$
import importlib, os, sys, wvsdb
return eval(expression, {"importlib": importlib, "os": os, "sys": sys, "wvsdb": wvsdb})
$$
"""


@pytest.fixture
def new_server(tmp_path):
    """A server that has not been created, below pytest's folder, which only its owner can enter."""
    server = EmbeddedServer(tmp_path / "home")
    yield server
    server.stop()


@pytest.fixture
def open_folder():
    """A folder that the server's account can read."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def query():
    def first_value(url, sql, *parameters):
        with psycopg.connect(url, autocommit=True) as conn:
            cursor = conn.execute(sql, parameters or None)
            return cursor.fetchone()[0] if cursor.description else None

    return first_value


@pytest.fixture(scope="session")
def in_server(query):
    """Evaluate a Python expression on a new connection."""

    def evaluate(url, expression):
        query(url, EVALUATE)
        return query(url, "SELECT evaluate(%s)", expression)

    return evaluate


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.002)

    return wait
