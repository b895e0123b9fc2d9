"""Science on stored sources."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wvsdb.columns import Row
from wvsdb.errors import InputError, SchemaError
from wvsdb.plpython import rows
from wvsdb.plpython.bridge import entry_point, fetch, interruptible
from wvsdb.science.classification import decide, explain
from wvsdb.science.classification.decision import TOO_FEW_POINTS
from wvsdb.science.features import FEATURE_INDEX, FEATURE_VERSION, FEATURES
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import solve_periods
from wvsdb.store.arrays import decode_float_rows
from wvsdb.store.reading import (
    Sample,
    StoredMeasurement,
    feature_names,
    feature_slots,
    read_curves,
    read_measurements,
    read_model,
    read_samples,
)
from wvsdb.workflows.analysis import catalog_row, measure_curve, or_none

MAX_SOURCES = 1_000_000  # in one call
_SOURCES_AT_ONCE = 64
_CANDIDATES_AT_ONCE = 2000
_GIVEN_COLUMNS = ("source_id", "name", "ra", "dec", "label", "label_origin")


@entry_point
def classify(
    source_ids: Sequence[int], model_version: str | None, thresholds: str | None, priors: str | None
) -> Iterator[Row]:
    limits, mix = rows.by_class("thresholds", thresholds), rows.by_class("priors", priors)
    model = read_model(fetch, model_version)
    for sources in _in_parts(source_ids):
        ids = [source["source_id"] for source in sources]
        measurements = [each.measurement for each in _measurements(ids)]
        stored_samples = read_samples(fetch, model.name, ids)
        samples = [stored_samples.get(source_id, Sample()) for source_id in ids]
        training_rows = [sample.training_row for sample in samples]
        decisions = decide(model, measurements, thresholds=limits, priors=mix, training_rows=training_rows)
        for source, measurement, decision, sample in zip(
            sources, measurements, decisions, samples, strict=True
        ):
            yield rows.for_catalog(
                catalog_row(model, measurement, decision) | source | {"sample": sample.name}
            )


@entry_point
def compute_features(source_ids: Sequence[int]) -> Iterator[Row]:
    names = feature_names(fetch)
    for sources in _in_parts(source_ids):
        ids = [source["source_id"] for source in sources]
        for source_id, each in zip(ids, _measurements(ids), strict=True):
            yield rows.for_features(
                each.measurement, names, source_id=source_id, photometry_version=each.photometry_version
            )


@entry_point
def find_period(source_ids: Sequence[int], min_period_days: float, max_period_days: float) -> Iterator[Row]:
    for source_id in _current_ids(source_ids):
        yield rows.period_row(_prepared(source_id), min_period_days, max_period_days, source_id)


@entry_point
def points(source_id: int) -> tuple[list[Any], ...]:
    return _as_lists(_prepared(_current_id(source_id)))


@entry_point
def folded_points(
    source_id: int, period_days: float | None, epoch_bjd: float | None
) -> tuple[list[Any], ...]:
    source_id = _current_id(source_id)
    curve = _prepared(source_id)
    [(listed_period, listed_epoch)] = fetch(
        "SELECT period_days, epoch_bjd FROM wvsdb.catalog WHERE source_id = $1::bigint", [source_id]
    )
    period, epoch = _first_known(period_days, listed_period), _first_known(epoch_bjd, listed_epoch)
    if None in (period, epoch):
        found = _measurements([source_id])[0].measurement
        period = _first_known(period, None if found.period_verdict == "none" else found["period_days"])
        epoch = _first_known(epoch, or_none(found["epoch_bjd"]), curve.zero_jd)
    if period is None:
        raise InputError(f"Source {source_id} has no period. Give period_days, or use wvsdb.light_curve.")
    if not (1e-6 <= period < math.inf and math.isfinite(epoch)):
        raise InputError(
            f"period_days is {period} and epoch_bjd is {epoch}. Give a positive period and a date."
        )
    phases = [(band.time - (epoch - curve.zero_jd)) / period % 1 for band in _bands(curve)]
    return _as_lists(curve, phases)


@entry_point
def fitted_mags(source_id: int) -> list[float] | None:
    """The periodic fit at each of `points`. It is not stored, so this takes a period search."""
    source_id = _current_id(source_id)
    known = read_measurements(fetch, [source_id]).get(source_id)
    if known and known.measurement.period_verdict == "none":
        return None
    curve = _prepared(source_id)
    with interruptible(len(curve.first.time)):
        found = solve_periods(curve)
    if found.verdict == "none":
        return None
    fits = zip(_bands(curve), (found.fit, found.fit2), strict=False)
    return _joined([fit(band.time) for band, fit in fits if fit])


@entry_point
def explain_class(source_id: int, class_code: str | None, model_version: str | None) -> list[Row]:
    source_id, model = _current_id(source_id), read_model(fetch, model_version)
    sample = read_samples(fetch, model.name, [source_id]).get(source_id, Sample())
    measurement = _measurements([source_id])[0].measurement
    if TOO_FEW_POINTS in measurement.flags:
        raise InputError(f"Source {source_id} has too few points for a vote, so there is none to explain.")
    why = explain(model, measurement, training_row=sample.training_row)
    [code] = model.by_class({class_code: 0}, "arguments") if class_code else [why.class_code]
    base = {
        "feature": "(training mix)",
        "value": None,
        "unit": None,
        "contribution": why.base[code],
        "class": code,
    }
    return [base] + [
        {
            "feature": each.feature,
            "value": or_none(each.value),
            "unit": FEATURES[FEATURE_INDEX[each.feature]].unit or None,
            "contribution": each.shifts[code],
            "class": code,
        }
        for each in sorted(why.contributions, key=lambda each: -abs(each.shifts[code]))
    ]


@entry_point
def proximities(
    source_id: int, candidate_ids: Sequence[int], model_version: str | None
) -> Iterator[tuple[int, float]]:
    """The candidates that share a leaf with the source in any tree, and in what share of the trees."""
    _check_ids(candidate_ids)
    candidate_ids = sorted(candidate_ids)  # so that each part reads its own stretch of the indexes
    model = read_model(fetch, model_version)
    own_row = model.inputs([_measurements([_current_id(source_id)])[0].measurement])[0]
    slots, is_any_measured = feature_slots(fetch)[model.columns[0]], False
    for start in range(0, len(candidate_ids), _CANDIDATES_AT_ONCE):
        [(other_ids, sent)] = fetch(
            """SELECT array_agg(source_id) AS ids, array_agg(array_send(feature_values)) AS sent
            FROM wvsdb.sources JOIN wvsdb.measurements USING (source_id, photometry_version)
            WHERE sources.source_id = ANY ($1::bigint[]) AND measurements.source_id = ANY ($1::bigint[])
                AND feature_version = $2::int""",
            [candidate_ids[start : start + _CANDIDATES_AT_ONCE], FEATURE_VERSION],
        )
        if other_ids:
            is_any_measured = True
            shares = model.forest.proximity(own_row, decode_float_rows(sent)[:, slots]).tolist()
            yield from ((other_id, share) for other_id, share in zip(other_ids, shares, strict=True) if share)
    if candidate_ids and not is_any_measured:
        raise SchemaError("None of the other sources is measured by this version of wvsdb. Run `wvsdb work`.")


def _check_ids(source_ids: Sequence[int]) -> None:
    rows.require(source_ids=source_ids)
    if len(source_ids) > MAX_SOURCES:
        raise InputError(
            f"{len(source_ids):,} sources are more than the limit of {MAX_SOURCES:,} in one call."
        )
    if None in source_ids or np.ndim(source_ids[:1]) > 1:
        raise InputError(
            "A source id is NULL, or the ids are not a plain list. Give the id of a stored source."
        )


def _in_parts(source_ids: Sequence[int]) -> Iterator[list[Row]]:
    """What `catalog` holds of each source before any analysis, in the order asked for."""
    current_ids = _current_ids(source_ids)
    for start in range(0, len(current_ids), _SOURCES_AT_ONCE):
        part = current_ids[start : start + _SOURCES_AT_ONCE]
        query = """SELECT source_id, name, ra, "dec", label, label_origin FROM wvsdb.catalog
            WHERE source_id = ANY ($1::bigint[])"""
        found = {row[0]: dict(zip(_GIVEN_COLUMNS, row, strict=True)) for row in fetch(query, [part])}
        yield [found[source_id] for source_id in part]


def _current_ids(source_ids: Sequence[int]) -> list[int]:
    """The ids after any merges. Each must be a stored source's."""
    _check_ids(source_ids)
    [(current_ids,)] = fetch(
        """SELECT array_agg((SELECT source_id FROM wvsdb.sources WHERE source_id = wvsdb.resolve(id)) ORDER BY place)
        FROM unnest($1::bigint[]) WITH ORDINALITY AS asked(id, place)""",
        [source_ids],
    )
    if None in (current_ids or ()):
        raise InputError(f"There is no source {source_ids[current_ids.index(None)]}.")
    return current_ids or []


def _current_id(source_id: int) -> int:
    return _current_ids([source_id])[0]


def _measurements(source_ids: Sequence[int]) -> list[StoredMeasurement]:
    """Stored where a worker has measured the present photometry; measured now otherwise."""
    known = read_measurements(fetch, source_ids)
    for source_id in source_ids:
        if source_id not in known:
            stored = read_curves(fetch, [source_id])[source_id]
            with interruptible(stored.curve.n_exposures):
                known[source_id] = StoredMeasurement(stored.photometry_version, measure_curve(stored.curve))
    return [known[source_id] for source_id in source_ids]


def _prepared(source_id: int) -> PreparedCurve:
    return prepare(read_curves(fetch, [source_id])[source_id].curve)


def _bands(curve: PreparedCurve) -> list[Band]:
    return [band for band in (curve.first, curve.second) if band is not None]


def _as_lists(curve: PreparedCurve, *more: Sequence[np.ndarray]) -> tuple[list[Any], ...]:
    """Each point's band, date, magnitude and error, then `more`, which each have an array a band."""
    bands = _bands(curve)
    return (
        [band.name for band in bands for _ in range(len(band.time))],
        _joined([band.time + curve.zero_jd for band in bands]),
        _joined([band.mag for band in bands]),
        _joined([band.err for band in bands]),
        *map(_joined, more),
    )


def _joined(arrays: Sequence[np.ndarray]) -> list[float]:
    values: list[float] = np.concatenate(arrays).tolist()
    return values


def _first_known(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)
