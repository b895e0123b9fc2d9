import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from wvsdb.errors import ServerError
from wvsdb.server import EmbeddedServer, host

START = "import sys; from wvsdb.server import EmbeddedServer; print(EmbeddedServer(sys.argv[1]).start())"


def start_elsewhere(home, **options):
    return subprocess.Popen([sys.executable, "-c", START, home], stdout=subprocess.PIPE, text=True, **options)


def socket_folder(url):
    return Path(conninfo_to_dict(url)["host"])


@pytest.fixture(scope="module")
def server(tmp_path_factory, query):
    """A server with one row, in a long and awkward home, started under a strict umask."""
    home = tmp_path_factory.mktemp("embedded") / ("a long, 'quoted' $name é " * 5) / "home"
    hostile = {"SECRET_TOKEN": "x", "PYTHONPATH": "/nowhere", "PGDATA": "/nowhere", "PGPORT": "1"}
    with start_elsewhere(home, env={**os.environ, **hostile}, umask=0o077) as command:
        url = command.communicate()[0].strip()
    server = EmbeddedServer(home)
    try:
        query(url, "CREATE TABLE kept AS SELECT 42 AS answer")
        yield server
    finally:
        server.stop()


def test_has_both_extensions_and_none_of_the_users_environment(server, query, in_server):
    url = server.start()
    query(url, "CREATE EXTENSION q3c")
    assert query(url, "SELECT q3c_dist(0, 0, 0, 1)") == pytest.approx(1)
    assert in_server(url, "os.environ.keys() & {'SECRET_TOKEN', 'PYTHONPATH', 'HOME'}") == "set()"
    assert in_server(url, "os.environ['OPENBLAS_NUM_THREADS']") == "1"
    assert (
        in_server(url, "importlib.import_module('wvsdb.science.kernels.compiler').numba.__name__") == "numba"
    )
    assert in_server(url, "[entry for entry in sys.path if 'dist-packages' in entry]") == "[]"
    assert in_server(url, "os.geteuid()") != "0"


def test_settings(server, query):
    url = server.start()
    expected = {"jit": "off", "default_toast_compression": "lz4", "server_encoding": "UTF8", "fsync": "on"}
    assert {name: query(url, f"SHOW {name}") for name in expected} == expected


def test_only_a_private_socket_leads_in_and_any_role_may_use_it(server, query):
    url = server.start()
    assert query(url, "SHOW listen_addresses") == ""
    assert stat.S_IMODE(socket_folder(url).stat().st_mode) == 0o700
    assert host.is_safe_from_others(socket_folder(url).parent)
    query(url, "CREATE ROLE visitor LOGIN")
    assert query(make_conninfo(url, user="visitor"), "SELECT current_user") == "visitor"


def test_data_is_in_the_home_and_no_folder_was_opened_up(server):
    assert (server.status().data / "PG_VERSION").is_relative_to(server.home)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (server.home, server.home.parent)] == [0o700] * 2


def test_stop_and_start_keep_the_data_and_the_url(server, query):
    url = server.start()
    pid = server.status().pid
    assert (server.start(), server.status().pid) == (url, pid)
    with psycopg.connect(url):
        assert server.stop()
    assert not server.status().running
    assert not server.stop()
    assert query(server.start(), "SELECT answer FROM kept") == 42
    assert server.start() == url or socket_folder(url).parent == Path("/tmp")


def test_recovers_from_sigkill_while_a_query_runs_on(server, query, wait_until):
    url = server.start()
    query(url, "CREATE TABLE committed AS SELECT 7 AS n")
    with psycopg.connect(url, autocommit=True) as busy:
        busy.pgconn.send_query(b"DO $$ BEGIN LOOP END LOOP; END $$")
        running = "SELECT state = 'active' FROM pg_stat_activity WHERE pid = %s"
        wait_until(lambda: query(url, running, busy.info.backend_pid))
        os.kill(server.status().pid, signal.SIGKILL)
        assert query(server.start(), "SELECT n FROM committed") == 7
        busy.close()


def test_waits_out_the_recovery_after_a_backend_is_killed(server, query, wait_until):
    with psycopg.connect(server.start(), autocommit=True) as victim:
        os.kill(victim.info.backend_pid, signal.SIGKILL)
        wait_until(lambda: "reinitializing" in server.status().log.read_text())
    assert query(server.start(), "SELECT answer FROM kept") == 42


def test_a_recycled_process_id_is_neither_trusted_nor_signalled(server, query, wait_until):
    url = server.start()
    status = server.status()
    os.kill(status.pid, signal.SIGKILL)
    wait_until(lambda: not host.is_locked(server.home / "server" / "running.lock"))
    with subprocess.Popen(["sleep", "600"], **host.Account.for_server().process_options()) as stranger:
        try:
            for file in (status.data / "postmaster.pid", socket_folder(url) / ".s.PGSQL.5432.lock"):
                file.write_text(file.read_text().replace(str(status.pid), str(stranger.pid), 1))
            assert not server.status().running
            assert not server.stop()
            assert query(server.start(), "SELECT answer FROM kept") == 42
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_survives_the_loss_of_its_socket_and_runtime(server, in_server):
    shutil.rmtree(socket_folder(server.start()))
    shutil.rmtree((server.home / "server" / "runtime").readlink())
    assert in_server(server.start(), "wvsdb.__name__") == "wvsdb"


def test_a_copy_of_a_stopped_home_is_a_database_of_its_own(server, new_server, query):
    server.stop()
    shutil.copytree(server.home, new_server.home, symlinks=True)
    query(new_server.start(), "UPDATE kept SET answer = 0")
    assert query(server.start(), "SELECT answer FROM kept") == 42
    assert query(new_server.start(), "SELECT answer FROM kept") == 0


def test_a_failed_start_shows_the_cause(server):
    server.stop()
    settings = server.status().data / "postgresql.auto.conf"
    settings.write_text("work_mem = 'plenty'\n")
    try:
        with pytest.raises(ServerError, match=r"(?s)did not start.*work_mem"):
            server.start()
    finally:
        settings.write_text("")


def test_simultaneous_first_starts_share_one_server(new_server, query):
    commands = [start_elsewhere(new_server.home) for _ in range(4)]
    [url] = {command.communicate()[0].strip() for command in commands}
    assert [command.returncode for command in commands] == [0] * 4
    assert query(url, "SELECT current_database()") == "wvsdb"
    assert new_server.status().log.read_text().count("starting PostgreSQL") == 1


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["initdb runs on", "initdb dies too"])
def test_an_interrupted_first_start_leaves_nothing_in_the_way(new_server, query, wait_until, kill):
    with start_elsewhere(new_server.home, start_new_session=True) as command:
        wait_until((new_server.home / "server/cluster/draft/PG_VERSION").exists)
        kill(command.pid, signal.SIGKILL)
    assert query(new_server.start(), "SELECT current_database()") == "wvsdb"


def test_a_cache_too_deep_for_a_socket(new_server, open_folder, monkeypatch, in_server):
    deep = host.make_readable_folder(open_folder / ("deep " * 25))
    if (host.cache_folder() / "postgresql").exists():
        (deep / "postgresql").symlink_to(host.cache_folder() / "postgresql")
    abandoned = host.make_readable_folder(deep / "libraries" / ".draft-1" / "numpy")
    monkeypatch.setattr(host, "cache_folder", lambda: deep)
    url = new_server.start()
    assert in_server(url, "importlib.import_module('numpy').__file__").startswith(str(deep))
    assert not abandoned.exists()
    shutil.rmtree(deep / "libraries")
    assert in_server(new_server.start(), "importlib.import_module('numpy').__name__") == "numpy"
    assert stat.S_IMODE(socket_folder(url).stat().st_mode) == 0o700
    new_server.stop()
    assert not socket_folder(url).exists()


def test_looking_creates_nothing(new_server):
    assert not new_server.status().running
    assert not new_server.stop()
    assert not new_server.home.exists()


def test_a_home_that_is_a_file(new_server):
    new_server.home.write_text("")
    with pytest.raises(ServerError, match="WVSDB_HOME must be a folder"):
        new_server.start()


def test_a_folder_that_others_can_write_is_not_safe(tmp_path):
    inner = tmp_path / "shared" / "mine"
    inner.mkdir(mode=0o700, parents=True)
    inner.parent.chmod(0o777)
    assert not host.is_safe_from_others(inner)
