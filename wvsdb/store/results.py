"""Storing measurements and classifications."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wvsdb.science.classification import Decision
from wvsdb.science.features import FEATURE_VERSION, Measurement
from wvsdb.store.connection import Connection, copy_rows, fetcher
from wvsdb.store.reading import feature_slots

_KEY_TYPES = {"source_id": "int8", "photometry_version": "int4", "feature_version": "int4"}
_DECISION_NUMBERS = (
    "probability",
    "anomaly_score",
    "period_days",
    "period_err_days",
    "rival_period_days",
    "second_period_days",
    "epoch_bjd",
)
_DECISION_OTHERS = {
    "subclass": "text",
    "period_verdict": "text",
    "rival_kind": "text",
    "probabilities": "jsonb",
    "votes": "jsonb",
}


@dataclass(frozen=True, slots=True)
class Result:
    source_id: int
    photometry_version: int
    measurement: Measurement
    measurement_is_new: bool
    decision: Decision
    sample: str


def store_results(conn: Connection, model_version: str, results: Sequence[Result]) -> None:
    """Append results to the history, show them in `catalog`, and drop the photometry that they leave unused."""
    _store_measurements(conn, [result for result in results if result.measurement_is_new])
    # A sweep queues again any job that is just ending, whose result is then here already.
    stored = set(
        conn.execute(
            """SELECT source_id, photometry_version, feature_version FROM wvsdb.current_results
            WHERE source_id = ANY (%b::bigint[]) AND model_version = %s""",
            [[result.source_id for result in results], model_version],
        )
    )
    if not (results := [result for result in results if _key(result) not in stored]):
        return
    copy_rows(
        conn,
        "classifications",
        {
            **_KEY_TYPES,
            **{"model_version": "text", "sample": "text", "class": "text", "flags": "text[]"},
            **dict.fromkeys(_DECISION_NUMBERS, "float8"),
            **_DECISION_OTHERS,
        },
        (
            (
                *_key(result),
                *(model_version, result.sample, result.decision.class_code, list(result.decision.flags)),
                *(_or_null(getattr(result.decision, name)) for name in _DECISION_NUMBERS),
                *(getattr(result.decision, name) for name in _DECISION_OTHERS),
            )
            for result in results
        ),
    )
    conn.execute("SELECT wvsdb.publish_results(%b::bigint[])", [[result.source_id for result in results]])
    if revised_ids := [result.source_id for result in results if result.photometry_version > 1]:
        conn.execute("SELECT wvsdb.prune_photometry(%b::bigint[])", [revised_ids])


def _store_measurements(conn: Connection, results: Sequence[Result]) -> None:
    if not results:
        return
    slots = feature_slots(fetcher(conn))
    by_slot = np.full((len(results), slots.max() + 1), np.nan)
    by_slot[:, slots] = [result.measurement.values for result in results]
    texts = ("system", "period_verdict", "rival_kind")
    copy_rows(
        conn,
        "measurements",
        {**_KEY_TYPES, "feature_values": "float8[]", "flags": "text[]", **dict.fromkeys(texts, "text")},
        (
            (
                *_key(result),
                values,
                list(result.measurement.flags),
                *(getattr(result.measurement, name) for name in texts),
            )
            for result, values in zip(results, by_slot.tolist(), strict=True)
        ),
    )


def _key(result: Result) -> tuple[int, int, int]:
    return result.source_id, result.photometry_version, FEATURE_VERSION


def _or_null(value: float) -> float | None:
    return None if math.isnan(value) else value
