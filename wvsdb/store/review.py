"""Rounds of review, and the stars that they pick from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask
from wvsdb.science.features import FEATURE_VERSION
from wvsdb.store import arrays
from wvsdb.store.connection import Connection, fetcher, scalar
from wvsdb.store.reading import feature_slots

_STARS_AT_ONCE = 1000  # more would spill to disk in the server, and leave the processor's cache here
# A star with no label in force, that nobody has skipped and that no model is tested on.
_IS_OPEN = """NOT EXISTS (SELECT FROM wvsdb.source_labels AS l WHERE l.source_id = r.source_id AND l.label IS NOT NULL)
    AND r.source_id NOT IN (SELECT source_id FROM wvsdb.skipped_sources)
    AND NOT EXISTS (
        SELECT FROM wvsdb.splits LEFT JOIN wvsdb.source_redirects USING (source_id)
        WHERE coalesce(merged_into, source_id) = r.source_id AND sample = 'test')"""


@dataclass(frozen=True, slots=True)
class PoolPart:
    source_ids: Ints
    values: Floats  # (star, feature), in the order of `FEATURES`
    is_anomalous: Mask


def read_pool(conn: Connection, most: int, *, anomalous_only: bool = False) -> Iterator[PoolPart]:
    """The measured stars that are open to a label; about `most` of them, drawn at random, if there are more."""
    wanted = "'anomalous' = ANY (r.flags)" if anomalous_only else "true"
    share = most / max(scalar(conn, f"SELECT count(*) FROM wvsdb.current_results AS r WHERE {wanted}"), 1)
    slots = feature_slots(fetcher(conn))
    with conn.transaction(), conn.cursor("pool", binary=True) as cursor:
        conn.execute("SET LOCAL cursor_tuple_fraction = 1")
        cursor.execute(
            f"""SELECT r.source_id, 'anomalous' = ANY (r.flags), array_send(m.feature_values)
            FROM wvsdb.current_results AS r
            JOIN wvsdb.measurements AS m USING (source_id, photometry_version, feature_version)
            WHERE feature_version = %s AND NOT 'too_few_points' = ANY (r.flags) AND {wanted}
                AND random() < %s AND {_IS_OPEN}""",
            [FEATURE_VERSION, share],
        )
        while rows := cursor.fetchmany(_STARS_AT_ONCE):
            source_ids, is_anomalous, sent = zip(*rows, strict=True)
            yield PoolPart(
                np.array(source_ids), arrays.decode_float_rows(sent)[:, slots], np.array(is_anomalous)
            )


def lock_rounds(conn: Connection) -> None:
    """With the split, or a training run could make a test star of one that is being picked."""
    conn.execute("LOCK TABLE wvsdb.review_rounds, wvsdb.splits IN SHARE ROW EXCLUSIVE MODE")


def add_round(conn: Connection, model_version: str, n_pool: int, picks: Sequence[tuple[int, str]]) -> int:
    """Open a round on (source id, reason) pairs. Stars picked for being hard would bias a test, so they train."""
    query = "INSERT INTO wvsdb.review_rounds (model_version, n_pool) VALUES (%s, %s) RETURNING round_id"
    round_id: int = scalar(conn, query, [model_version, n_pool])
    conn.execute(
        """WITH picked AS (
            INSERT INTO wvsdb.review_picks (round_id, source_id, reason, place)
            SELECT %s, * FROM unnest(%b::bigint[], %b::text[]) WITH ORDINALITY RETURNING source_id)
        INSERT INTO wvsdb.splits (source_id, sample) SELECT source_id, 'train' FROM picked ON CONFLICT DO NOTHING""",
        [round_id, *map(list, zip(*picks, strict=True))],
    )
    return round_id


def close_round(conn: Connection, round_id: int, new_model_version: str | None) -> None:
    query = "UPDATE wvsdb.review_rounds SET closed_at = now(), new_model_version = %s WHERE round_id = %s"
    conn.execute(query, [new_model_version, round_id])


def last_model(conn: Connection) -> str | None:
    """The model of the last round, if it is newer than the last promotion and so holds labels that that lacks."""
    name: str | None = scalar(
        conn,
        """SELECT new_model_version FROM wvsdb.review_rounds
        WHERE new_model_version IS NOT NULL AND closed_at > (SELECT max(promoted_at) FROM wvsdb.model_promotions)
        ORDER BY round_id DESC LIMIT 1""",
    )
    return name


def classes_from_people(conn: Connection) -> list[str]:
    query = """SELECT DISTINCT coalesce(k.parent, k.code) FROM wvsdb.source_labels AS l
        JOIN wvsdb.classes AS k ON k.code = l.label WHERE l.by_person ORDER BY 1"""
    return [row[0] for row in conn.execute(query)]


def classes_in_use_beyond(conn: Connection, classes: Sequence[str]) -> dict[str, int]:
    """The other classes that a model has given to stars, with their numbers."""
    query = """SELECT class, count(*) FROM wvsdb.current_results
        WHERE class_origin = 'model' AND class <> 'unknown' AND class <> ALL (%s) GROUP BY 1 ORDER BY 2 DESC, 1"""
    return dict(conn.execute(query, [list(classes)]).fetchall())


def newcomers(conn: Connection, known_classes: Sequence[str]) -> list[int]:
    """The latest stars to which people have given a class that is not one of these. None is a test star."""
    query = """SELECT source_id FROM wvsdb.source_labels AS l JOIN wvsdb.classes AS k ON k.code = l.label
        WHERE by_person AND coalesce(k.parent, k.code) <> ALL (%s)
            AND NOT EXISTS (SELECT FROM wvsdb.splits AS s WHERE s.source_id = l.source_id AND sample = 'test')
        ORDER BY label_id DESC LIMIT 100"""
    return [row[0] for row in conn.execute(query, [list(known_classes)])]


def picked_ids(conn: Connection) -> set[int]:
    return {row[0] for row in conn.execute("SELECT wvsdb.resolve(source_id) FROM wvsdb.review_picks")}


def label_confident_stars(conn: Connection, min_probability: float, most_a_class: int) -> int:
    """Add the current model's surest classes as labels of kind `model`; gives their number."""
    return conn.execute(
        f"""INSERT INTO wvsdb.labels (kind, origin, source_id, class)
        SELECT 'model', 'model-labelled by ' || model_version, source_id, class
        FROM (
            SELECT r.*, row_number() OVER (PARTITION BY r.class ORDER BY hashint8(r.source_id)) AS place
            FROM wvsdb.catalog AS r JOIN wvsdb.classes AS k ON k.code = r.class
            WHERE r.probability >= %s AND (r.period_verdict = 'secure' OR NOT k.periodic)
                AND NOT r.flags && '{{stale,blended,contaminated,sparse,mostly_cut}}' AND {_IS_OPEN}
                AND NOT EXISTS (SELECT FROM wvsdb.label_matches AS m WHERE m.source_id = r.source_id)
        ) AS sure
        -- A close that was cut short has added its labels already.
        WHERE place <= %s AND NOT EXISTS (
            SELECT FROM wvsdb.labels AS l JOIN wvsdb.review_rounds ON closed_at IS NULL
            WHERE l.kind = 'model' AND l.created_at > opened_at)""",
        [min_probability, most_a_class],
    ).rowcount
