"""Output that appears whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wvsdb.errors import InputError


def check_place(destination: Path, check: Callable[[Path], None]) -> None:
    """`check` raises unless what is at `destination` may be replaced."""
    target = destination.resolve()
    if target.exists():
        check(destination)
    if target.is_mount() or Path.cwd().is_relative_to(target):
        raise InputError(f"{destination} is a mount point or the current folder. Name a new folder in it.")


@contextmanager
def whole_or_nothing(destination: Path, check: Callable[[Path], None]) -> Iterator[Path]:
    """A path at which to make a file or folder, which then takes the place of `destination`."""
    check_place(destination, check)
    target = destination.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".wvsdb-") as scratch:
        made, replaced = Path(scratch, "new"), Path(scratch, "old")
        yield made
        for path in (made, *made.rglob("*")):
            _flush(path)
        try:
            if target.exists():
                check(destination)  # again, since the work may have been long
                if target.is_dir():
                    target.rename(replaced)
            made.replace(target)
        finally:
            if replaced.exists() and not target.exists():
                replaced.rename(target)


def write_whole(destination: Path, content: bytes) -> None:
    with whole_or_nothing(destination, lambda _: None) as made:
        made.write_bytes(content)


def _flush(path: Path) -> None:
    """Without this, a power cut could leave the final name on an empty file."""
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
