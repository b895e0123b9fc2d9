"""Which files a user's paths stand for."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from wvsdb.errors import InputError

MAX_DEPTH = 100
_TABLE_SUFFIX = re.compile(
    r"(?i)\.(tbl|ipac|csv|tsv|ecsv|txt|dat|lc|xml|vot|votable|fits?|fts|parquet|parq|pq)(\.gz)?$"
)


def find_files(
    paths: Iterable[str | os.PathLike[str]], leave_out: Path | None = None, *, may_be_empty: bool = False
) -> list[Path]:
    """Each file once. A folder gives the tables at any depth below it, in name order, except `leave_out`.

    A path that is not a folder is passed on as it is, so that a missing file fails alone, when it is read.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = _tables_below(path) if path.is_dir() else [path]
        if not (files or may_be_empty):
            raise InputError(f"{path}: this folder holds no .tbl, .csv, .parquet, .fits or other table file.")
        for file in files:
            if file == path or not leave_out or file.resolve() != leave_out.resolve():
                found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def stem(path: Path) -> str:
    """A file's name without its format: `V392 Car.csv.gz` gives `V392 Car`."""
    name = _TABLE_SUFFIX.sub("", path.name).removesuffix(".gz") or path.name
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _tables_below(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: this folder cannot be read: {error.strerror}.")

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        if len(Path(parent).parts) - len(folder.parts) > MAX_DEPTH:
            raise InputError(
                f"{folder}: its folders nest over {MAX_DEPTH} deep, the limit. Name a deeper one."
            )
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        visible = (name for name in names if not name.lower().startswith((".", "~$", "readme")))
        files += [Path(parent, name) for name in visible if _TABLE_SUFFIX.search(name)]
    return sorted(files)
