"""Get PostgreSQL, q3c and PL/Python from the packages of Debian or Ubuntu, with or without root."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from wvsdb.errors import ServerError
from wvsdb.server import host

ALTERNATIVES = (
    "The embedded server needs Debian 12, Ubuntu 24.04 or later. Elsewhere, run `docker compose up` in "
    "wvsdb's source folder, or use a server of your own, and set WVSDB_URL."
)
# Of what apt would install, the server loads only libraries. It never compiles queries, and a C library
# other than the system's would not match the system's loader.
_UNPACKED = re.compile(r"lib(?!llvm|z3|c6|c-|.*perl)")


def extension_packages(major: int) -> dict[str, str]:
    """The package that holds each extension."""
    return {"q3c": f"postgresql-{major}-q3c", "plpython3u": f"postgresql-plpython3-{major}"}


@contextlib.contextmanager
def private_lists() -> Iterator[list[str]]:
    """Fetch current package lists, since the system's may be empty or stale. Yields apt's options."""
    _require_apt()
    with tempfile.TemporaryDirectory(prefix="wvsdb-apt-") as folder:
        for part in ("lists/partial", "cache/archives/partial"):
            Path(folder, part).mkdir(parents=True)
        # The hooks refresh the system's own caches.
        Path(folder, "apt.conf").write_text(
            f'Dir::State::Lists "{folder}/lists"; Dir::Cache "{folder}/cache";\n'
            'Dir::Cache::pkgcache "pkgcache.bin"; Debug::NoLocking "true"; Acquire::Languages "none";\n'
            "#clear APT::Update::Pre-Invoke;\n"
            "#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n"
        )
        options = ["--config-file", f"{folder}/apt.conf"]
        _update(options)
        yield options


def choose_major(lists: Sequence[str], required: int | None, oldest: int) -> int:
    """A version of PostgreSQL for which q3c is packaged: `required`, else the system's, else the newest."""
    names = _apt(["apt-cache", *lists, "pkgnames", "postgresql-"], "search the package lists")
    offered = [int(major) for major in re.findall(r"^postgresql-(\d+)-q3c$", names, re.MULTILINE)]
    offered = [major for major in offered if major >= oldest]
    if not offered:
        raise ServerError(
            f"apt offers no q3c for PostgreSQL {oldest} or later. Check that `apt-get update` can reach "
            f"its mirrors and, on Ubuntu, that `universe` is enabled. {ALTERNATIVES}"
        )
    if required and required not in offered:
        raise ServerError(
            f"The database was made by PostgreSQL {required}, which is not installed and which apt does not "
            f"offer. Install postgresql-{required} {' '.join(extension_packages(required).values())} from "
            "the PostgreSQL project's apt repository, or set WVSDB_HOME to a new folder."
        )
    return required or max(offered, key=lambda major: (bool(_installed_version(major)), major))


def install(major: int | None, oldest: int) -> None:
    """Install the packages as root, unless that would upgrade, and so restart, the system's own server."""
    _require_apt()
    _update([])
    major = choose_major([], major, oldest)
    packages = extension_packages(major)
    plpython = packages["plpython3u"]
    python = _embedded_python([], plpython)
    # PL/Python's package requires the server's of exactly the same version.
    if version := _installed_version(major):
        if f" {version} " not in _apt(["apt-cache", "madison", plpython], f"find {plpython}"):
            return
        plpython += f"={version}"
    options = ["--yes", "--no-install-recommends", "--no-remove"]
    _apt(["apt-get", *options, "install", packages["q3c"], plpython, python], "install PostgreSQL")


def unpack(lists: Sequence[str], major: int, root: Path) -> None:
    """Unpack under `root` the server, its extensions, its Python and the libraries that the system lacks.

    PostgreSQL looks for extensions beside itself, so it is unpacked even if the system has it.
    """
    extensions = extension_packages(major)
    python = _embedded_python(lists, extensions["plpython3u"])
    wanted = [f"postgresql-{major}", f"postgresql-client-{major}", *extensions.values()]
    wanted += [f"{python}-minimal", f"lib{python}", f"lib{python}-minimal", f"lib{python}-stdlib"]
    plan = _apt(
        ["apt-get", *lists, "--simulate", "--no-install-recommends", "install", *wanted],
        f"find the packages of PostgreSQL {major}",
    )
    lacking = filter(_UNPACKED.match, re.findall(r"^Inst (\S+)", plan, re.MULTILINE))
    with tempfile.TemporaryDirectory(dir=root) as downloads:
        _apt(["apt-get", *lists, "download", *{*wanted, *lacking}], "download PostgreSQL", cwd=downloads)
        for package in Path(downloads).glob("*.deb"):
            host.run(["dpkg", "--extract", package, root], f"unpack {package.name}")


def _embedded_python(lists: Sequence[str], plpython_package: str) -> str:
    depends = _apt(["apt-cache", *lists, "depends", plpython_package], f"find {plpython_package}")
    library = re.search(r"Depends: lib(python3\.\d+)", depends)
    if not library:
        raise ServerError(f"apt does not offer {plpython_package}. {ALTERNATIVES}")
    return library[1]


def _installed_version(major: int) -> str:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", f"postgresql-{major}"]
    state, _, version = subprocess.run(query, capture_output=True, text=True).stdout.partition(" ")
    return version if state == "installed" else ""


def _update(lists: Sequence[str]) -> None:
    # One broken third-party source fails the update. If a needed list is missing, the next step says so.
    with contextlib.suppress(ServerError):
        _apt(["apt-get", *lists, "update"], "fetch the package lists")


def _require_apt() -> None:
    if not shutil.which("apt-get"):
        raise ServerError(f"No PostgreSQL with q3c and PL/Python is installed. {ALTERNATIVES}")


def _apt(command: Sequence[str], purpose: str, cwd: str = "/") -> str:
    settings = {"LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive", "PATH": host.SYSTEM_PATH}
    return host.run(command, purpose, cwd=cwd, env={**os.environ, **settings})
