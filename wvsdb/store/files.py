"""The record of ingested and refused files."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from psycopg.types.json import Jsonb

import wvsdb
from wvsdb.store.connection import Connection, scalar, storable


@dataclass(frozen=True, slots=True)
class FileIdentity:
    """All that decides what loading a file does."""

    path: str
    sha256: str
    size_bytes: int
    sources_path: str | None
    sources_sha256: str | None
    dataset: str
    survey: str | None


@dataclass(slots=True)
class FileCounts:
    kind: str = ""
    n_rows: int = 0
    n_sources: int = 0
    n_new_sources: int = 0
    n_new_exposures: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)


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


def earlier_load(conn: Connection, file: FileIdentity) -> FileCounts | None:
    """What the same bytes held when they were loaded in the same way; nothing of it is new now."""
    row = conn.execute(
        """SELECT kind, n_rows, n_sources, 0, 0, set_aside FROM wvsdb.ingested_files
        WHERE sha256 = %(sha256)s
            AND (sources_sha256, survey) IS NOT DISTINCT FROM (%(sources_sha256)s::text, %(survey)s::text)
        LIMIT 1""",
        asdict(file),
    ).fetchone()
    return FileCounts(*row) if row else None


def begin_load(conn: Connection, file: FileIdentity) -> int:
    file_id: int = scalar(
        conn,
        """INSERT INTO wvsdb.ingested_files
            (path, sha256, size_bytes, sources_path, sources_sha256, dataset, survey, wvsdb_version)
        VALUES (%(path)s, %(sha256)s, %(size_bytes)s, %(sources_path)s, %(sources_sha256)s, %(dataset)s,
            %(survey)s, %(version)s)
        RETURNING file_id""",
        {**asdict(file), "version": wvsdb.__version__},
    )
    return file_id


def finish_load(conn: Connection, file_id: int, counts: FileCounts) -> None:
    conn.execute(
        """UPDATE wvsdb.ingested_files SET (kind, n_rows, n_sources, n_new_sources, n_new_exposures, set_aside)
            = (%(kind)s, %(n_rows)s, %(n_sources)s, %(n_new_sources)s, %(n_new_exposures)s, %(set_aside)s)
        WHERE file_id = %(file_id)s""",
        {**asdict(counts), "set_aside": Jsonb(counts.set_aside), "file_id": file_id},
    )


def forget_refusal(conn: Connection, path: str) -> None:
    conn.execute("DELETE FROM wvsdb.refused_files WHERE path = %s", [path])


def record_refusal(conn: Connection, path: str, error: str) -> None:
    conn.execute(
        """INSERT INTO wvsdb.refused_files (path, error) VALUES (%s, %s)
        ON CONFLICT (path) DO UPDATE SET error = excluded.error, refused_at = now()""",
        [path, storable(error)],
    )
