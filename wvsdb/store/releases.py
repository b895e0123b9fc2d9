"""Freezing and listing releases."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import psycopg
from psycopg import sql
from psycopg.types.json import Jsonb

import wvsdb
from wvsdb.columns import CATALOG
from wvsdb.errors import InputError, ModelError
from wvsdb.store.connection import Connection, Lock, scalar, storable

IAU_ACRONYM = "WVSDB"
SIMULATED_WARNING = "The classes come from a model trained on simulated stars."
_PRUNED_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True)
class Release:
    """A row of `wvsdb.release_list`, with its counts."""

    release: str
    created_at: datetime
    n_stars: int
    model_version: str
    simulated: bool
    note: str | None
    created_by: str
    feature_version: int
    wvsdb_version: str
    selection: dict[str, Any]
    release_id: int
    classes: dict[str, int]
    flags: dict[str, int]
    omitted: dict[str, int]  # by reason

    @property
    def title(self) -> str:
        return f"WISE Variable Star Database, release {self.release}"

    @property
    def warnings(self) -> list[str]:
        """What every file of the release must say."""
        return [SIMULATED_WARNING] if self.simulated else []


@dataclass(frozen=True, slots=True)
class Credit:
    origin: str
    credit: str | None
    downloaded: bool  # from VizieR


def list_releases(conn: Connection, name: str | None = None) -> list[Release]:
    """Every release, oldest first, or only the one named."""
    counts = """(SELECT coalesce(json_object_agg(item, c.n_stars ORDER BY item COLLATE "C"), '{}')
        FROM wvsdb.release_counts AS c WHERE c.release_id = r.release_id AND kind = %s)"""
    columns = [field.name for field in dataclasses.fields(Release)][:-3] + [counts] * 3
    rows = conn.execute(
        f"""SELECT {", ".join(columns)} FROM wvsdb.release_list AS r
        WHERE release = coalesce(%s, release) ORDER BY release_id""",
        ["class", "flag", "omitted", name],
    )
    return [Release(*row) for row in rows]


def read_release(conn: Connection, name: str) -> Release:
    if not (found := list_releases(conn, name)):
        raise InputError(f"There is no release {name!r}. `wvsdb release list` shows those that exist.")
    return found[0]


def read_files(conn: Connection, release: Release) -> dict[str, bytes]:
    """The release's model, figures, validation and acknowledgements, by their paths in an export."""
    query = """SELECT file_name, content FROM wvsdb.release_files WHERE release_id = %s
        UNION ALL SELECT model_version || '.model', content FROM wvsdb.model_files WHERE model_version = %s"""
    return dict(conn.execute(query, [release.release_id, release.model_version], binary=True).fetchall())


def surveys(conn: Connection, release_id: int) -> list[str]:
    rows = conn.execute(
        """SELECT DISTINCT survey
        FROM wvsdb.release_photometry JOIN wvsdb.photometry USING (source_id, survey, band, photometry_version)
        WHERE release_id = %s AND cardinality(mjd) > 0 ORDER BY 1""",
        [release_id],
    )
    return [survey for (survey,) in rows]


def label_credits(conn: Connection, release: Release) -> list[Credit]:
    """The imported tables that label any stored star, which validation may use, or any of the model's samples."""
    rows = conn.execute(
        """SELECT origin, max(credit), bool_or(sha256 IS NULL) FROM wvsdb.label_imports
        WHERE origin IN (
            SELECT label_origin FROM wvsdb.source_labels
            UNION
            SELECT origin FROM wvsdb.model_samples JOIN wvsdb.labels USING (label_id) WHERE model_version = %s)
        GROUP BY origin ORDER BY origin""",
        [release.model_version],
    )
    return [Credit(*row) for row in rows]


@contextmanager
def snapshot(conn: Connection) -> Iterator[None]:
    """The transaction in which a release is made. `db/72_release_pins.sql` explains its lock."""
    conn.execute("SELECT pg_advisory_lock(%s, 0)", [int(Lock.RELEASE)])
    try:
        with conn.transaction():
            conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield
    finally:
        if not conn.closed:
            conn.execute("SELECT pg_advisory_unlock(%s, 0)", [int(Lock.RELEASE)])
    _catch_up_on_pruning(conn)
    # For a role that owns no table, autovacuum does this later.
    conn.execute("ANALYZE wvsdb.release_stars (release_id, source_id, class), wvsdb.release_omissions")


def require_one_model(conn: Connection) -> None:
    """Refuse while any class awaits the current model or features. A source that is set aside may be left out."""
    n_outdated = scalar(
        conn,
        f"""SELECT count(*) FROM wvsdb.current_results AS r
        WHERE {_IS_OUTDATED} AND NOT EXISTS (SELECT FROM wvsdb.jobs WHERE source_id = r.source_id AND failed)""",
    )
    if n_outdated:
        raise ModelError(
            f"{n_outdated:,} sources still have the class of an earlier model or feature version, and a release "
            "holds only one. Run `wvsdb work --until-idle` first."
        )


def add_release(conn: Connection, name: str, note: str | None, selection: Mapping[str, Any]) -> int:
    """Freeze the catalogue, inside `snapshot`; gives the release's key."""
    if taken := scalar(conn, "SELECT release FROM wvsdb.releases WHERE lower(release) = lower(%s)", [name]):
        raise InputError(f"Release {taken} exists, and a release never changes. Choose another name.")
    release_id: int = scalar(
        conn,
        """INSERT INTO wvsdb.releases (release, note, selection, model_version, feature_version, wvsdb_version)
        SELECT %s, %s, %s, model_version, feature_version, %s FROM wvsdb.current_model, wvsdb.installation
        RETURNING release_id""",
        [name, note and storable(note), Jsonb(selection), wvsdb.__version__],
    )
    conn.execute("SELECT set_config('search_path', current_setting('search_path') || ', wvsdb', true)")
    _record_omissions(conn, release_id, selection)
    # The statistics know nothing of this release's rows, and would have a million of them looped over.
    conn.execute("SET LOCAL enable_nestloop = off; SET LOCAL jit = off")
    for statement in (_INHERIT_NAMES, _GIVE_NAMES, _COPY_STARS, _COUNT):
        conn.execute(statement, {"id": release_id, "acronym": IAU_ACRONYM})
    conn.execute("SET LOCAL enable_nestloop = DEFAULT")
    return release_id


def add_files(conn: Connection, release_id: int, files: Mapping[str, bytes]) -> None:
    conn.cursor().executemany(
        "INSERT INTO wvsdb.release_files VALUES (%s, %s, %b)", [(release_id, *file) for file in files.items()]
    )


_IS_OUTDATED = """(r.model_version <> (SELECT model_version FROM wvsdb.current_model)
    OR r.feature_version <> (SELECT feature_version FROM wvsdb.installation))"""
_IS_TAKEN = """NOT EXISTS (
    SELECT FROM wvsdb.release_omissions AS o WHERE o.release_id = %(id)s AND o.source_id = s.source_id)"""
_IS_UNNAMED = "NOT EXISTS (SELECT FROM wvsdb.iau_names AS own WHERE own.source_id = s.source_id)"

_INHERIT_NAMES = f"""INSERT INTO wvsdb.iau_names (source_id, coordinates, place)
SELECT DISTINCT ON (s.source_id) s.source_id, former.coordinates, former.place
FROM wvsdb.source_redirects AS redirect
JOIN wvsdb.iau_names AS former USING (source_id)
JOIN wvsdb.sources AS s ON s.source_id = redirect.merged_into
WHERE {_IS_UNNAMED} ORDER BY s.source_id, former.source_id"""

# A source that is already called by its coordinates keeps those, though its position may have been refined since.
_GIVE_NAMES = rf"""INSERT INTO wvsdb.iau_names (source_id, coordinates, place)
WITH unnamed AS MATERIALIZED (
    SELECT source_id, name, ra, "dec" FROM wvsdb.sources AS s WHERE ra IS NOT NULL AND {_IS_TAKEN} AND {_IS_UNNAMED}
), named AS MATERIALIZED (
    SELECT source_id,
        CASE WHEN name ~ '^J[0-9]{{6}}\.[0-9]{{2}}[+-][0-9]{{6}}\.[0-9]$' THEN name
            ELSE wvsdb.iau_coordinates(ra, "dec") END AS coordinates
    FROM unnamed
)
SELECT source_id, coordinates,
    coalesce(last_place, -1) + row_number() OVER (PARTITION BY coordinates ORDER BY source_id)
FROM named
LEFT JOIN (SELECT coordinates, max(place) AS last_place FROM wvsdb.iau_names GROUP BY 1) AS used USING (coordinates)"""

_COPY_STARS = f"""INSERT INTO wvsdb.release_stars
    (release_id, classification_id, photometry_version, iau_name, {", ".join(f'"{f.name}"' for f in CATALOG)})
SELECT %(id)s, r.classification_id, r.photometry_version,
    %(acronym)s || ' ' || n.coordinates
        || CASE WHEN n.place = 0 THEN '' WHEN n.place < 26 THEN chr(65 + n.place) ELSE '-' || n.place + 1 END,
    {", ".join(f's."{f.name}"' for f in CATALOG)}
FROM wvsdb.catalog AS s
JOIN wvsdb.current_results AS r USING (source_id)
LEFT JOIN wvsdb.iau_names AS n USING (source_id)
WHERE {_IS_TAKEN} ORDER BY s.source_id"""

_COUNT = """INSERT INTO wvsdb.release_counts (release_id, kind, item, n_stars)
SELECT %(id)s, 'class', class, count(*) FROM wvsdb.release_stars WHERE release_id = %(id)s GROUP BY class
UNION ALL
SELECT %(id)s, 'flag', flag, count(*)
FROM (SELECT unnest(flags) AS flag FROM wvsdb.release_stars WHERE release_id = %(id)s) AS flags GROUP BY flag
UNION ALL
SELECT %(id)s, 'omitted', reason, count(*) FROM wvsdb.release_omissions WHERE release_id = %(id)s GROUP BY reason"""


def _record_omissions(conn: Connection, release_id: int, selection: Mapping[str, Any]) -> None:
    statement = sql.SQL(
        f"""INSERT INTO wvsdb.release_omissions (release_id, source_id, reason, merged_into,
            classification_id, photometry_version, class, subclass, probability, class_origin)
        SELECT {{id}}, source_id, reason, NULL,
            r.classification_id, r.photometry_version, r.class, r.subclass, r.probability, r.class_origin
        FROM (SELECT source_id, ({{condition}}\n) IS TRUE AS meets_condition FROM wvsdb.catalog) AS c
        LEFT JOIN wvsdb.current_results AS r USING (source_id),
        LATERAL (SELECT CASE
            WHEN r.classification_id IS NULL THEN 'not_classified'
            WHEN {_IS_OUTDATED} THEN 'set_aside'
            ELSE coalesce(
                wvsdb.omission_reason({{selection}}, r.class, r.subclass, r.probability, r.class_origin),
                CASE WHEN NOT meets_condition THEN 'condition' END)
        END AS reason OFFSET 0) AS judged
        WHERE reason IS NOT NULL
        UNION ALL
        SELECT {{id}}, source_id, 'merged', merged_into, NULL, NULL, NULL, NULL, NULL, NULL
        FROM wvsdb.source_redirects"""
    ).format(id=release_id, condition=sql.SQL(selection["condition"] or "true"), selection=Jsonb(selection))
    try:
        conn.execute(statement, binary=True)  # the binary protocol takes one statement only
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        if not selection["condition"]:
            raise
        raise InputError(
            f"The condition {selection['condition']!r} failed: {error.diag.message_primary}. "
            "Write it as for `SELECT * FROM wvsdb.catalog WHERE ...`."
        ) from error


def _catch_up_on_pruning(conn: Connection) -> None:
    """Delete the photometry that workers and merges left while the snapshot was open."""
    batches = conn.execute(
        """SELECT array_agg(source_id) FROM (
            SELECT source_id, row_number() OVER () AS place FROM (
                SELECT source_id FROM wvsdb.photometry GROUP BY source_id, survey, band HAVING count(*) > 1
                UNION SELECT source_id FROM wvsdb.source_redirects
            ) AS candidates
        ) AS numbered GROUP BY place / %s""",
        [_PRUNED_AT_ONCE],
    )
    for (source_ids,) in batches:
        conn.execute("SELECT wvsdb.prune_photometry(%b::bigint[])", [source_ids])
