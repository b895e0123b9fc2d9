"""One PostgreSQL data folder and the processes that serve it.

The server inherits two descriptors. One is a lock, which the kernel frees when its last process ends: that,
and no process id, says whether it runs. The other is the folder that holds the data, which it reaches as
/proc/self/fd/N. So the data stays where the user asked, even below folders that are closed to its account.
"""

import contextlib
import os
import platform
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wvsdb.errors import ServerError
from wvsdb.server import host
from wvsdb.server.installation import Installation

DATABASE = "wvsdb"
SUPERUSER = "postgres"
PORT = 5432  # only names the socket
POLL_SECONDS = 0.01
STOP_TIMEOUT_SECONDS = 300
LOG_LIMIT_BYTES = 10_000_000


def _default_settings() -> str:
    """Sized for a workstation on which the workers run too."""
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
    return f"""
# wvsdb's defaults. ALTER SYSTEM overrides them.
jit = off                          # compiling q3c's expressions takes far longer than running them
default_toast_compression = lz4
wal_compression = lz4
max_wal_size = 4GB
checkpoint_timeout = 15min
shared_buffers = {min(max(memory_mb // 8, 128), 4096)}MB
effective_cache_size = {memory_mb // 2}MB
maintenance_work_mem = {min(max(memory_mb // 32, 64), 1024)}MB
work_mem = 32MB
random_page_cost = 1.1
max_connections = {max(100, 4 * (os.cpu_count() or 1))}
log_checkpoints = off
"""


def initialise(installation: Installation, folder: str, access: list[str], **process: Any) -> None:
    """Fill `folder` with a server's files, wvsdb's settings and its empty database."""
    layout = ["--encoding=UTF8", "--locale=C", "--lc-ctype=C.UTF-8", "--data-checksums"]
    initdb, postgres = (str(installation.program(name)) for name in ("initdb", "postgres"))
    for command, text in (
        ([initdb, "-D", folder, f"--username={SUPERUSER}", *layout, *access], ""),
        (["tee", "--append", f"{folder}/postgresql.conf"], _default_settings()),
        (
            [postgres, "--single", "-D", folder, "--exit_on_error=on", "postgres"],
            f"CREATE DATABASE {DATABASE}",
        ),
    ):
        host.run(command, "create the database", input=text, env=installation.environment(), **process)


@dataclass(frozen=True)
class Postmaster:
    """What the server's main process says of itself in postmaster.pid."""

    pid: int
    data_path: str
    socket_folder: Path
    state: str


class Cluster:
    """The files under `folder`. The caller lets one process at a time use an instance's methods."""

    def __init__(self, folder: Path) -> None:
        self.data = folder / "cluster" / "data"
        self.log = folder / "server.log"
        self.running_lock = folder / "running.lock"
        self._machine = folder / "machine"

    def major(self) -> int | None:
        """The version of PostgreSQL that wrote the data, if there is any."""
        return int((self.data / "PG_VERSION").read_text()) if self.data.exists() else None

    def has_processes(self) -> bool:
        return host.is_locked(self.running_lock)

    def postmaster(self) -> Postmaster | None:
        try:
            pid, data, _, _, socket, _, _, state = (self.data / "postmaster.pid").read_text().splitlines()
            return Postmaster(int(pid), data, Path(socket), state.strip())
        except (FileNotFoundError, ValueError):  # it is written a line at a time
            return None

    def create(self, installation: Installation, account: host.Account) -> None:
        """Run initdb. The data folder appears complete, with its database, or not at all."""
        account.make_private_folder(self.data.parent)
        draft = self.data.with_name("draft")
        if draft.exists():
            shutil.rmtree(draft)
        with self._handed_over(account) as (parent, options):
            # Only the socket's private folder leads to the server, so any role may connect through it.
            access = ["--auth-local=trust", "--auth-host=reject"]
            initialise(installation, f"{parent}/{draft.name}", access, **options)
        draft.rename(self.data)

    def launch(
        self,
        installation: Installation,
        account: host.Account,
        socket_folder: Path,
        name: str,
        environment: dict[str, str],
    ) -> None:
        """Start the server, of which no process is left, and return without waiting for it."""
        if host.is_root() and {self.data.stat().st_uid, self.data.parent.stat().st_uid} != {account.uid}:
            owner = f"{account.uid}:{account.gid}"
            host.run(["chown", "-hR", owner, self.data.parent], "give a copied database to the server")
        # PostgreSQL would take an unrelated process with a recycled id for its former self. The file of a
        # server that somebody started by hand is left for it to judge.
        former = self.postmaster()
        if former is None or former.data_path.startswith("/proc/self/fd/"):
            (self.data / "postmaster.pid").unlink(missing_ok=True)
        (socket_folder / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
        self._machine.write_text(platform.node())
        if self.log.exists() and self.log.stat().st_size > LOG_LIMIT_BYTES:
            self.log.replace(self.log.with_suffix(".log.old"))
        settings = {
            "listen_addresses": "",
            "port": PORT,
            "unix_socket_directories": f'"{socket_folder}"',
            "cluster_name": name,
        }
        with self._handed_over(account) as (parent, options), self.log.open("ab") as log:
            command = [str(installation.program("postgres")), "-D", f"{parent}/{self.data.name}"]
            command += [f"--{setting}={value}" for setting, value in settings.items()]
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            subprocess.run(["setsid", "--fork", *command], env=environment, **streams, **options)

    def stop(self, name: str) -> None:
        """Disconnect the clients, write a checkpoint and wait until every process has ended."""
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        asked = False
        while self.has_processes():
            if not asked and (pid := self.postmaster_pid(name)):
                _send(pid, signal.SIGINT)
                asked = True
            self.end_orphans(name)
            if time.monotonic() > deadline:
                raise ServerError(
                    f"The server has not stopped after {STOP_TIMEOUT_SECONDS} s. See {self.log}."
                )
            time.sleep(POLL_SECONDS)

    def postmaster_pid(self, name: str) -> int | None:
        """The id of the main process, if that process is alive and really this server's."""
        postmaster = self.postmaster()
        if postmaster and f"--cluster_name={name}\0" in _command_line(postmaster.pid):
            return postmaster.pid
        return None

    def end_orphans(self, name: str) -> None:
        """End the queries of a killed server: they would run on and keep a new one from starting."""
        if self.postmaster() and not self.postmaster_pid(name):
            if (machine := self._machine.read_text()) != platform.node():
                raise ServerError(
                    f"The database in {self.data} is being served on {machine}. Use it or stop it there, or "
                    "set WVSDB_HOME to a folder on this machine's own disk."
                )
            for process in Path("/proc").glob("[0-9]*"):
                if _command_line(int(process.name)).startswith(f"postgres: {name}: "):
                    _send(int(process.name), signal.SIGQUIT)

    def log_tail(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 4000))
            return host.last_lines(log.read().decode(errors="replace"))

    @contextlib.contextmanager
    def _handed_over(self, account: host.Account) -> Iterator[tuple[str, dict[str, Any]]]:
        """The child's path to the data's parent folder, and the options that give it both descriptors."""
        with host.locked(self.running_lock) as lock:
            parent = os.open(self.data.parent, os.O_RDONLY | os.O_DIRECTORY)
            try:
                yield f"/proc/self/fd/{parent}", {"pass_fds": (lock, parent), **account.process_options()}
            finally:
                os.close(parent)


def _command_line(pid: int) -> str:
    try:
        return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return ""


def _send(pid: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
