"""A throw-away embedded server, and commands timed against it."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from wvsdb.server import EmbeddedServer
from wvsdb.workflows.database import initialise


@dataclass
class Scratch:
    server: EmbeddedServer
    url: str

    def start(self, *arguments, **options):
        environment = os.environ | {"WVSDB_HOME": str(self.server.home), "WVSDB_URL": ""}
        return subprocess.Popen(
            [sys.executable, "-m", "wvsdb", *map(str, arguments)], env=environment, **options
        )

    def time(self, *arguments):
        """Seconds, and the peak resident megabytes of the command's processes together."""
        return watch(self.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


@contextlib.contextmanager
def scratch_server(parent=None):
    with tempfile.TemporaryDirectory(dir=parent) as home:
        server = EmbeddedServer(home)
        try:
            yield Scratch(server, initialise(server.start(), server))
        finally:
            server.stop()


def watch(process):
    started, peak_mb = time.perf_counter(), 0
    while process.poll() is None:
        peak_mb = max(peak_mb, sum(memory_mb(pid, "VmHWM") for pid in (process.pid, *children(process.pid))))
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        raise SystemExit(f"{process.args} ended with status {process.returncode}")
    return time.perf_counter() - started, peak_mb


def children(pid):
    try:
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except OSError:
        return []


def memory_mb(pid, kind):
    """A line of /proc/PID/status, such as RssAnon; 0 for a process that has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(kind)), 0)
