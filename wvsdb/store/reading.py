"""Reading stars and models. Clients and PL/Python share this, so it asks only for a `Fetch`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wvsdb.errors import ModelError
from wvsdb.science.classification import Model
from wvsdb.science.features import FEATURE_VERSION, FEATURES, Measurement
from wvsdb.science.lightcurve.curve import LightCurve, PositionOrigin, Series
from wvsdb.store import arrays

# Runs a query whose parameters are written $1::type, and gives its rows.
Fetch = Callable[[str, Sequence[Any]], Sequence[Sequence[Any]]]

# A model's name holds the digest of its content, so the one kept here can never be out of date.
_last_model: dict[str, Model] = {}


@dataclass(frozen=True, slots=True)
class StoredCurve:
    photometry_version: int
    curve: LightCurve


@dataclass(frozen=True, slots=True)
class StoredMeasurement:
    photometry_version: int
    measurement: Measurement


@dataclass(frozen=True, slots=True)
class Sample:
    """A star's part in making a model."""

    name: str = "neither"
    training_row: int = -1


def read_curves(
    fetch: Fetch, source_ids: Sequence[int], states: str = "wvsdb.sources"
) -> dict[int, StoredCurve]:
    """The photometry of those of the sources that exist. `states` has a row for each; by default its current one."""
    rows = fetch(
        f"""SELECT s.source_id, s.photometry_version, s.name, s.ra, s."dec", s.position_origin, p.survey, p.band,
            {", ".join(f"array_send(p.{name}) AS {name}" for name in arrays.COLUMNS)}
        FROM {states} AS s
        LEFT JOIN LATERAL (
            SELECT DISTINCT ON (survey, band) * FROM wvsdb.photometry
            WHERE source_id = s.source_id AND photometry_version <= s.photometry_version
            ORDER BY survey, band, photometry_version DESC
        ) AS p ON cardinality(p.mjd) > 0
        WHERE s.source_id = ANY ($1::bigint[])""",
        [list(source_ids)],
    )
    curves: dict[int, StoredCurve] = {}
    for source_id, version, name, ra, dec, position_origin, survey, band, *sent in rows:
        series = curves[source_id].curve.series if source_id in curves else ()
        if survey is not None:
            series += (Series(survey, band, arrays.decode_exposures(sent)),)
        curves[source_id] = StoredCurve(
            version, LightCurve(name, series, ra, dec, PositionOrigin(position_origin))
        )
    return curves


def feature_names(fetch: Fetch) -> list[str]:
    """Every feature that has a column, in the order of their slots. Some may no longer be measured."""
    return [name for (name,) in fetch("SELECT name FROM wvsdb.feature_slots ORDER BY slot", [])]


def feature_slots(fetch: Fetch) -> np.ndarray:
    """For each of `FEATURES`, its place in a stored array, from 0."""
    places = {name: place for place, name in enumerate(feature_names(fetch))}
    return np.array([places[feature.name] for feature in FEATURES])


def read_measurements(fetch: Fetch, source_ids: Sequence[int]) -> dict[int, StoredMeasurement]:
    """The measurements of those of the sources whose present photometry this version has measured."""
    rows = fetch(
        """SELECT source_id, photometry_version, array_send(feature_values), flags, system, period_verdict, rival_kind
        FROM wvsdb.sources JOIN wvsdb.measurements USING (source_id, photometry_version)
        WHERE sources.source_id = ANY ($1::bigint[]) AND measurements.source_id = ANY ($1::bigint[])
            AND feature_version = $2::int""",
        [list(source_ids), FEATURE_VERSION],
    )
    if not rows:
        return {}
    slots = feature_slots(fetch)
    return {
        source_id: StoredMeasurement(version, stored_measurement(slots, *stored))
        for source_id, version, *stored in rows
    }


def stored_measurement(slots: np.ndarray, sent: bytes, flags: Sequence[str], *texts: Any) -> Measurement:
    """From `array_send(feature_values), flags, system, period_verdict, rival_kind`."""
    return Measurement(arrays.decode_floats(sent)[slots].astype(np.float64), tuple(flags), *texts)


def read_samples(fetch: Fetch, model_version: str, source_ids: Sequence[int]) -> dict[int, Sample]:
    """Which of the sources trained or tested a model. A merged source trained it if any part of it did."""
    rows = fetch(
        """SELECT ids.source_id, sample, coalesce(training_row, -1)
        FROM (
            SELECT id AS source_id, id AS former_id FROM unnest($2::bigint[]) AS id
            UNION ALL
            SELECT merged_into, source_id FROM wvsdb.source_redirects WHERE merged_into = ANY ($2::bigint[])
        ) AS ids
        JOIN wvsdb.model_samples AS m ON m.source_id = ids.former_id AND m.model_version = $1::text
        ORDER BY sample""",
        [model_version, list(source_ids)],
    )
    return {source_id: Sample(sample, training_row) for source_id, sample, training_row in rows}


def read_model(fetch: Fetch, model_version: str | None = None) -> Model:
    """A stored model, validated; by default the one that is current now."""
    if model_version is None:
        [(model_version,)] = fetch("SELECT model_version FROM wvsdb.current_model", [])
    if model_version not in _last_model:
        rows = fetch("SELECT content FROM wvsdb.model_files WHERE model_version = $1::text", [model_version])
        if not rows:
            raise ModelError(
                f"There is no model {model_version!r}; `wvsdb.model_versions` lists those stored."
            )
        _last_model.clear()
        model = Model.from_bytes(rows[0][0])
        if model.name != model_version:
            raise ModelError(f"The file stored as model {model_version} holds {model.name}. Import it again.")
        _last_model[model_version] = model
    return _last_model[model_version]
