"""Give a server that runs under another account the kernels that its user has already compiled."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from wvsdb.server.host import Account


def copy_kernels(source: Path, server_cache: Path, account: Account) -> None:
    """Copy the kernels under `source` that the server lacks.

    The cache holds pickles, so nothing is ever read back from the server's. Its account could plant links
    there, so every write goes through a descriptor and follows none.
    """
    with _opened(server_cache, None, account) as home, _opened(source.name, home, account) as kernels:
        for folder in filter(Path.is_dir, source.glob("*")):
            with _opened(folder.name, kernels, account) as target:
                present = {entry.name for entry in os.scandir(target)}
                for file in folder.glob("*.kernel"):
                    if file.name not in present:
                        _place(file, target, account)


@contextlib.contextmanager
def _opened(name: str | Path, parent: int | None, account: Account) -> Iterator[int]:
    with contextlib.suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        os.fchown(folder, account.uid, account.gid)
        yield folder
    finally:
        os.close(folder)


def _place(file: Path, folder: int, account: Account) -> None:
    draft = f".draft-{secrets.token_hex(8)}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    with os.fdopen(descriptor, "wb") as copy:
        os.fchown(descriptor, account.uid, account.gid)
        copy.write(file.read_bytes())
    os.rename(draft, file.name, src_dir_fd=folder, dst_dir_fd=folder)
