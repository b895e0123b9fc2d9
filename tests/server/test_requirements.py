import contextlib
import shutil

import psycopg
import pytest
from psycopg import pq
from psycopg.conninfo import make_conninfo

import wvsdb
from wvsdb.errors import ServerError
from wvsdb.server import host, require_extensions, require_server_package
from wvsdb.server.cluster import Cluster
from wvsdb.server.installation import Installation, provide_installation


@pytest.fixture(scope="module")
def installation():
    return provide_installation()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, installation):
    cluster = Cluster(tmp_path_factory.mktemp("plain"))
    cluster.create(installation, host.Account.for_server())
    return cluster


@pytest.fixture
def plain_server(cluster, installation, open_folder, wait_until):
    """Connect to a server that has none of wvsdb's runtime, as an administrator's own would be."""

    @contextlib.contextmanager
    def connect(programs=installation, **environment):
        account, socket = host.Account.for_server(), open_folder / "socket"
        account.make_private_folder(socket)
        cluster.launch(programs, account, socket, open_folder.name, installation.environment() | environment)
        try:
            url = make_conninfo(host=str(socket), port=5432, user="postgres", dbname="wvsdb")
            wait_until(lambda: pq.PGconn.ping(url.encode()) == pq.Ping.OK)
            with psycopg.connect(url, autocommit=True) as conn:
                yield conn
        finally:
            cluster.stop(open_folder.name)

    return connect


def without(installation, extensions, root):
    """A copy of PostgreSQL that lacks some extensions."""
    copy = Installation(root, installation.major)
    programs = host.make_readable_folder(copy.program("postgres").parent)
    shutil.copy(installation.program("postgres"), programs)
    (programs.parent / "lib").symlink_to(installation.library("q3c").parent)
    shared = f"usr/share/postgresql/{installation.major}"
    controls = host.make_readable_folder(root / shared / "extension")
    (controls.parent / "timezonesets").symlink_to(installation.root / shared / "timezonesets")
    for name in {"q3c", "plpython3u"} - set(extensions):
        (controls / f"{name}.control").symlink_to(
            installation.root / shared / "extension" / f"{name}.control"
        )
    return copy


@pytest.mark.parametrize(
    ("missing", "packages"),
    [
        (["q3c"], "postgresql-{0}-q3c"),
        (["plpython3u"], "postgresql-plpython3-{0}"),
        (["q3c", "plpython3u"], "postgresql-{0}-q3c postgresql-plpython3-{0}"),
    ],
)
def test_names_the_missing_packages(plain_server, installation, open_folder, missing, packages):
    with (
        plain_server(without(installation, missing, open_folder)) as conn,
        pytest.raises(ServerError, match=f"apt-get install {packages.format(installation.major)}`"),
    ):
        require_extensions(conn)


def test_says_how_to_install_the_server_side_package(plain_server, installation):
    with plain_server() as conn:
        require_extensions(conn)
        with pytest.raises(ServerError, match="No module named 'wvsdb'") as raised:
            require_server_package(conn)
    assert f"{installation.python.name} -m venv" in str(raised.value)
    assert f"/etc/postgresql/{installation.major}/main/environment" in str(raised.value)


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("0.0.1", f"has wvsdb 0.0.1, and this client is {wvsdb.__version__}"),
        (wvsdb.__version__, "cannot import wvsdb .*wvsdb.science"),
    ],
)
def test_another_version_or_a_broken_copy(plain_server, open_folder, version, message):
    package = host.make_readable_folder(open_folder / "wvsdb")
    host.write_atomically(package / "__init__.py", f"__version__ = {version!r}")
    with plain_server(PYTHONPATH=str(open_folder)) as conn, pytest.raises(ServerError, match=message):
        require_server_package(conn)


def test_needs_a_superuser(plain_server):
    with plain_server() as conn:
        conn.execute("CREATE ROLE curator LOGIN CREATEDB")
        with (
            psycopg.connect(conn.info.dsn, user="curator") as curator,
            pytest.raises(ServerError, match="curator is not a superuser"),
        ):
            require_extensions(curator)


def test_needs_a_unicode_database(plain_server):
    with plain_server() as conn:
        conn.execute("CREATE DATABASE old ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
        with (
            psycopg.connect(conn.info.dsn, dbname="old") as old,
            pytest.raises(ServerError, match="SQL_ASCII"),
        ):
            require_extensions(old)


def test_a_complete_server_passes_and_is_left_unchanged(new_server, monkeypatch):
    with psycopg.connect(new_server.start()) as conn:
        require_server_package(conn)
        assert conn.info.transaction_status == pq.TransactionStatus.IDLE
        assert conn.execute("SELECT array_agg(extname::text) FROM pg_extension").fetchone() == (["plpgsql"],)
        monkeypatch.setattr("wvsdb.server.requirements.science_digest", lambda: "edited")
        with pytest.raises(ServerError, match="has other code than this client"):
            require_server_package(conn)
