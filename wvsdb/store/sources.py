"""Finding, adding and updating sources and their photometry. Callers hold `Lock.SOURCES`."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wvsdb.science.lightcurve.curve import WISE, LightCurve, Series
from wvsdb.store import arrays, queue
from wvsdb.store.connection import Connection, copy_rows

_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = struct.pack(">h", -1)
_MOST_NAMESAKES = 20
_SERIES_PER_WRITE = 128  # small enough that the server stores one part while the next is encoded


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A stored source near curve number `index`."""

    index: int
    source_id: int
    separation_arcsec: float
    seen_by_wise: bool


@dataclass(frozen=True, slots=True)
class Namesake:
    """A stored source with an alias like an id or name of curve number `index`."""

    index: int
    source_id: int
    dataset: str
    alias: str
    has_position: bool


@dataclass(frozen=True, slots=True)
class Revision:
    """A source's next state, and those of its series that differ from the stored ones."""

    source_id: int
    photometry_version: int
    curve: LightCurve
    changed_series: tuple[Series, ...]
    file_id: int  # of the file that brought it about


def find_neighbours(conn: Connection, curves: Sequence[LightCurve], radius_arcsec: float) -> list[Neighbour]:
    q3c = conn.execute(
        "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'q3c'"
    ).fetchall()
    # Set for the transaction: a new source must never be scanned for, however small the table looks.
    conn.execute(
        """SELECT set_config('search_path', %s, true), set_config('enable_seqscan', 'off', true),
            set_config('jit', 'off', true)""",
        [f"pg_catalog, {q3c[0][0]}, pg_temp"],
    )
    rows = conn.execute(
        """SELECT c.number - 1, s.source_id, q3c_dist(c.ra, c."dec", s.ra, s."dec") * 3600,
            s.position_origin = 3 OR EXISTS (
                SELECT FROM wvsdb.photometry AS p WHERE p.source_id = s.source_id AND p.survey = %s OFFSET 0)
        FROM unnest(%b::float8[], %b::float8[]) WITH ORDINALITY AS c(ra, "dec", number),
            LATERAL (SELECT * FROM wvsdb.sources WHERE q3c_join(c.ra, c."dec", ra, "dec", %s) OFFSET 0) AS s
        WHERE c.ra IS NOT NULL""",
        [WISE, [curve.ra for curve in curves], [curve.dec for curve in curves], radius_arcsec / 3600],
    )
    return [Neighbour(*row) for row in rows]


def find_namesakes(conn: Connection, curves: Sequence[LightCurve], datasets: Sequence[str]) -> list[Namesake]:
    """All in each curve's own data set, and some others: a name such as `lightcurve` may have thousands."""
    rows = conn.execute(
        """SELECT DISTINCT c.number - 1, a.source_id, a.dataset, a.alias,
            (SELECT ra IS NOT NULL FROM wvsdb.sources AS s WHERE s.source_id = a.source_id)
        FROM unnest(%b::text[], %b::text[], %b::text[]) WITH ORDINALITY AS c(object_id, name, dataset, number),
            LATERAL (SELECT DISTINCT wvsdb.name_key(word) AS key FROM unnest(ARRAY[object_id, name]) AS word) AS k,
            LATERAL (
                (SELECT * FROM wvsdb.source_aliases WHERE alias_key = k.key AND dataset = c.dataset)
                UNION ALL (SELECT * FROM wvsdb.source_aliases WHERE alias_key = k.key LIMIT %s)
            ) AS a""",
        [
            [curve.object_id for curve in curves],
            [curve.name for curve in curves],
            list(datasets),
            _MOST_NAMESAKES,
        ],
    )
    return [Namesake(*row) for row in rows]


def ids_in_datasets(conn: Connection, source_ids: Sequence[int]) -> dict[tuple[int, str], list[str]]:
    """By source and data set, the ids that it has there."""
    rows = conn.execute(
        """SELECT source_id, dataset, array_agg(alias) FROM wvsdb.source_aliases
        WHERE source_id = ANY (%b::bigint[]) GROUP BY source_id, dataset""",
        [list(source_ids)],
    )
    return {(source_id, dataset): ids for source_id, dataset, ids in rows}


def add_sources(conn: Connection, curves: Sequence[tuple[LightCurve, int]]) -> list[int]:
    """Store each (curve, file id) as a new source, and queue it. A name in use gets the source's id added."""
    if not curves:
        return []
    names = [curve.name for curve, _ in curves]
    rows = conn.execute(
        """SELECT nextval('wvsdb.sources_source_id_seq'),
            EXISTS (SELECT FROM wvsdb.sources WHERE name = wanted OFFSET 0)
                OR EXISTS (SELECT FROM wvsdb.source_redirects WHERE name = wanted OFFSET 0)
        FROM unnest(%b::text[]) AS wanted""",
        [names],
    ).fetchall()
    used: set[str] = set()
    for index, (source_id, is_taken) in enumerate(rows):
        if is_taken or names[index] in used:
            names[index] += f" ({source_id})"
        used.add(names[index])
    revisions = [
        Revision(row[0], 1, curve, curve.series, file_id)
        for row, (curve, file_id) in zip(rows, curves, strict=True)
    ]
    copy_rows(
        conn,
        "sources",
        {**_STATE_TYPES, "position_origin": "int2", "name": "text"},
        (
            (*_state(revision), int(revision.curve.position_origin), name)
            for revision, name in zip(revisions, names, strict=True)
        ),
    )
    _record(conn, revisions)
    return [revision.source_id for revision in revisions]


def revise_sources(conn: Connection, revisions: Sequence[Revision]) -> None:
    """Store the next state of existing sources, and queue them."""
    if not revisions:
        return
    _record(conn, revisions)
    states = [(*_state(revision), int(revision.curve.position_origin)) for revision in revisions]
    conn.execute(
        """UPDATE wvsdb.sources AS s
        SET (photometry_version, ra, "dec", n_exposures, position_origin) = (r.version, r.ra, r."dec", r.n, r.origin)
        FROM unnest(%b::bigint[], %b::int[], %b::float8[], %b::float8[], %b::int[], %b::smallint[])
            AS r(source_id, version, ra, "dec", n, origin)
        WHERE s.source_id = r.source_id""",
        _columns(states),
    )


def add_aliases(conn: Connection, aliases: Sequence[tuple[int, str, str]]) -> None:
    """Store (source id, data set, alias) rows."""
    conn.execute(
        """INSERT INTO wvsdb.source_aliases (source_id, dataset, alias, alias_key)
        SELECT *, wvsdb.name_key(alias) FROM unnest(%b::bigint[], %b::text[], %b::text[]) AS a(id, dataset, alias)
        ON CONFLICT DO NOTHING""",
        _columns(aliases),
    )


def merge_sources(conn: Connection, absorbed_id: int, survivor_id: int) -> None:
    """Leave a redirect in place of a source whose photometry the survivor's newest revision holds."""
    conn.execute("CALL wvsdb.merge_sources(%s, %s)", [absorbed_id, survivor_id])


def refresh_labels(conn: Connection, source_ids: Sequence[int]) -> None:
    conn.execute("SELECT wvsdb.refresh_labels(%b::bigint[])", [list(source_ids)])


def refresh_statistics(conn: Connection) -> None:
    """Tell the planner of a bulk load at once. For a role that owns no table, autovacuum does it later."""
    conn.execute(
        "ANALYZE wvsdb.sources, wvsdb.source_aliases, wvsdb.jobs, wvsdb.photometry (source_id, survey)"
    )


def add_wise_entries(conn: Connection, rows: Sequence[Sequence[Any]]) -> None:
    """Store rows of `wise_entries`. Of two for one source, AllWISE's (with its key or designation) stays."""
    conn.cursor().executemany(
        """INSERT INTO wvsdb.wise_entries AS old
            (source_id, designation, allwise_cntr, w1_mag, w2_mag, w3_mag, w4_mag, var_flg, cc_flags, file_id)
        VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
        ON CONFLICT (source_id) DO UPDATE
        SET (designation, allwise_cntr, w1_mag, w2_mag, w3_mag, w4_mag, var_flg, cc_flags, file_id) = (
            excluded.designation, excluded.allwise_cntr, excluded.w1_mag, excluded.w2_mag, excluded.w3_mag,
            excluded.w4_mag, excluded.var_flg, excluded.cc_flags, excluded.file_id)
        WHERE (num_nonnulls(excluded.designation, excluded.allwise_cntr, excluded.var_flg), old.w1_mag)
            > (num_nonnulls(old.designation, old.allwise_cntr, old.var_flg), excluded.w1_mag)""",
        rows,
    )


_STATE_TYPES = {
    "source_id": "int8",
    "photometry_version": "int4",
    "ra": "float8",
    "dec": "float8",
    "n_exposures": "int4",
}


def _state(revision: Revision) -> tuple[Any, ...]:
    curve = revision.curve
    return revision.source_id, revision.photometry_version, curve.ra, curve.dec, curve.n_exposures


def _columns(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    return [list(column) for column in zip(*rows, strict=True)]


def _record(conn: Connection, revisions: Sequence[Revision]) -> None:
    # The job comes first: every writer locks a source's job before anything else of it.
    queue.enqueue(conn, [revision.source_id for revision in revisions])
    copy_rows(
        conn,
        "photometry_versions",
        {**_STATE_TYPES, "file_id": "int8"},
        ((*_state(r), r.file_id) for r in revisions),
    )
    changes = [(revision, series) for revision in revisions for series in revision.changed_series]
    statement = f"""COPY wvsdb.photometry (source_id, photometry_version, survey, band, {", ".join(arrays.COLUMNS)})
        FROM STDIN (FORMAT binary)"""
    with conn.cursor().copy(statement) as copy:
        copy.write(_COPY_HEADER)
        for start in range(0, len(changes), _SERIES_PER_WRITE):
            copy.write(_photometry_rows(changes[start : start + _SERIES_PER_WRITE]))
        copy.write(_COPY_TRAILER)


def _photometry_rows(changes: Sequence[tuple[Revision, Series]]) -> bytes:
    parts: list[bytes] = []
    encoded = arrays.encode_exposures([series.exposures for _, series in changes])
    for (revision, series), fields in zip(changes, encoded, strict=True):
        parts.append(
            struct.pack(">hiqii", 4 + len(fields), 8, revision.source_id, 4, revision.photometry_version)
        )
        for text in (series.survey.encode(), series.band.encode()):
            parts += (struct.pack(">i", len(text)), text)
        parts += fields
    return b"".join(parts)
