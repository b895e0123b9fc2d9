"""Load files into the database, each whole or not at all."""

import functools
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import psycopg

from wvsdb.errors import InputError
from wvsdb.formats import PhotometryFile, SourceTable, read_photometry, read_sources
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.loads import merge_curves
from wvsdb.store import files, sources
from wvsdb.store.connection import Connection, Lock, lock_until_commit, storable
from wvsdb.workflows.identity import Load, independent_rounds
from wvsdb.workflows.loader import store_curves, store_entries

# Small files share a transaction and its statements, which cost more than reading one.
_GROUP_FILES, _GROUP_BYTES = 256, 16_000_000
_SMALL_FILE_BYTES = 500_000
_ANALYZE_AFTER_SOURCES = 1000


@dataclass(frozen=True, slots=True)
class FileReport:
    path: Path
    outcome: str  # "loaded", "already loaded", "refused" or, in a watched folder, "still being written"
    counts: files.FileCounts = field(default_factory=files.FileCounts)
    messages: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Options:
    sources_path: Path | None
    sources_sha256: str | None
    sources: SourceTable | None
    survey: str | None
    dataset: str | None
    replaces: bool
    real_path: Callable[[Path], str] = field(default_factory=lambda: functools.cache(files.real_path))

    def identity_of(self, path: Path) -> files.FileIdentity:
        status, folder = path.lstat(), self.real_path(path.parent)
        is_link = stat.S_ISLNK(status.st_mode)
        return files.FileIdentity(
            path=files.real_path(path) if is_link else f"{folder.rstrip('/')}/{storable(path.name)}",
            sha256=files.checksum(path),
            size_bytes=(path.stat() if is_link else status).st_size,
            sources_path=self.real_path(self.sources_path) if self.sources_path else None,
            sources_sha256=self.sources_sha256,
            dataset=self.dataset
            or (self.real_path(self.sources_path.parent) if self.sources_path else folder),
            survey=self.survey,
        )


def ingest(
    conn: Connection,
    paths: Iterable[Path],
    sources_path: Path | None = None,
    *,
    survey: str | None = None,
    dataset: str | None = None,
    replaces: bool = False,
) -> Iterator[FileReport]:
    """Load files, and report on each in order. A refused file does not stop the others.

    Ids without positions belong to `dataset`, by default the folder of the table of sources or of the file.
    With `replaces`, a file's magnitudes take the place of the stored ones at the same times.
    """
    table = read_sources(sources_path) if sources_path else None
    options = _Options(
        sources_path, files.checksum(sources_path) if sources_path else None, table, survey, dataset, replaces
    )
    n_new_sources = 0
    for group in _in_groups(paths):
        for report in _load_or_refuse(conn, group, options):
            n_new_sources += report.counts.n_new_sources
            yield report
    if n_new_sources >= _ANALYZE_AFTER_SOURCES:
        sources.refresh_statistics(conn)


def _in_groups(paths: Iterable[Path]) -> Iterator[list[Path]]:
    group: list[Path] = []
    group_bytes = 0
    for path in paths:
        try:
            size = path.stat().st_size
        except OSError:
            size = 0  # it is refused when it is read
        size = size if size <= _SMALL_FILE_BYTES else _GROUP_BYTES + 1
        if group and (len(group) == _GROUP_FILES or group_bytes + size > _GROUP_BYTES):
            yield group
            group, group_bytes = [], 0
        group.append(path)
        group_bytes += size
    if group:
        yield group


def _load_or_refuse(conn: Connection, paths: Sequence[Path], options: _Options) -> list[FileReport]:
    """A group that fails is halved until the bad files stand alone."""
    try:
        with conn.transaction():
            return _load(conn, paths, options)
    except (InputError, OSError, psycopg.DataError, psycopg.errors.ProgramLimitExceeded) as error:
        message = str(error) if paths[0].name in str(error) else f"{paths[0]}: {error}"
    if half := len(paths) // 2:
        return _load_or_refuse(conn, paths[:half], options) + _load_or_refuse(conn, paths[half:], options)
    files.record_refusal(conn, files.real_path(paths[0]), message)
    return [FileReport(paths[0], "refused", messages=(message,))]


def _load(conn: Connection, paths: Sequence[Path], options: _Options) -> list[FileReport]:
    signatures = [files.signature(path) for path in paths]
    identities = [options.identity_of(path) for path in paths]
    lock_until_commit(conn, Lock.SOURCES)
    files.forget_refusals(conn, [identity.path for identity in identities])
    counts_of = {} if options.replaces else files.earlier_loads(conn, identities)
    first_with = {identity.sha256: place for place, identity in reversed(list(enumerate(identities)))}
    new = sorted(place for sha256, place in first_with.items() if sha256 not in counts_of)

    opened = [read_photometry(paths[place], options.sources, survey=options.survey) for place in new]
    file_ids = files.begin_loads(conn, [identities[place] for place in new])
    listed_ids = options.sources.by_id if options.sources else ()
    loads = [
        Load(file_id, identities[place].dataset, options.dataset is not None, listed_ids, options.replaces)
        for place, file_id in zip(new, file_ids, strict=True)
    ]
    _store(conn, opened, loads)
    if signatures != [files.signature(path) for path in paths]:
        raise InputError("It changed while it was being read. Load it again once it is complete.")

    reports = {}
    for place, file, load in zip(new, opened, loads, strict=True):
        counts = counts_of[identities[place].sha256] = load.counts
        counts.kind, counts.n_rows, counts.set_aside = file.kind, file.n_rows, dict(file.set_aside)
        messages = tuple(f"{paths[place]}: {note}" for note in file.messages)
        reports[place] = FileReport(paths[place], "loaded", counts, messages)
    files.finish_loads(conn, {load.file_id: load.counts for load in loads})
    return [
        reports.get(place)
        or FileReport(
            path, "already loaded", replace(counts_of[identity.sha256], n_new_sources=0, n_new_exposures=0)
        )
        for place, (path, identity) in enumerate(zip(paths, identities, strict=True))
    ]


def _store(conn: Connection, opened: Sequence[PhotometryFile], loads: Sequence[Load]) -> None:
    if len(opened) == 1:
        for batch in _read_ahead(opened[0]):
            store_curves(conn, [(curve, loads[0]) for curve in batch])
    else:
        PhotometryFile.read_ahead(opened)
        by_file = [[merge_curves([curve]) for batch in file.batches() for curve in batch] for file in opened]
        for places in independent_rounds(by_file):
            store_curves(conn, [(curve, loads[place]) for place in places for curve in by_file[place]])
    for file, load in zip(opened, loads, strict=True):
        if file.entries:
            store_entries(conn, file.entries, load)


def _read_ahead(file: PhotometryFile) -> Iterator[list[LightCurve]]:
    """The file's batches, each parsed while the server stores the one before."""
    batches = iter(file.batches())

    def read_next() -> list[LightCurve] | None:
        batch = next(batches, None)
        return None if batch is None else [merge_curves([curve]) for curve in batch]

    with ThreadPoolExecutor(1) as reader:
        batch = read_next()
        while batch is not None:
            following = reader.submit(read_next)
            yield batch
            batch = following.result()
