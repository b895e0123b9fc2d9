"""Find a PostgreSQL that has q3c and PL/Python: the system's, or a private copy of its packages."""

import re
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wvsdb.errors import ServerError
from wvsdb.server import apt, host

OLDEST_POSTGRESQL = 15
OLDEST_PYTHON = (3, 11)
SYSTEM_ROOT = Path("/")


@dataclass(frozen=True)
class Installation:
    """One major version of PostgreSQL in Debian's layout, under `root`."""

    root: Path
    major: int

    def program(self, name: str) -> Path:
        return self.root / f"usr/lib/postgresql/{self.major}/bin" / name

    def library(self, name: str) -> Path:
        return self.root / f"usr/lib/postgresql/{self.major}/lib/{name}.so"

    @cached_property
    def python_version(self) -> tuple[int, int]:
        """The version of the interpreter that PL/Python embeds."""
        linked = re.search(rb"libpython3\.(\d+)\.so", self.library("plpython3").read_bytes())
        if not linked:
            raise ServerError(f"{self.library('plpython3')} names no Python library. Reinstall it.")
        return 3, int(linked[1])

    @property
    def python(self) -> Path:
        return self.root / "usr/bin/python{}.{}".format(*self.python_version)

    @property
    def is_complete(self) -> bool:
        parts = [self.program("postgres"), self.library("q3c"), self.library("plpython3")]
        return all(part.exists() for part in parts) and self.python.exists()

    def library_path(self) -> dict[str, str]:
        """The variable through which a private copy's programs find the libraries unpacked with them."""
        if self.root == SYSTEM_ROOT:
            return {}
        folders = [*self.root.glob("usr/lib/*-linux-*"), *self.root.glob("lib/*-linux-*")]
        return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}

    def environment(self) -> dict[str, str]:
        """All that its programs inherit: nothing of the user's environment reaches the server."""
        return {"PATH": host.SYSTEM_PATH, "LANG": "C.UTF-8", **self.library_path()}


def find_installation(major: int | None = None) -> Installation | None:
    """The newest complete installation, or that of `major`. The system's is preferred."""
    if _private_folder().exists():
        host.require_own(_private_folder(), "WVSDB_CACHE")
    for root in [SYSTEM_ROOT, *sorted(_private_folder().glob("[0-9]*"))]:
        majors = [int(path.name) for path in root.glob("usr/lib/postgresql/*") if path.name.isdigit()]
        for found in sorted(majors, reverse=True):
            installation = Installation(root, found)
            if found >= OLDEST_POSTGRESQL and major in (None, found) and installation.is_complete:
                return installation
    return None


def provide_installation(major: int | None = None) -> Installation:
    """Find an installation, or unpack a private one. The system's packages are not touched."""
    installation = find_installation(major) or _unpack(major)
    if installation.python_version < OLDEST_PYTHON:
        raise ServerError(
            f"This system's PL/Python runs {installation.python.name}, and wvsdb needs 3.11 or later. "
            f"{apt.ALTERNATIVES}"
        )
    return installation


def install(major: int | None = None) -> Installation:
    """As `provide_installation`, but root installs the system's packages, which then get its updates."""
    if host.is_root() and not find_installation(major):
        print("Installing PostgreSQL, q3c and PL/Python with apt", file=sys.stderr)
        apt.install(major, OLDEST_POSTGRESQL)
    return provide_installation(major)


def _private_folder() -> Path:
    return host.cache_folder() / "postgresql"


def _unpack(major: int | None) -> Installation:
    with host.locked(host.make_readable_folder(_private_folder()) / "lock"):
        if installation := find_installation(major):
            return installation
        print(f"Downloading PostgreSQL, q3c and PL/Python into {_private_folder()}", file=sys.stderr)
        with apt.private_lists() as lists:
            major = apt.choose_major(lists, major, OLDEST_POSTGRESQL)
            installation = Installation(_private_folder() / str(major), major)
            shutil.rmtree(installation.root, ignore_errors=True)  # a copy that has lost files
            with host.building(installation.root) as draft:
                apt.unpack(lists, major, draft)
        return installation
