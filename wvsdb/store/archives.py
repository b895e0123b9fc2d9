"""The record of fetched targets and scanned pixels."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any

from wvsdb.store.connection import Connection


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a search."""

    outcome: str  # "matched", "no data", "blended" or "failed"
    source_id: int | None = None
    separation_arcsec: float | None = None
    n_sources: int = 0
    n_exposures: int = 0
    note: str | None = None


@dataclass(frozen=True, slots=True)
class PixelRecord:
    pixel: int
    fingerprint: str
    outcome: str  # "done", "partial" or "failed"
    n_rows: int = 0
    n_sources: int = 0
    n_candidates: int = 0
    error: str | None = None
    file_id: int | None = None


def _columns(record: Any, table: str = "") -> str:
    return ", ".join(table + each.name for each in fields(record))


def answered_searches(conn: Connection, searches: Sequence[str]) -> dict[str, Outcome]:
    """The latest answer to each of these that has one, for whichever list it was made."""
    rows = conn.execute(
        """SELECT search, outcome, wvsdb.resolve(source_id), separation_arcsec, n_sources, n_exposures, note
        FROM wvsdb.fetches JOIN unnest(%b::text[]) AS asked(search) USING (search)
        WHERE outcome <> 'failed' ORDER BY fetched_at""",
        [list(searches)],
    )
    return {search: Outcome(*rest) for search, *rest in rows}


def record_fetches(conn: Connection, target_list: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Store (target id, search, RA, Dec, radius, `Outcome`). A failure never replaces an answer."""
    conn.execute(
        "DELETE FROM wvsdb.fetches WHERE target_list = %s AND target_id = ANY (%s) AND outcome = 'failed'",
        [target_list, [row[0] for row in rows]],
    )
    old, new = _columns(Outcome, "old."), _columns(Outcome, "excluded.")
    conn.cursor().executemany(
        f"""INSERT INTO wvsdb.fetches AS old
            (target_list, target_id, search, target_ra, target_dec, radius_arcsec, {_columns(Outcome)})
        VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
        ON CONFLICT (target_list, target_id, search) DO UPDATE SET ({_columns(Outcome)}, fetched_at) = ({new}, now())
        WHERE excluded.outcome <> 'failed' AND ({old}) IS DISTINCT FROM ({new})""",
        [(target_list, *row[:-1], *astuple(row[-1])) for row in rows],
    )


def drop_superseded(
    conn: Connection, target_list: str, asked: Sequence[tuple[str, str]]
) -> list[tuple[str, int, float, float]]:
    """Given (target id, search) pairs, forget what else this list once asked under those ids.

    Gives the target id, source id and the target's former RA and Dec for each such search that had a source.
    """
    return conn.execute(
        """WITH asked AS MATERIALIZED (SELECT * FROM unnest(%b::text[], %b::text[]) AS t(target_id, search)),
        dropped AS (
            DELETE FROM wvsdb.fetches AS f
            WHERE target_list = %s AND target_id IN (SELECT target_id FROM asked)
                AND NOT EXISTS (SELECT FROM asked AS t WHERE (t.target_id, t.search) = (f.target_id, f.search))
            RETURNING *)
        SELECT target_id, wvsdb.resolve(source_id), target_ra, target_dec FROM dropped WHERE source_id IS NOT NULL""",
        [[pair[0] for pair in asked], [pair[1] for pair in asked], target_list],
    ).fetchall()


def drop_aliases(
    conn: Connection, source_id: int, target_list: str, target_id: str, name: str | None
) -> None:
    """Take a target's id and name from a source, unless that is the source's own name, which never changes."""
    conn.execute(
        """DELETE FROM wvsdb.source_aliases AS a USING wvsdb.sources AS s
        WHERE s.source_id = %s AND a.source_id = s.source_id
            AND ((dataset, alias) = (%s, %s) OR (dataset, alias) = ('', %s) AND alias <> s.name)""",
        [source_id, target_list, target_id, name],
    )


def source_names(
    conn: Connection, source_ids: Sequence[int]
) -> dict[int, tuple[int | None, str | None, str | None]]:
    """The present id, the name and the WISE designation of each source."""
    rows = conn.execute(
        """SELECT id, s.source_id, s.name, e.designation FROM unnest(%b::bigint[]) AS id
        JOIN wvsdb.sources AS s ON s.source_id = wvsdb.resolve(id)
        LEFT JOIN wvsdb.wise_entries AS e ON e.source_id = s.source_id""",
        [list(source_ids)],
    )
    return {row[0]: row[1:] for row in rows}


def known_positions(conn: Connection, names: Sequence[str]) -> dict[str, list[tuple[float, float]]]:
    """Where each name is said to be: by an earlier fetch of it or, failing that, by sources or else labels."""
    rows = conn.execute(
        """SELECT name, ra, "dec" FROM (
            SELECT n.name, p.ra, p."dec", p.id, rank() OVER (PARTITION BY n.name ORDER BY p.trust) AS place
            FROM unnest(%b::text[]) AS n(name), LATERAL (
                SELECT 1, 0, target_ra, target_dec FROM wvsdb.fetches
                WHERE (target_list, target_id) = ('names', n.name) AND source_id IS NOT NULL
                UNION ALL
                SELECT 2, source_id, s.ra, s."dec" FROM wvsdb.source_aliases JOIN wvsdb.sources AS s USING (source_id)
                WHERE alias_key = wvsdb.name_key(n.name)
                UNION ALL
                SELECT 3, label_id, l.ra, l."dec" FROM wvsdb.current_labels AS l
                WHERE l.id_key = wvsdb.name_key(n.name) OR l.star_name_key = wvsdb.name_key(n.name)
            ) AS p(trust, id, ra, "dec")
            WHERE p.ra IS NOT NULL
        ) AS found WHERE place = 1 ORDER BY id""",
        [list(names)],
    )
    positions: dict[str, list[tuple[float, float]]] = {}
    for name, ra, dec in rows:
        positions.setdefault(name, []).append((ra, dec))
    return positions


def firm_labels(conn: Connection, per_class: int | None) -> list[tuple[Any, ...]]:
    """Id, name, RA, Dec and radius of labels with a sure class; `per_class` takes a fixed random sample."""
    return conn.execute(
        """SELECT id, name, ra, "dec", radius_arcsec FROM (
            SELECT l.label_id, coalesce(l.object_id, s.name, l.label_id::text) AS id,
                coalesce(l.star_name, l.object_id) AS name, l.radius_arcsec, p.*,
                row_number() OVER (PARTITION BY coalesce(k.parent, k.code), p.ra IS NULL
                    ORDER BY md5(l.label_id::text)) AS place
            FROM wvsdb.current_labels AS l
            JOIN wvsdb.classes AS k ON k.code = l.class
            LEFT JOIN wvsdb.label_matches AS m USING (label_id)
            LEFT JOIN wvsdb.sources AS s ON s.source_id = m.source_id,
            LATERAL (SELECT coalesce(l.ra, s.ra) AS ra, coalesce(l."dec", s."dec") AS "dec") AS p
            WHERE l.doubt IS NULL
        ) AS firm WHERE place <= coalesce(%s, place) ORDER BY label_id""",
        [per_class],
    ).fetchall()


def scanned_pixels(conn: Connection, archive: str) -> dict[int, PixelRecord]:
    rows = conn.execute(
        f"SELECT {_columns(PixelRecord)} FROM wvsdb.scanned_pixels WHERE archive = %s", [archive]
    )
    return {row[0]: PixelRecord(*row) for row in rows}


def record_pixel(conn: Connection, archive: str, record: PixelRecord) -> None:
    names, new = _columns(PixelRecord), _columns(PixelRecord, "excluded.")
    conn.execute(
        f"""INSERT INTO wvsdb.scanned_pixels (archive, {names}) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
        ON CONFLICT (archive, pixel) DO UPDATE SET ({names}, scanned_at) = ({new}, now())""",
        [archive, *astuple(record)],
    )
