"""What the embedded server needs of the machine: an account, folders, locks and child processes.

`fcntl` and `pwd` are imported where they are used, so that a client of a remote server can import this
package on any system.
"""

import contextlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from wvsdb.errors import ServerError

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
ROOT_CACHE = Path("/var/cache/wvsdb")


def is_root() -> bool:
    return os.geteuid() == 0


def cache_folder() -> Path:
    """Where everything that can be rebuilt is kept. The server's account can read it."""
    if is_root():
        return ROOT_CACHE
    return Path(os.environ.get("WVSDB_CACHE") or platformdirs.user_cache_path("wvsdb")).resolve()


@dataclass(frozen=True)
class Account:
    """The system account that PostgreSQL runs as."""

    uid: int
    gid: int

    @classmethod
    def for_server(cls) -> "Account":
        """The caller's own, except for root, which PostgreSQL refuses."""
        import pwd

        if not is_root():
            return cls(os.geteuid(), os.getegid())
        for name in ("postgres", "wvsdb"):
            with contextlib.suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        run(
            ["useradd", "--system", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin", "wvsdb"],
            "create an account for the server",
            env={"PATH": SYSTEM_PATH},
        )
        return cls.for_server()

    def process_options(self) -> dict[str, Any]:
        """Arguments of `subprocess.run` that make the child run as this account."""
        switch = {"user": self.uid, "group": self.gid, "extra_groups": []} if is_root() else {}
        return {"cwd": "/", "umask": 0o077, **switch}

    def make_private_folder(self, folder: Path) -> None:
        """Create `folder` for this account alone. Nobody but the caller may write to its parent."""
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)
        if is_root():
            os.chown(folder, self.uid, self.gid)


def is_safe_from_others(folder: Path) -> bool:
    """Whether no other user can rename or replace anything on the way to what is in `folder`."""
    folder = folder.resolve()
    return all(
        status.st_uid in (0, os.geteuid()) and (status.st_mode & stat.S_ISVTX or not status.st_mode & 0o022)
        for status in map(Path.stat, [folder, *folder.parents])
    )


def require_own(folder: Path, variable: str) -> None:
    if folder.stat().st_uid != os.geteuid():
        raise ServerError(
            f"{folder} belongs to another user. Run wvsdb as that user, or set {variable} to a folder of "
            "your own."
        )


def make_readable_folder(folder: Path) -> Path:
    """Create `folder` and its missing parents so that the server can read them, whatever the umask."""
    if not folder.is_dir():
        make_readable_folder(folder.parent)
        folder.mkdir(mode=0o755, exist_ok=True)
        folder.chmod(0o755)
    return folder


def write_atomically(path: Path, text: str) -> None:
    """Replace a file that the server may be reading. The caller holds the lock of its folder."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.chmod(0o644)
    draft.replace(path)


@contextlib.contextmanager
def building(folder: Path) -> Iterator[Path]:
    """A draft that becomes `folder` once it is complete. The caller holds the lock of its parent."""
    # The process id keeps the children of a killed build out of this one.
    draft = make_readable_folder(folder.with_name(f".draft-{os.getpid()}"))
    for abandoned in folder.parent.glob(".draft-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    try:
        yield make_readable_folder(draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[int]:
    """Wait for an exclusive lock. It lasts until every process that has the descriptor closes it."""
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    """Whether any process holds a lock on `path`. Callers must not probe the same file at once."""
    import fcntl

    try:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def run(command: Sequence[str | Path], purpose: str, **options: Any) -> str:
    """Run a program and return what it printed. `purpose` completes "Could not ..." if it fails."""
    options = {"umask": 0o022, "input": "", **options}
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    except OSError as error:
        raise ServerError(f"Could not {purpose}: {error}") from error
    if done.returncode:
        raise ServerError(f"Could not {purpose}:\n{last_lines(done.stderr or done.stdout)}")
    return str(done.stdout)


def last_lines(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.strip().splitlines()[-12:])
