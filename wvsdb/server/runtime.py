"""The Python environment of one server's PL/Python: the client's wvsdb, and the libraries it imports.

PL/Python takes the first `python3` on the server's PATH for its own executable, and so joins the virtual
environment around it. Each connection then reads one .pth file, which names the current copy of the code.
Replacing that file gives new connections new code, while open ones keep the copy that they began with.
"""

import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

import wvsdb
from wvsdb.server import host
from wvsdb.server.installation import Installation

PACKAGE = Path(wvsdb.__file__).parent
IN_USE = ".in-use"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_COMPILE = """
import py_compile, sys
for source in sys.argv[1:]:
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
"""


class Runtime:
    """The files under `folder`, which only the user who starts the server can write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stamp = folder / "stamp"

    def is_current(self) -> bool:
        is_whole = self._stamp.exists() and (self.folder / "current" / "libraries").exists()
        return is_whole and self._stamp.read_text() == _client_stamp()

    def environment(self, installation: Installation) -> dict[str, str]:
        inherited = installation.environment()
        return {
            **inherited,
            **ONE_THREAD,
            "PATH": f"{self.folder / 'bin'}:{inherited['PATH']}",
            "WVSDB_CACHE": str(kernel_home()),
        }

    def refresh(self, installation: Installation, running_lock: Path) -> None:
        """Bring the environment up to date, whether or not the server, known by its lock, is running."""
        from wvsdb.server.libraries import provide_libraries  # reading package metadata is slow

        stamp = _client_stamp()
        servers = self.folder.parent
        host.require_own(host.make_readable_folder(servers), "WVSDB_CACHE")
        with host.locked(servers / "lock"):
            self._stamp.unlink(missing_ok=True)
            _link(host.make_readable_folder(self.folder) / "server", running_lock)
            host.write_atomically(self.folder / "machine", platform.node())
            libraries = provide_libraries(installation, servers.with_name("libraries"))
            former = (self.folder / "current").resolve()
            code = self._copy_code(installation, former, libraries)
            self._point_at(installation, code, libraries)
            # A connection may have read the .pth file and not yet locked the former copy.
            for copy in code.parent.iterdir():
                if copy.name not in (code.name, former.name) and not host.is_locked(copy / IN_USE):
                    shutil.rmtree(copy)
            _remove_unused(servers)
            host.write_atomically(self._stamp, stamp)

    def _copy_code(self, installation: Installation, former: Path, libraries: Path) -> Path:
        contents = {Path(file).relative_to(PACKAGE.parent): Path(file).read_bytes() for file in _files()}
        digest = hashlib.sha256(libraries.name.encode())
        for name, content in contents.items():
            digest.update(b"%b %d %b" % (bytes(name), len(content), content))
        code = self.folder / "code" / digest.hexdigest()[:16]
        if code.exists():
            return code
        tag = "cpython-{}{}".format(*installation.python_version)
        with host.building(code) as draft:
            changed = []
            for name, content in contents.items():
                _write(draft / name, content)
                bytecode = name.parent / "__pycache__" / f"{name.stem}.{tag}.pyc"
                if name.suffix != ".py":
                    continue
                if (former / bytecode).exists() and (former / name).read_bytes() == content:
                    _write(draft / bytecode, (former / bytecode).read_bytes())
                else:
                    changed.append(name)
            command = [str(installation.python), "-I", "-S", "-c", _COMPILE]
            host.run([*command, *changed], "compile wvsdb", cwd=draft, env=installation.environment())
            _write(draft / IN_USE, b"")
            (draft / "libraries").symlink_to(libraries)
        return code

    def _point_at(self, installation: Installation, code: Path, libraries: Path) -> None:
        python = installation.python
        _link(host.make_readable_folder(self.folder / "bin") / "python3", python)
        settings = f"home = {python.parent}\ninclude-system-site-packages = false\n"
        host.write_atomically(self.folder / "pyvenv.cfg", settings)
        site_packages = host.make_readable_folder(self.folder / "lib" / python.name / "site-packages")
        paths = [str(code), str(libraries)]
        # Python reads a virtual environment's .pth files twice.
        host.write_atomically(
            site_packages / "wvsdb.pth",
            f"import fcntl, os, sys; sys.path[:] = dict.fromkeys(sys.path + {paths!a}); "
            f"fcntl.flock(os.open({str(code / IN_USE)!a}, os.O_RDONLY), fcntl.LOCK_SH)\n",
        )
        _link(self.folder / "current", code)


def kernel_home() -> Path:
    """The server's WVSDB_CACHE. A server that runs as its user simply shares that user's kernels."""
    return host.cache_folder() / "account" if host.is_root() else host.cache_folder()


def _files() -> list[str]:
    files = []
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        files += [f"{folder}/{name}" for name in names if not name.startswith(".")]
    return sorted(files)


def _client_stamp() -> str:
    """Changes when wvsdb is edited or any package is installed, and reads no file."""
    sites = [entry for entry in sys.path if entry.endswith("-packages") and Path(entry).is_dir()]
    digest = hashlib.sha256()
    for path in map(Path, [*_files(), *sites]):
        status = path.stat()
        digest.update(b"%b %d %d " % (bytes(path), status.st_mtime_ns, status.st_size))
    return digest.hexdigest()


def _remove_unused(servers: Path) -> None:
    """Remove the environments of deleted databases, then the libraries that no copy of the code names."""
    for machine in servers.glob("*/machine"):
        # Machines may share a cache and not the disks that hold their databases.
        if machine.read_text() == platform.node() and not (machine.parent / "server").exists():
            shutil.rmtree(machine.parent)
    used = {link.readlink().name for link in servers.glob("*/code/*/libraries")}
    for libraries in servers.with_name("libraries").iterdir():
        if libraries.name not in used:
            shutil.rmtree(libraries)


def _write(path: Path, content: bytes) -> None:
    host.make_readable_folder(path.parent)
    path.write_bytes(content)
    path.chmod(0o644)


def _link(link: Path, target: Path) -> None:
    if not (link.is_symlink() and link.readlink() == target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)
