"""Adding imported labels, and counting what became of them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from wvsdb.store.connection import Connection, Lock, lock_until_commit, scalar

_STAGED = {
    "object_id": "text",
    "star_name": "text",
    "ra": "float8",
    "dec": "float8",
    "type": "text",
    "class": "text",
    "doubt": "text",
    "allowed_classes": "text[]",
    "period_days": "float8",
    "note": "text",
}
_COLUMNS = ", ".join(f'"{name}"' for name in _STAGED)
_ANALYZE_AFTER_LABELS = 1000


# A stored label and a row are about one star if they have the same id and do not lie far apart (as they
# would if ids were row numbers) or, with no id, the same position.
_PAIR_WITH_STORED = f"""
CREATE TEMPORARY TABLE staged_pairs ON COMMIT DROP AS
SELECT s.number, l.label_id,
    ({", ".join(f'l."{name}"' for name in _STAGED)}, l.radius_arcsec, l.dataset) IS NOT DISTINCT FROM
    ({", ".join(f's."{name}"' for name in _STAGED)}, %(radius_arcsec)s::real, %(dataset)s::text) AS is_same
FROM staged_labels AS s
JOIN wvsdb.current_labels AS l
    ON coalesce(l.object_id, l.ra || ' ' || l."dec") = coalesce(s.object_id, s.ra || ' ' || s."dec")
WHERE (l.kind, l.origin) = ('catalogue', %(origin)s)
    AND (greatest(abs(l."dec" - s."dec"), (180 - abs(180 - abs(l.ra - s.ra))) * cosd(l."dec")) > 1 / 60.0) IS NOT TRUE
"""

# A changed row supersedes its star's label. Where a table lists a star twice, each label goes once.
_ADD_NEW_AND_CHANGED = f"""
WITH changes AS (
    SELECT number, label_id,
        row_number() OVER (PARTITION BY number ORDER BY label_id) AS label_place,
        row_number() OVER (PARTITION BY label_id ORDER BY number) AS row_place
    FROM (
        SELECT *, bool_or(is_same) OVER (PARTITION BY number) OR bool_or(is_same) OVER (PARTITION BY label_id) AS stays
        FROM staged_pairs) AS p
    WHERE NOT stays
), added AS (
    INSERT INTO wvsdb.labels
        (kind, origin, {_COLUMNS}, radius_arcsec, dataset, id_key, star_name_key, import_id, supersedes)
    SELECT 'catalogue', %(origin)s, {_COLUMNS}, %(radius_arcsec)s, %(dataset)s,
        wvsdb.name_key(object_id), wvsdb.name_key(star_name), %(import_id)s, c.label_id
    FROM staged_labels AS s
    LEFT JOIN (
        SELECT DISTINCT ON (label_id) * FROM (
            SELECT DISTINCT ON (number) * FROM changes WHERE label_place = row_place ORDER BY number, label_id) AS one
        ORDER BY label_id, number) AS c USING (number)
    WHERE NOT EXISTS (SELECT FROM staged_pairs AS p WHERE p.number = s.number AND p.is_same)
    ORDER BY number
    RETURNING supersedes)
SELECT count(*), count(supersedes) FROM added
"""


@dataclass(frozen=True, slots=True)
class LabelImport:
    origin: str
    credit: str | None
    path: str
    sha256: str | None
    radius_arcsec: float
    dataset: str | None


def class_parents(conn: Connection) -> dict[str, str | None]:
    """Every class code, with its parent if it is a subclass."""
    return dict(conn.execute("SELECT code, parent FROM wvsdb.classes ORDER BY NOT built_in, code"))


def add_labels(conn: Connection, record: LabelImport, rows: Iterable[tuple[Any, ...]]) -> tuple[int, int]:
    """Store the rows (as `_STAGED` lists them) that are new or changed, all or none.

    Gives the number added, and how many of those supersede an earlier label of the same origin.
    """
    with conn.transaction():
        columns = ", ".join(f'"{name}" {kind}' for name, kind in _STAGED.items())
        conn.execute(f"CREATE TEMPORARY TABLE staged_labels (number bigint, {columns}) ON COMMIT DROP")
        with conn.cursor().copy("COPY staged_labels FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int8", *_STAGED.values()])
            for number, row in enumerate(rows):
                copy.write_row((number, *row))

        # An ingest under way would not see these labels, nor they its sources.
        lock_until_commit(conn, Lock.SOURCES)
        # The statistics may know nothing of this origin, and a nested loop over it would be quadratic.
        conn.execute("ANALYZE staged_labels; SET LOCAL enable_nestloop = off; SET LOCAL jit = off")
        conn.execute(_PAIR_WITH_STORED, asdict(record))
        conn.execute("ANALYZE staged_pairs; SET LOCAL enable_nestloop TO DEFAULT")
        n_added = n_superseding = 0
        if scalar(
            conn,
            "SELECT (SELECT count(*) FROM staged_labels) > count(DISTINCT number) FROM staged_pairs WHERE is_same",
        ):
            import_id = scalar(
                conn,
                """INSERT INTO wvsdb.label_imports (origin, credit, path, sha256)
                VALUES (%(origin)s, %(credit)s, %(path)s, %(sha256)s) RETURNING import_id""",
                asdict(record),
            )
            counts = conn.execute(_ADD_NEW_AND_CHANGED, asdict(record) | {"import_id": import_id})
            n_added, n_superseding = counts.fetchall()[0]
        conn.execute("DROP TABLE staged_labels, staged_pairs")
    if n_added >= _ANALYZE_AFTER_LABELS:
        conn.execute("ANALYZE wvsdb.labels, wvsdb.label_matches, wvsdb.source_labels")
    return n_added, n_superseding


def count_matched(conn: Connection, origin: str) -> int:
    """How many of a catalogue's labels have a source."""
    return int(
        scalar(
            conn,
            "SELECT count(*) FROM wvsdb.matched_labels WHERE (kind, origin) = ('catalogue', %s)",
            [origin],
        )
    )


def count_outcomes(conn: Connection) -> dict[str | None, int]:
    """Current labels by their outcome; None for those with no source."""
    return dict(
        conn.execute(
            """SELECT outcome, count(*) FROM wvsdb.current_labels
            LEFT JOIN wvsdb.label_matches USING (label_id) GROUP BY outcome"""
        )
    )


def read_truth(conn: Connection) -> list[tuple[Any, ...]]:
    return conn.execute(
        "SELECT source_id, name, label_id, label, period_days, origin, kind, paper_cut FROM wvsdb.truth ORDER BY 1"
    ).fetchall()
