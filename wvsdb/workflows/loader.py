"""Merge light curves into their stored sources, or add new ones. The caller holds `Lock.SOURCES`."""

import hashlib
from collections.abc import Sequence

from wvsdb.errors import InputError
from wvsdb.formats import CatalogueEntry
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES, LightCurve, PositionOrigin, Series
from wvsdb.science.lightcurve.loads import OnConflict, merge_curves
from wvsdb.science.lightcurve.merge import same_exposures
from wvsdb.science.lightcurve.sameness import bands_of, is_wise, later_twins
from wvsdb.store import files, sources
from wvsdb.store.connection import Connection, Lock, fetcher, lock_until_commit
from wvsdb.store.reading import StoredCurve, read_curves
from wvsdb.workflows.identity import Arrival, Load, identify

_ENTRY_COLUMNS = (
    "designation",
    "allwise_cntr",
    "w1_mag",
    "w2_mag",
    "w3_mag",
    "w4_mag",
    "var_flg",
    "cc_flags",
)


def store_curves(conn: Connection, arrivals: Sequence[Arrival]) -> list[int]:
    """Store curves that `merge_curves` has tidied, count them in their loads, and give each one's source id.

    The curves are of one file, or of files that `independent_rounds` puts together.
    """
    source_ids = [0] * len(arrivals)
    waiting = list(range(len(arrivals)))
    # Each pass writes a source once; a second curve of one star waits for the next.
    while waiting:
        twins = later_twins([arrivals[index][0] for index in waiting])
        now = [index for place, index in enumerate(waiting) if place not in twins]
        for index, source_id in zip(now, _store_once(conn, [arrivals[index] for index in now]), strict=True):
            source_ids[index] = source_id
        waiting = [index for index in waiting if not source_ids[index]]
    return source_ids


def store_entries(conn: Connection, entries: Sequence[CatalogueEntry], load: Load) -> None:
    """Store rows of a WISE source catalogue, as sources with no exposures where they match none."""
    curves = [
        LightCurve(e.designation, (), e.ra, e.dec, PositionOrigin.CATALOGUE, e.object_id) for e in entries
    ]
    _attach_entries(conn, store_curves(conn, [(curve, load) for curve in curves]), entries, load)


def store_download(
    conn: Connection,
    origin: str,
    counts: files.FileCounts,
    curves: Sequence[LightCurve],
    entries: Sequence[CatalogueEntry | None] = (),
) -> tuple[int, list[int]]:
    """Take the lock and store tidied curves from an archive; gives the file id and their source ids.

    `origin` stands for the path in `ingested_files`, where the checksum is that of the exposures.
    `entries` holds each curve's catalogue row.
    """
    digest, size_bytes = hashlib.sha256(), 0
    for rows in (series.exposures for curve in curves for series in curve.series):
        for name in rows.dtype.names or ():
            digest.update(values := rows[name].tobytes())
            size_bytes += len(values)
    lock_until_commit(conn, Lock.SOURCES)
    identity = files.FileIdentity(origin, digest.hexdigest(), size_bytes, None, None, origin, None)
    load = Load(files.begin_loads(conn, [identity])[0], origin, dataset_was_named=False, counts=counts)
    source_ids = store_curves(conn, [(curve, load) for curve in curves])
    if listed := {source_id: entry for source_id, entry in zip(source_ids, entries, strict=False) if entry}:
        sources.add_aliases(conn, [(source_id, "", entry.designation) for source_id, entry in listed.items()])
        _attach_entries(conn, list(listed), list(listed.values()), load)
    files.finish_loads(conn, {load.file_id: counts})
    return load.file_id, source_ids


def _attach_entries(
    conn: Connection, source_ids: list[int], entries: Sequence[CatalogueEntry], load: Load
) -> None:
    rows = [
        (source_id, *(getattr(entry, name) for name in _ENTRY_COLUMNS), load.file_id)
        for source_id, entry in zip(source_ids, entries, strict=True)
    ]
    sources.add_wise_entries(conn, rows)
    sources.refresh_labels(
        conn, source_ids
    )  # their magnitudes decide which of two close sources takes a label


def _store_once(conn: Connection, arrivals: Sequence[Arrival]) -> list[int]:
    """Gives 0 for a curve that must wait, because an earlier one has taken its source."""
    matches = identify(conn, arrivals)
    matched_ids = [source_id for source_ids in matches for source_id in source_ids]
    stored = read_curves(fetcher(conn), matched_ids) if matched_ids else {}
    source_ids = [0] * len(arrivals)
    new, revisions, absorbed = {}, [], {}
    for index, ((curve, load), same_star) in enumerate(zip(arrivals, matches, strict=True)):
        if not same_star:
            new[index] = (_within_limit(curve), load.file_id)
            load.counts.n_new_sources += 1
            load.counts.n_new_exposures += curve.n_exposures
        elif all(source_id in stored for source_id in same_star):
            known = [stored.pop(source_id) for source_id in same_star]
            source_ids[index] = same_star[0]
            for source_id in same_star[1:]:
                absorbed[source_id] = same_star[0]
                load.ids_by_source.pop(source_id, None)
            if revision := _revise(same_star[0], known, curve, load):
                revisions.append(revision)
                load.counts.n_new_exposures += revision.curve.n_exposures - sum(
                    k.curve.n_exposures for k in known
                )

    for index, source_id in zip(new, sources.add_sources(conn, list(new.values())), strict=True):
        source_ids[index] = source_id
    sources.revise_sources(conn, revisions)
    for absorbed_id, survivor_id in absorbed.items():
        sources.merge_sources(conn, absorbed_id, survivor_id)
    _record_names(
        conn, [(source_id, *each) for source_id, each in zip(source_ids, arrivals, strict=True) if source_id]
    )
    return source_ids


def _record_names(conn: Connection, placed: Sequence[tuple[int, LightCurve, Load]]) -> None:
    """Store the ids and names of these sources, and the labels that they now match."""
    aliases = []
    for source_id, curve, load in placed:
        load.ids_by_source.setdefault(source_id, curve.object_id)
        if curve.object_id and curve.position_origin == PositionOrigin.EXPOSURES and not is_wise(curve):
            load.bands_by_source.setdefault(source_id, set()).update(bands_of(curve))
        load.counts.n_sources = len(load.ids_by_source)
        if object_id := load.id_of(curve):
            aliases.append((source_id, load.dataset, object_id))
        if curve.name != object_id:
            aliases.append((source_id, "", curve.name))
    sources.add_aliases(conn, aliases)
    sources.refresh_labels(conn, [source_id for source_id, _, _ in placed])


def _revise(
    source_id: int, known: list[StoredCurve], curve: LightCurve, load: Load
) -> sources.Revision | None:
    """The next state of a source that gains `curve` and absorbs the rest of `known`; None if nothing changes."""
    before = known[0].curve
    on_conflict: OnConflict = "refuse"
    if load.replaces or source_id in load.ids_by_source:
        on_conflict = "replace" if load.replaces else "keep both"
    after = _within_limit(merge_curves([*(each.curve for each in known), curve], on_conflict))
    rows_before = {(series.survey, series.band): series.exposures for series in before.series}
    changed = tuple(
        series
        for series in after.series
        if (series.survey, series.band) not in rows_before
        or not same_exposures(series.exposures, rows_before[series.survey, series.band])
    )
    # A series that has passed to another survey is ended by an empty one.
    kept = {(series.survey, series.band) for series in after.series}
    changed += tuple(Series(*key, rows[:0]) for key, rows in rows_before.items() if key not in kept)
    moved = (after.ra, after.dec, after.position_origin) != (before.ra, before.dec, before.position_origin)
    if not (changed or moved or len(known) > 1):
        return None
    return sources.Revision(source_id, known[0].photometry_version + 1, after, changed, load.file_id)


def _within_limit(curve: LightCurve) -> LightCurve:
    if curve.n_exposures > MAX_EXPOSURES:
        raise InputError(
            f"{curve.name} would have {curve.n_exposures:,} exposures; the limit for one star is {MAX_EXPOSURES:,}."
        )
    return curve
