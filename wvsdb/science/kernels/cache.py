"""Compiled kernels on disk, a file each. No name holds a path, so installations of the same code share them."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, cast

import platformdirs

Code = TypeVar("Code")

UNUSED_DAYS = 30  # after which the kernels of another version are deleted
_CHECKSUM_BYTES = 32

log = logging.getLogger(__name__)


def cache_root() -> Path:
    """The folder of compiled kernels: `WVSDB_CACHE`, or the platform's user cache."""
    return Path(os.environ.get("WVSDB_CACHE") or platformdirs.user_cache_path("wvsdb")) / "kernels"


@functools.cache
def folder_key(sources: Path) -> str:
    """Changes with any source in the folder, or in this one."""
    digest = hashlib.sha256()
    for source in [*sorted(Path(__file__).parent.glob("*.py")), *sorted(sources.glob("*.py"))]:
        digest.update(source.read_bytes())
    return f"{sources.name}-{digest.hexdigest()[:16]}"


def kept(key: str, name: str, variant: str, make: Callable[[], Code]) -> Code:
    """What `make` gives for this variant of a kernel. Of processes that ask at once, only one makes it."""
    digest = hashlib.sha256(variant.encode()).hexdigest()[:16]
    path = _used_folder(key) / f"{name}-{digest}.kernel"
    if (stored := _read(path)) is None:
        with _locked(path.parent):
            if (stored := _read(path)) is None:
                _write(path, stored := pickle.dumps(make()))
    return cast(Code, pickle.loads(stored))


def _read(path: Path) -> bytes | None:
    """None if the file is missing or damaged: machine code is run unchecked."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, stored = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return stored if hashlib.sha256(stored).digest() == checksum else None


def _write(path: Path, stored: bytes) -> None:
    """A reader that comes too early finds the checksum wrong, and waits for the lock."""
    try:
        path.write_bytes(hashlib.sha256(stored).digest() + stored)
    except OSError as error:
        _warn_once(error.strerror)


@functools.cache
def _warn_once(reason: str) -> None:
    log.warning(
        "Compiled code cannot be kept in %s (%s), so every run will compile it again. "
        "Set WVSDB_CACHE to a folder that you can write to.",
        cache_root(),
        reason,
    )


@functools.cache
def _used_folder(key: str) -> Path:
    """Marks the folder as used, and deletes those of other versions of its source that are not."""
    folder = cache_root() / key
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        for other in folder.parent.glob(f"{key.rpartition('-')[0]}-*"):
            if time.time() - other.stat().st_mtime > UNUSED_DAYS * 86400:
                shutil.rmtree(other)
    return folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Where a folder cannot be locked, processes compile side by side, which costs only time."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)  # it may have been deleted under a running server
            if sys.platform != "win32":
                import fcntl

                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
