"""Which stars train and test models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wvsdb.science.features import FEATURE_VERSION, Measurement
from wvsdb.store.connection import Connection, copy_rows, fetcher
from wvsdb.store.reading import feature_slots, stored_measurement

TRAIN, TEST = "train", "test"
BOTH = "both"  # a training star and a test star turned out to be one source; it can serve as neither


@dataclass(frozen=True, slots=True)
class SampleStar:
    source_id: int
    name: str
    label: str
    label_id: int | None
    period_days: float | None  # the label's
    photometry_version: int
    measurement: Measurement
    model_labelled: bool = False  # such a label may train a model, but never tests one


def read_sides(conn: Connection) -> dict[int, str]:
    """The side of the split of each source that has one, under the id that it has after any merge."""
    rows = conn.execute(
        """SELECT coalesce(merged_into, source_id), CASE WHEN min(sample) = max(sample) THEN min(sample) ELSE %s END
        FROM wvsdb.splits LEFT JOIN wvsdb.source_redirects USING (source_id) GROUP BY 1""",
        [BOTH],
    )
    return dict(rows.fetchall())


def add_sides(conn: Connection, sides: Mapping[int, str]) -> None:
    copy_rows(conn, "splits", {"source_id": "int8", "sample": "text"}, sides.items())


def save_samples(
    conn: Connection, model_version: str, training: Sequence[SampleStar], test: Iterable[SampleStar]
) -> None:
    """Record a model's stars, unless they are recorded already. `training` is in the order of its matrix."""
    if conn.execute(
        "SELECT FROM wvsdb.model_samples WHERE model_version = %s LIMIT 1", [model_version]
    ).rowcount:
        return
    places = [
        *((star, TRAIN, row) for row, star in enumerate(training)),
        *((star, TEST, None) for star in test),
    ]
    copy_rows(
        conn,
        "model_samples",
        {
            **{"model_version": "text", "source_id": "int8", "sample": "text", "training_row": "int4"},
            **{"label": "text", "label_id": "int8", "photometry_version": "int4"},
        },
        (
            (model_version, star.source_id, side, row, star.label, star.label_id, star.photometry_version)
            for star, side, row in places
        ),
    )


def load_sample(conn: Connection, model_version: str, side: str) -> list[SampleStar | None]:
    """A model's training stars in order, or its test stars, with the labels that they had then.

    A star has the features that it had then too. If this wvsdb measures other ones, it has its latest,
    and is None until a worker has measured them.
    """
    fetch = fetcher(conn)
    rows = fetch(
        """SELECT s.source_id, s.name, m.label, m.label_id, l.period_days, f.*
        FROM wvsdb.model_samples AS m
        LEFT JOIN wvsdb.source_redirects AS r ON r.source_id = m.source_id
        LEFT JOIN wvsdb.sources AS s ON s.source_id = coalesce(r.merged_into, m.source_id)
        LEFT JOIN wvsdb.labels AS l ON l.label_id = m.label_id
        LEFT JOIN LATERAL (
            SELECT photometry_version, array_send(feature_values), flags, system, period_verdict, rival_kind
            FROM wvsdb.measurements
            WHERE source_id IN (m.source_id, s.source_id) AND feature_version = $3::int
            ORDER BY (source_id, photometry_version) = (m.source_id, m.photometry_version) DESC,
                source_id = s.source_id DESC, photometry_version DESC
            LIMIT 1
        ) AS f ON true
        WHERE m.model_version = $1::text AND m.sample = $2::text
        ORDER BY m.training_row, s.name COLLATE "C"
        """,
        [model_version, side, FEATURE_VERSION],
    )
    slots = feature_slots(fetch)
    return [
        None
        if source_id is None or version is None
        else SampleStar(source_id, name, label, label_id, period, version, stored_measurement(slots, *stored))
        for source_id, name, label, label_id, period, version, *stored in rows
    ]


def copy_samples(conn: Connection, from_version: str, to_version: str) -> None:
    conn.execute(
        """INSERT INTO wvsdb.model_samples
            (model_version, source_id, sample, training_row, label, label_id, photometry_version)
        SELECT %s, source_id, sample, training_row, label, label_id, photometry_version
        FROM wvsdb.model_samples WHERE model_version = %s ON CONFLICT DO NOTHING""",
        [to_version, from_version],
    )
