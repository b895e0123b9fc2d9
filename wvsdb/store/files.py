"""The record of ingested and refused files."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from psycopg.types.json import Jsonb

import wvsdb
from wvsdb.store.connection import Connection, storable


@dataclass(frozen=True)
class FileIdentity:
    """All that decides what loading a file does."""

    path: str
    sha256: str
    size_bytes: int
    sources_path: str | None
    sources_sha256: str | None
    dataset: str
    survey: str | None


@dataclass
class FileCounts:
    kind: str = ""
    n_rows: int = 0
    n_sources: int = 0
    n_new_sources: int = 0
    n_new_exposures: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)


def real_path(path: Path) -> str:
    """How a file or folder is named in the database."""
    return storable(os.path.realpath(path))


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def signature(path: Path) -> str:
    """Text that changes when the file does, without reading it."""
    try:
        status = path.stat()
    except OSError as error:
        return str(error.errno)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def watched(conn: Connection, paths: Sequence[str]) -> dict[str, str]:
    query = "SELECT path, signature FROM wvsdb.watched_files WHERE path = ANY (%b::text[])"
    return dict(conn.execute(query, [list(paths)]).fetchall())


def mark_watched(conn: Connection, path: str, seen_as: str) -> None:
    conn.execute(
        """INSERT INTO wvsdb.watched_files VALUES (%s, %s)
        ON CONFLICT (path) DO UPDATE SET signature = excluded.signature""",
        [path, seen_as],
    )


def earlier_loads(conn: Connection, batch: Sequence[FileIdentity]) -> dict[str, FileCounts]:
    """By checksum, what these bytes held when they were loaded with the options that the batch shares."""
    rows = conn.execute(
        """SELECT sha256, kind, n_rows, n_sources, n_new_sources, n_new_exposures, set_aside
        FROM wvsdb.ingested_files
        WHERE sha256 = ANY (%b::text[]) AND (sources_sha256, survey) IS NOT DISTINCT FROM (%s::text, %s::text)""",
        [[file.sha256 for file in batch], batch[0].sources_sha256, batch[0].survey],
    )
    return {sha256: FileCounts(*counts) for sha256, *counts in rows}


def begin_loads(conn: Connection, batch: Sequence[FileIdentity]) -> list[int]:
    """Record files, and give their ids."""
    rows = conn.execute(
        """INSERT INTO wvsdb.ingested_files
            (path, sha256, size_bytes, sources_path, sources_sha256, dataset, survey, wvsdb_version)
        SELECT path, sha256, size_bytes, sources_path, sources_sha256, dataset, survey, %s
        FROM jsonb_populate_recordset(NULL::wvsdb.ingested_files, %s)
        RETURNING file_id""",
        [wvsdb.__version__, Jsonb([vars(file) for file in batch])],
    )
    return [row[0] for row in rows]


def finish_loads(conn: Connection, counts_by_id: Mapping[int, FileCounts]) -> None:
    conn.execute(
        """UPDATE wvsdb.ingested_files AS f SET (kind, n_rows, n_sources, n_new_sources, n_new_exposures, set_aside)
            = (c.kind, c.n_rows, c.n_sources, c.n_new_sources, c.n_new_exposures, c.set_aside)
        FROM jsonb_populate_recordset(NULL::wvsdb.ingested_files, %s) AS c
        WHERE f.file_id = c.file_id AND f.file_id = ANY (%b::bigint[])""",
        [
            Jsonb([vars(counts) | {"file_id": key} for key, counts in counts_by_id.items()]),
            list(counts_by_id),
        ],
    )


def forget_refusals(conn: Connection, paths: Sequence[str]) -> None:
    conn.execute("DELETE FROM wvsdb.refused_files WHERE path = ANY (%b::text[])", [list(paths)])


def record_refusal(conn: Connection, path: str, error: str) -> None:
    conn.execute(
        """INSERT INTO wvsdb.refused_files (path, error) VALUES (%s, %s)
        ON CONFLICT (path) DO UPDATE SET error = excluded.error, refused_at = now()""",
        [path, storable(error)],
    )
