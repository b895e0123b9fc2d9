"""From light curves to catalogue rows, with no database. Workers, SQL, Python and the command line share it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from wvsdb.columns import CATALOG, PROBABILITY_CLASSES, Row
from wvsdb.cores import available_cores
from wvsdb.science.classification import Decision, Model, decide
from wvsdb.science.features import FEATURE_VERSION, FEATURES, Measurement, measure
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.starter import starter_model

_MEASURED = ("gls_period_days", "amplitude_mag", "w1_mag", "w1_err_mag", "w2_mag", "w2_err_mag")
_DECIDED = tuple(field.name for field in CATALOG if field.name in Decision.__dataclass_fields__)


def load_model(path: Path | None) -> Model:
    """The model in a file; by default the simulated starter model."""
    return starter_model() if path is None else Model.from_bytes(path.read_bytes())


def measure_curve(curve: LightCurve) -> Measurement:
    return measure(prepare(curve))


def measure_curves(curves: Iterable[LightCurve], jobs: int | None = None) -> Iterator[Measurement]:
    """Measurements in order, on threads: the kernels release the GIL."""
    n_threads = jobs or available_cores()
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Future[Measurement]] = deque()
        for curve in curves:
            pending.append(pool.submit(measure_curve, curve))
            if len(pending) > 4 * n_threads:  # few enough that Ctrl-C is quick
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def classify_measured(
    model: Model,
    curves: Sequence[LightCurve],
    measurements: Sequence[Measurement],
    thresholds: Mapping[str, float] | None = None,
    priors: Mapping[str, float] | None = None,
) -> list[Row]:
    """Catalogue rows for curves that are in no database."""
    decisions = decide(model, measurements, thresholds=thresholds, priors=priors)
    return [
        catalog_row(model, measurement, decision)
        | {"name": curve.name or None, "ra": curve.ra, "dec": curve.dec}
        for curve, measurement, decision in zip(curves, measurements, decisions, strict=True)
    ]


def catalog_row(model: Model, measurement: Measurement, decision: Decision) -> Row:
    """Every catalogue column; None for what is unknown, and for what only the caller knows."""
    row: Row = dict.fromkeys(field.name for field in CATALOG)
    row |= {name: or_none(measurement[name]) for name in _MEASURED}
    row |= {name: or_none(getattr(decision, name)) for name in _DECIDED}
    row |= {f"p_{code.lower()}": decision.probabilities.get(code) for code in PROBABILITY_CLASSES}
    if decision.class_code == "CST":  # what spread it has is its outliers'
        row["amplitude_mag"] = None
    return row | {
        "class": decision.class_code,
        "n_epochs": None if math.isnan(measurement["n_epochs"]) else int(measurement["n_epochs"]),
        "flags": list(decision.flags),
        "sample": "neither",
        "model_version": model.name,
        "class_origin": "model",
        "period_origin": None if row["period_days"] is None else "model",
    }


def feature_row(measurement: Measurement) -> Row:
    """The columns of `wvsdb.features` that a measurement holds."""
    return {
        "feature_version": FEATURE_VERSION,
        "system": measurement.system,
        "period_verdict": measurement.period_verdict,
        "rival_kind": measurement.rival_kind,
        "flags": list(measurement.flags),
        **{
            feature.name: or_none(value)
            for feature, value in zip(FEATURES, measurement.values.tolist(), strict=True)
        },
    }


def or_none(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
