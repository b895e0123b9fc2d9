"""Science on the caller's own arrays. `photometry` is the arguments that all these functions start with."""

import math
from collections.abc import Sequence
from typing import Any

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.plpython import rows
from wvsdb.plpython.bridge import entry_point, fetch, interruptible
from wvsdb.science.features import Measurement, measure
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.from_arrays import light_curve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.store.reading import feature_names, read_model
from wvsdb.workflows.analysis import classify_measured

_ARRAYS = ("mjd", "mag", "err_mag", "mag2", "err2_mag")


@entry_point
def classify(
    photometry: Sequence[Any], model_version: str | None, thresholds: str | None, priors: str | None
) -> Row:
    curve = _checked_curve(photometry)
    options = rows.by_class("thresholds", thresholds), rows.by_class("priors", priors)
    model = read_model(fetch, model_version)
    return rows.for_catalog(classify_measured(model, [curve], [_measured(curve)], *options)[0])


@entry_point
def compute_features(photometry: Sequence[Any]) -> Row:
    return rows.for_features(_measured(_checked_curve(photometry)), feature_names(fetch))


@entry_point
def find_period(photometry: Sequence[Any], min_period_days: float, max_period_days: float) -> Row:
    return rows.period_row(prepare(_checked_curve(photometry)), min_period_days, max_period_days, None)


def _measured(curve: LightCurve) -> Measurement:
    prepared = prepare(curve)
    rows.require_searchable(prepared)
    with interruptible(curve.n_exposures):
        return measure(prepared)


def _checked_curve(photometry: Sequence[Any]) -> LightCurve:
    """NULL stands for a value that was not measured, but only where a row still says something."""
    arrays = dict(zip(_ARRAYS, photometry, strict=False))
    rows.require(mjd=arrays["mjd"], mag=arrays["mag"])
    if None in arrays["mjd"]:
        raise InputError(f"Value {arrays['mjd'].index(None) + 1} of mjd is NULL. Leave such rows out.")
    curve = light_curve(*photometry)
    for name, values in arrays.items():
        if values is not None and not math.isfinite(sum(filter(None, values))):
            place = next(i for i, value in enumerate(values) if value and not math.isfinite(value))
            raise InputError(f"Value {place + 1} of {name} is NaN. Leave such rows out.")
    if arrays["mag2"] is None:
        mag, err = arrays["mag"], arrays["err_mag"] or ()
        if None in mag:
            raise InputError(f"Value {mag.index(None) + 1} of mag is NULL. Leave such rows out.")
        if None in err and any(err):
            raise InputError(
                f"Value {err.index(None) + 1} of err_mag is NULL, as for an upper limit. Leave such rows out."
            )
    return curve
