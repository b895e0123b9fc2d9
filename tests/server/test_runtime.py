import os
import shutil
import sys
from importlib import metadata
from pathlib import Path

import psycopg
import pytest
from packaging.version import Version

from wvsdb.server import EmbeddedServer, host, libraries, runtime
from wvsdb.server.kernels import copy_kernels

KERNEL = """
from wvsdb.science.kernels import kernel

@kernel()
def twice(x):
    return 2 * x  # {unique}
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of wvsdb that a test may edit, and that servers take for the client's."""
    copy = shutil.copytree(runtime.PACKAGE, tmp_path / "wvsdb", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(runtime, "PACKAGE", copy)
    return copy


def test_new_connections_get_new_code_and_open_ones_keep_theirs(new_server, package, in_server, wait_until):
    read = "importlib.import_module('wvsdb.edited').EDITION"

    def publish(edition):
        (package / "edited.py").write_text(f"EDITION = {edition}\n")
        return new_server.start()

    url = publish(0)
    pid = new_server.status().pid
    first_copy = Path(in_server(url, "wvsdb.__file__")).parents[1]
    with psycopg.connect(url) as old:
        old.execute("SELECT evaluate('1')")
        for edition in range(1, 5):
            assert in_server(publish(edition), read) == str(edition)
        assert old.execute("SELECT evaluate(%s)", [read]).fetchone() == ("0",)
    wait_until(lambda: not any(map(host.is_locked, first_copy.parent.glob(f"*/{runtime.IN_USE}"))))
    publish(5)
    assert not first_copy.exists()
    assert len(list(first_copy.parent.iterdir())) == 2
    assert new_server.status().pid == pid


def test_the_runtime_is_precompiled_and_holds_the_clients_versions(new_server, in_server):
    url = new_server.start()
    for module in ("wvsdb.science.kernels", "numba", "numpy"):
        assert Path(in_server(url, f"importlib.import_module('{module}').__cached__")).exists()
    for name in libraries.SERVER_LIBRARIES:
        found = in_server(url, f"importlib.import_module('importlib.metadata').version('{name}')")
        assert Version(found) <= Version(metadata.version(name))
        assert (
            found == metadata.version(name)
            or sys.version_info[:2] != new_server.installation().python_version
        )
    assert in_server(url, "importlib.import_module('importlib.util').find_spec('sklearn')") is None
    if host.is_root():
        assert in_server(url, "[entry for entry in sys.path if os.access(entry, os.W_OK)]") == "[]"


def test_the_runtime_of_a_deleted_database_is_removed(new_server, tmp_path):
    doomed = EmbeddedServer(tmp_path / "doomed")
    doomed.start()
    doomed.stop()
    folder = (doomed.home / "server" / "runtime").readlink()
    assert folder.exists()
    shutil.rmtree(doomed.home)
    new_server.start()
    assert not folder.exists()


def test_the_server_does_not_compile_what_the_client_has(new_server, package, in_server, tmp_path):
    if sys.version_info[:2] != new_server.installation().python_version:
        pytest.skip("kernels are compiled for one version of Python, and PL/Python has another")
    folder = package / "trial"
    folder.mkdir()
    (folder / "sum.py").write_text(KERNEL.format(unique=os.urandom(8).hex()))
    try:
        host.run(
            [sys.executable, "-c", "from wvsdb.trial.sum import twice; twice(2)"], "compile", cwd=tmp_path
        )
        new_server.share_kernels()
        use = "importlib.import_module('wvsdb.trial.sum').twice(21), 'numba' in importlib.import_module('sys').modules"
        assert in_server(new_server.start(), use) == "(42, False)"
    finally:
        from wvsdb.science.kernels import cache_root

        for root in (cache_root(), runtime.kernel_home() / "kernels"):
            for compiled in root.glob("trial-*"):
                shutil.rmtree(compiled)


def test_kernels_go_one_way_and_replace_none(tmp_path):
    mine, theirs = tmp_path / "user/kernels/periods-1", tmp_path / "server/kernels/periods-1"
    for folder, functions in ((mine, "ab"), (theirs, "bc")):
        folder.mkdir(parents=True)
        for name in (f"{function}.kernel" for function in functions):
            (folder / name).write_text(folder.parts[-3])
    copy_kernels(mine.parent, tmp_path / "server", host.Account.for_server())
    origins = {(file.name[0], file.read_text()) for file in theirs.iterdir()}
    assert origins == {("a", "user"), ("b", "server"), ("c", "server")}
    assert len(list(mine.iterdir())) == 2


def test_kernels_are_not_written_through_a_link(tmp_path):
    for folder in ("user/kernels/periods-1", "server/kernels", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "user/kernels/periods-1/a.kernel").write_text("")
    (tmp_path / "server/kernels/periods-1").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(NotADirectoryError):
        copy_kernels(tmp_path / "user/kernels", tmp_path / "server", host.Account.for_server())
    assert not list((tmp_path / "elsewhere").iterdir())
