"""Load files into the database, each in one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psycopg

from wvsdb.errors import InputError
from wvsdb.formats import CatalogueEntry, PhotometryFile, SourceTable, read_photometry, read_sources
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES, LightCurve, PositionOrigin
from wvsdb.science.lightcurve.merge import merge_curves, same_exposures
from wvsdb.science.lightcurve.sameness import is_wise
from wvsdb.science.sky import pairs_within
from wvsdb.store import files, sources
from wvsdb.store.connection import Connection, Lock, fetcher, lock_until_commit, storable
from wvsdb.store.reading import StoredCurve, read_curves
from wvsdb.workflows.identity import UNRESOLVED_ARCSEC, FileScope, identify

_ANALYZE_AFTER_SOURCES = 1000


@dataclass(frozen=True, slots=True)
class FileReport:
    path: Path
    outcome: str  # "loaded", "already loaded" or "refused"
    counts: files.FileCounts = field(default_factory=files.FileCounts)
    messages: tuple[str, ...] = ()


def ingest(
    conn: Connection,
    paths: Iterable[Path],
    sources_path: Path | None = None,
    *,
    survey: str | None = None,
    dataset: str | None = None,
) -> Iterator[FileReport]:
    """Load each file whole or not at all; a refused file does not stop the others.

    Ids without positions belong to `dataset`, by default the folder of the table of sources or of the file.
    """
    table = read_sources(sources_path) if sources_path else None
    sources_sha256 = files.checksum(sources_path) if sources_path else None
    n_new_sources = 0
    for path in paths:
        try:
            signature = files.signature(path)
            identity = files.FileIdentity(
                path=_as_text(path),
                sha256=files.checksum(path),
                size_bytes=path.stat().st_size,
                sources_path=_as_text(sources_path) if sources_path else None,
                sources_sha256=sources_sha256,
                dataset=dataset or _as_text((sources_path or path).absolute().parent),
                survey=survey,
            )
            with conn.transaction():
                report = _load(conn, path, table, identity, FileScope(identity.dataset, dataset is not None))
                if files.signature(path) != signature:
                    raise InputError("It changed while it was being read. Load it again once it is complete.")
        except (InputError, OSError, psycopg.DataError, psycopg.errors.ProgramLimitExceeded) as error:
            message = str(error) if path.name in str(error) else f"{path}: {error}"
            files.record_refusal(conn, _as_text(path), message)
            report = FileReport(path, "refused", messages=(message,))
        n_new_sources += report.counts.n_new_sources
        yield report
    if n_new_sources >= _ANALYZE_AFTER_SOURCES:
        sources.refresh_statistics(conn)


def _load(
    conn: Connection, path: Path, table: SourceTable | None, identity: files.FileIdentity, scope: FileScope
) -> FileReport:
    lock_until_commit(conn, Lock.SOURCES)
    files.forget_refusal(conn, identity.path)
    if earlier := files.earlier_load(conn, identity):
        return FileReport(path, "already loaded", earlier)
    loader = _Loader(conn, files.begin_load(conn, identity), scope)
    file = read_photometry(path, table, survey=identity.survey)
    for batch in _read_ahead(file):
        loader.store(batch)
    if file.entries:
        loader.store_entries(file.entries)

    counts = loader.counts
    counts.kind, counts.n_rows, counts.set_aside = file.kind, file.n_rows, dict(file.set_aside)
    counts.n_sources = len(scope.ids_by_source)
    files.finish_load(conn, loader.file_id, counts)
    return FileReport(path, "loaded", counts, tuple(f"{path}: {note}" for note in file.messages))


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


@dataclass
class _Loader:
    conn: Connection
    file_id: int
    scope: FileScope
    counts: files.FileCounts = field(default_factory=files.FileCounts)

    def store(self, curves: Sequence[LightCurve]) -> list[int]:
        """Merge curves into their sources, or add new ones; gives each curve's source id."""
        source_ids = [0] * len(curves)
        waiting = list(range(len(curves)))
        # Each pass writes a source once; a second curve of one star waits for the next.
        while waiting:
            twins = _later_twins([curves[index] for index in waiting])
            now = [index for place, index in enumerate(waiting) if place not in twins]
            for index, source_id in zip(now, self._store_once([curves[index] for index in now]), strict=True):
                source_ids[index] = source_id
            waiting = [index for index in waiting if not source_ids[index]]
        return source_ids

    def store_entries(self, entries: Sequence[CatalogueEntry]) -> None:
        curves = [
            LightCurve(each.designation, (), each.ra, each.dec, PositionOrigin.CATALOGUE, each.object_id)
            for each in entries
        ]
        source_ids = self.store(curves)
        sources.add_wise_entries(
            self.conn,
            [
                (
                    source_id,
                    e.designation,
                    e.allwise_cntr,
                    e.w1_mag,
                    e.w2_mag,
                    e.w3_mag,
                    e.w4_mag,
                    e.var_flg,
                    e.cc_flags,
                    self.file_id,
                )
                for source_id, e in zip(source_ids, entries, strict=True)
            ],
        )
        # Their magnitudes decide which of two close sources takes a label.
        self.conn.execute("SELECT wvsdb.refresh_labels(%b::bigint[])", [source_ids])

    def _store_once(self, curves: Sequence[LightCurve]) -> list[int]:
        """Gives 0 for a curve that must wait, because an earlier one has taken its source."""
        matches = identify(self.conn, curves, self.scope)
        matched_ids = [source_id for source_ids in matches for source_id in source_ids]
        stored = read_curves(fetcher(self.conn), matched_ids) if matched_ids else {}
        source_ids = [0] * len(curves)
        revisions, absorbed = [], []
        for index, (curve, same_star) in enumerate(zip(curves, matches, strict=True)):
            if same_star and all(source_id in stored for source_id in same_star):
                known = [stored.pop(source_id) for source_id in same_star]
                source_ids[index] = same_star[0]
                absorbed += [(source_id, same_star[0]) for source_id in same_star[1:]]
                if revision := _revise(same_star[0], known, curve):
                    revisions.append(revision)
                    self.counts.n_new_exposures += revision.curve.n_exposures - sum(
                        k.curve.n_exposures for k in known
                    )

        new = [index for index, same_star in enumerate(matches) if not same_star]
        new_curves = [curves[index] for index in new]
        for curve in (*new_curves, *(revision.curve for revision in revisions)):
            if curve.n_exposures > MAX_EXPOSURES:
                raise InputError(
                    f"{curve.name} would have {curve.n_exposures:,} exposures; "
                    f"the limit for one star is {MAX_EXPOSURES:,}."
                )
        for index, source_id in zip(
            new, sources.add_sources(self.conn, new_curves, self.file_id), strict=True
        ):
            source_ids[index] = source_id
        self.counts.n_new_sources += len(new)
        self.counts.n_new_exposures += sum(curve.n_exposures for curve in new_curves)
        sources.revise_sources(self.conn, revisions, self.file_id)
        for absorbed_id, survivor_id in absorbed:
            sources.merge_sources(self.conn, absorbed_id, survivor_id)
            self.scope.ids_by_source.pop(absorbed_id, None)

        self._name(
            [(source_id, curve) for source_id, curve in zip(source_ids, curves, strict=True) if source_id]
        )
        return source_ids

    def _name(self, placed: list[tuple[int, LightCurve]]) -> None:
        """Record the ids and names of these sources, and the labels that they now match."""
        aliases = []
        for source_id, curve in placed:
            self.scope.ids_by_source.setdefault(source_id, curve.object_id)
            if object_id := self.scope.id_of(curve):
                aliases.append((source_id, self.scope.dataset, object_id))
            if curve.name != object_id:
                aliases.append((source_id, "", curve.name))
        sources.add_aliases(self.conn, aliases)
        self.conn.execute(
            "SELECT wvsdb.refresh_labels(%b::bigint[])", [[source_id for source_id, _ in placed]]
        )


def _later_twins(curves: Sequence[LightCurve]) -> set[int]:
    """WISE curves so close to an earlier one that they are the same star under another id."""
    if len(curves) < 2:
        return set()
    ra, dec = np.array([(curve.ra, curve.dec) for curve in curves], np.float64).T
    pairs = zip(*pairs_within(ra, dec, UNRESOLVED_ARCSEC), strict=True)
    return {int(later) for earlier, later in pairs if is_wise(curves[earlier]) and is_wise(curves[later])}


def _revise(source_id: int, known: list[StoredCurve], curve: LightCurve) -> sources.Revision | None:
    """The next state of a source that gains `curve` and absorbs the rest of `known`; None if nothing changes."""
    before = known[0].curve
    after = merge_curves([*(each.curve for each in known), curve])
    rows_before = {(series.survey, series.band): series.exposures for series in before.series}
    changed = tuple(
        series
        for series in after.series
        if (series.survey, series.band) not in rows_before
        or not same_exposures(series.exposures, rows_before[series.survey, series.band])
    )
    moved = (after.ra, after.dec, after.position_origin) != (before.ra, before.dec, before.position_origin)
    if not (changed or moved or len(known) > 1):
        return None
    return sources.Revision(source_id, known[0].photometry_version + 1, after, changed)


def _as_text(path: Path) -> str:
    return storable(str(path.resolve()))
