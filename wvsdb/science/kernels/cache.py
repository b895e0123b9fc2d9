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
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        return cast(Code, pickle.loads(path.read_bytes()))
    with _locked(path.parent):
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            return cast(Code, pickle.loads(path.read_bytes()))
        code, draft = make(), path.with_suffix(f".draft-{os.getpid()}")
        try:
            with draft.open("wb") as file:
                pickle.dump(code, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            _warn_once(error.strerror)
        return code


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
