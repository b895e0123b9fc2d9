"""The libraries that wvsdb imports inside the server: the client's versions, for PL/Python's Python."""

import contextlib
import hashlib
import os
import shutil
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from wvsdb.errors import ServerError
from wvsdb.server import host
from wvsdb.server.installation import Installation

# Distribution and module. numba imports scipy wherever it finds it, which slows a connection's first call.
SERVER_LIBRARIES = {
    "finufft": "finufft",
    "numba": "numba",
    "numpy": "numpy",
    "platformdirs": "platformdirs",
    "pyerfa": "erfa",
    "threadpoolctl": "threadpoolctl",
}


def provide_libraries(installation: Installation, parent: Path) -> Path:
    """A folder under `parent` to put on the server's path. The caller holds the lock of `parent`."""
    distributions = _with_dependencies(list(SERVER_LIBRARIES))
    pins = sorted(f"{found.name}=={found.version}" for found in distributions)
    key = hashlib.sha256(" ".join(pins).encode()).hexdigest()[:16]
    folder = parent / f"{installation.python.name}-{key}"
    if folder.exists():
        return folder
    if sys.version_info[:2] == installation.python_version:
        # Builds that lean on their own environment, as conda's do, fail the trial import.
        with contextlib.suppress(ServerError, FileNotFoundError), host.building(folder) as draft:
            for distribution in distributions:
                _borrow(distribution, draft)
            _compile_and_try(installation, draft)
    if not folder.exists():
        print(f"Installing the server's libraries for {installation.python.name}", file=sys.stderr)
        with host.building(folder) as draft:
            _download(installation, draft)
            _compile_and_try(installation, draft)
    return folder


def _with_dependencies(names: list[str]) -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    while names:
        distribution = metadata.distribution(names.pop())
        if distribution.name not in found:
            found[distribution.name] = distribution
            for requirement in map(Requirement, distribution.requires or []):
                if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                    names.append(requirement.name)
    return list(found.values())


def _borrow(distribution: metadata.Distribution, folder: Path) -> None:
    """Link or copy the client's own files, which takes no network and gives identical results."""
    for file in distribution.files or []:
        if {"..", "__pycache__", "tests"}.isdisjoint(file.parts):
            source = Path(str(file.locate())).resolve()
            target = host.make_readable_folder(folder / file.parent) / file.name
            status = source.stat()
            # A link shares the file's owner and mode, which must let the server read and not write.
            if status.st_uid == os.geteuid() and status.st_mode & 0o026 == 0o004:
                with contextlib.suppress(OSError):
                    target.hardlink_to(source)
                    continue
            shutil.copyfile(source, target)
            target.chmod(0o644)


def _download(installation: Installation, folder: Path) -> None:
    """Install the client's versions or, where they do not exist for an older Python, the last that do."""
    version = "{}.{}".format(*installation.python_version)
    wanted = [f"{name}<={metadata.version(name)}" for name in SERVER_LIBRARIES]
    options = [
        "--disable-pip-version-check",
        "--no-compile",
        "--only-binary=:all:",
        "--python-version",
        version,
    ]
    host.run(
        [sys.executable, "-m", "pip", "install", *options, "--target", folder, *wanted],
        f"install the server's libraries for Python {version}",
    )


def _compile_and_try(installation: Installation, folder: Path) -> None:
    python = [str(installation.python), "-I", "-S"]
    environment = installation.environment()
    host.run(
        [*python, "-m", "compileall", "-q", "-x", "/tests/", "."],
        "compile the server's libraries",
        env=environment,
        cwd=folder,
    )
    imports = f"import sys; sys.path.append(sys.argv[1]); import {', '.join(SERVER_LIBRARIES.values())}"
    host.run([*python, "-c", imports, folder], "import the server's libraries", env=environment)
