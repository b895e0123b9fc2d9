"""A real embedded server for the whole run, and a fresh copy of an installed database for each test."""

import itertools
import subprocess
import sys
from contextlib import contextmanager

import pytest
from psycopg.conninfo import make_conninfo

from wvsdb.science.simulate.field import FieldDesign
from wvsdb.server import EmbeddedServer
from wvsdb.store.connection import connect
from wvsdb.workflows.database import initialise
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.simulate import write_field
from wvsdb.workflows.worker import run_worker

_numbers = itertools.count()


@pytest.fixture(scope="session")
def clone_database(tmp_path_factory):
    """`with clone_database() as url` gives an installed, empty database; pass a URL to copy that one."""
    server = EmbeddedServer(tmp_path_factory.mktemp("server"))
    try:
        template_url = initialise(server.start(), server)
        with connect(make_conninfo(template_url, dbname="postgres")) as admin:

            @contextmanager
            def clone(url=template_url):
                with connect(url) as original:
                    template = original.info.dbname
                name = f"test_{next(_numbers)}"
                admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
                yield make_conninfo(template_url, dbname=name)
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

            yield clone
    finally:
        server.stop()


@pytest.fixture
def database_url(clone_database):
    with clone_database() as url:
        yield url


@pytest.fixture
def conn(database_url):
    with connect(database_url) as connection:
        yield connection


@pytest.fixture(scope="session")
def run_wvsdb():
    """Run the command line in a process of its own. It must end with `expect`, and with no traceback."""

    def run(*arguments, expect=0, **options):
        command = [sys.executable, "-m", "wvsdb", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == expect, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def simulated_field(tmp_path_factory):
    """Files of 40 clear, simulated stars within a degree of (150, 40)."""
    design = FieldDesign(cone_deg=(150.0, 40.0, 1.0), min_signal_to_noise=30)
    return write_field(tmp_path_factory.mktemp("field"), 40, seed=3, design=design)


@pytest.fixture(scope="session")
def _classified_template(clone_database, simulated_field):
    with clone_database() as url:
        with connect(url) as connection:
            list(ingest(connection, simulated_field.photometry_files))
            run_worker(connection, until_idle=True)
        yield url


@pytest.fixture
def classified_url(clone_database, _classified_template):
    """A database of its own that holds `simulated_field`, classified."""
    with clone_database(_classified_template) as url:
        yield url


@pytest.fixture
def classified(classified_url):
    with connect(classified_url) as connection:
        yield connection
