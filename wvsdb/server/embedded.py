"""A private PostgreSQL with q3c and PL/Python, set up and started on demand."""

import contextlib
import hashlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import platformdirs
from psycopg import pq

from wvsdb.errors import ServerError, WvsdbError
from wvsdb.server import apt, host
from wvsdb.server.cluster import DATABASE, POLL_SECONDS, PORT, SUPERUSER, Cluster
from wvsdb.server.installation import Installation, install, provide_installation
from wvsdb.server.kernels import copy_kernels
from wvsdb.server.runtime import Runtime, kernel_home

START_TIMEOUT_SECONDS = 600  # recovery after a crash replays up to max_wal_size
# A socket's whole path is limited to 107 bytes, and libpq splits a host at commas.
_FIT_FOR_SOCKET = re.compile(r"[\w./ -]{1,90}", re.ASCII)
_TEMPORARY_SOCKET_PREFIX = "wvsdb-socket-"


@dataclass(frozen=True)
class ServerStatus:
    """`url` and `pid` are None unless the server runs, and `major_version` until it has been created."""

    running: bool
    url: str | None
    pid: int | None
    major_version: int | None
    data: Path
    log: Path


class EmbeddedServer:
    """The server whose data lives in `home`: by default WVSDB_HOME, or the platform's user-data folder."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        if sys.platform != "linux":
            raise ServerError(apt.ALTERNATIVES)
        chosen = home or os.environ.get("WVSDB_HOME") or platformdirs.user_data_path("wvsdb")
        self.home = Path(chosen).expanduser().resolve()
        self._folder = self.home / "server"
        self._cluster = Cluster(self._folder)
        # Later commands may have another WVSDB_CACHE than the one that started the server.
        self._runtime_link = self._folder / "runtime"

    def start(self, admit: Callable[[str], None] = lambda url: None) -> str:
        """Return the superuser's URL once the server accepts connections and has the caller's code.

        `admit` raises if the database must not get that code. The server is then left as it was found.
        """
        with self._exclusively():
            if url := self._wait_for_server():
                runtime = Runtime(self._runtime_link.readlink())
                if not runtime.is_current():
                    admit(url)
                    runtime.refresh(self.installation(), self._cluster.running_lock)
                return url
            url = self._launch()
            try:
                admit(url)
            except WvsdbError:
                self._stop()
                raise
            return url

    def stop(self) -> bool:
        """Shut the server down cleanly. Returns whether it was running."""
        if not self._folder.exists():
            return False
        with self._exclusively():
            was_running = self._cluster.has_processes()
            self._stop()
            return was_running

    def status(self) -> ServerStatus:
        """The server's state. Nothing is created or started."""
        url = pid = None
        if self._folder.exists():
            with self._exclusively():
                if self._cluster.has_processes() and (pid := self._cluster.postmaster_pid(self._name())):
                    url = self._url()
        return ServerStatus(bool(pid), url, pid, self._cluster.major(), self._cluster.data, self._cluster.log)

    def share_kernels(self) -> None:
        """Spare the server the compilation of the kernels that the caller has compiled."""
        from wvsdb.science.kernels import cache_root  # imports numpy

        if host.is_root():
            host.make_readable_folder(kernel_home().parent)
            copy_kernels(cache_root(), kernel_home(), host.Account.for_server())

    def installation(self) -> Installation:
        """The PostgreSQL programs that fit this server's data."""
        return provide_installation(self._cluster.major())

    def install(self) -> Installation:
        """Get those programs now: as root, by installing the system's packages."""
        return install(self._cluster.major())

    @contextlib.contextmanager
    def _exclusively(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            host.require_own(self._folder, "WVSDB_HOME")
            with host.locked(self._folder / "control.lock"):
                yield
        except OSError as error:
            raise ServerError(
                f"The embedded server in {self.home} cannot use its files: {error}. WVSDB_HOME must be a "
                "folder that you can write, on a disk with free space."
            ) from error

    def _name(self) -> str:
        """What the processes of the last launch call themselves."""
        return f"wvsdb-{self._runtime_link.readlink().name}" if self._runtime_link.is_symlink() else "wvsdb"

    def _url(self) -> str | None:
        postmaster = self._cluster.postmaster()
        if not postmaster:
            return None
        return f"postgresql://{SUPERUSER}@/{DATABASE}?host={quote(str(postmaster.socket_folder))}&port={PORT}"

    def _wait_for_server(self) -> str | None:
        """The URL once connections are accepted, or None once no process is left."""
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self._cluster.has_processes():
            url = self._url()
            if url and pq.PGconn.ping(url.encode()) == pq.Ping.OK:
                return url
            postmaster = self._cluster.postmaster()
            if postmaster and postmaster.state == "ready" and not any(postmaster.socket_folder.glob(".s.*")):
                self._stop()  # its socket was cleaned away, and only a new server makes another
            self._cluster.end_orphans(self._name())
            if time.monotonic() > deadline:
                raise ServerError(
                    f"The server in {self.home} has accepted no connection for {START_TIMEOUT_SECONDS} s. "
                    f"See {self._cluster.log}, or run `wvsdb server stop`."
                )
            time.sleep(POLL_SECONDS)
        return None

    def _launch(self) -> str:
        cluster, installation, account = self._cluster, self.installation(), host.Account.for_server()
        if cluster.major() is None:
            cluster.create(installation, account)
        # With the inode, a new database never shares a name with a deleted one whose server still runs.
        cluster.running_lock.touch(mode=0o600)
        identity = b"%b %d" % (bytes(self.home), cluster.running_lock.stat().st_ino)
        runtime = Runtime(host.cache_folder() / "servers" / hashlib.sha256(identity).hexdigest()[:12])
        runtime.refresh(installation, cluster.running_lock)
        self._runtime_link.unlink(missing_ok=True)
        self._runtime_link.symlink_to(runtime.folder)
        if host.is_root():
            account.make_private_folder(kernel_home())
        socket_folder = runtime.folder / "socket"
        if not (_FIT_FOR_SOCKET.fullmatch(str(socket_folder)) and host.is_safe_from_others(runtime.folder)):
            socket_folder = Path(tempfile.mkdtemp(prefix=_TEMPORARY_SOCKET_PREFIX, dir="/tmp"))
        account.make_private_folder(socket_folder)
        cluster.launch(installation, account, socket_folder, self._name(), runtime.environment(installation))
        if url := self._wait_for_server():
            return url
        raise ServerError(f"PostgreSQL did not start. {cluster.log} ends:\n{cluster.log_tail()}")

    def _stop(self) -> None:
        postmaster = self._cluster.postmaster()
        self._cluster.stop(self._name())
        if postmaster and postmaster.socket_folder.name.startswith(_TEMPORARY_SOCKET_PREFIX):
            with contextlib.suppress(OSError):
                postmaster.socket_folder.rmdir()
