"""Features and classes of light curves, with no database."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from astropy.table import Table

from wvsdb.api.columns import table_of
from wvsdb.columns import CATALOG, FIELDS, Field
from wvsdb.errors import InputError
from wvsdb.science.features import FEATURES
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.workflows.analysis import classify_measured, feature_row, load_model, measure_curves

_FEATURE_FIELDS = (
    *(
        FIELDS[name]
        for name in ("name", "feature_version", "system", "period_verdict", "rival_kind", "flags")
    ),
    *(Field(feature.name, float, feature.doc, feature.unit) for feature in FEATURES),
)


def features(curves: LightCurve | Iterable[LightCurve], *, jobs: int | None = None) -> Table:
    """One row a curve with every feature; masked where one cannot be measured."""
    stars = _listed(curves)
    measured = zip(stars, measure_curves(stars, jobs), strict=True)
    return table_of(
        _FEATURE_FIELDS, [feature_row(measurement) | {"name": star.name} for star, measurement in measured]
    )


def classify(
    curves: LightCurve | Iterable[LightCurve],
    *,
    model: str | os.PathLike[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    priors: Mapping[str, float] | None = None,
    jobs: int | None = None,
) -> Table:
    """One row a curve with the catalogue's columns.

    `model` is a file from `wvsdb models export`; the default is the simulated starter model. `thresholds`
    and `priors` map class codes to numbers.
    """
    stars, loaded = _listed(curves), load_model(None if model is None else Path(model))
    return table_of(
        CATALOG, classify_measured(loaded, stars, list(measure_curves(stars, jobs)), thresholds, priors)
    )


def _listed(curves: LightCurve | Iterable[LightCurve]) -> list[LightCurve]:
    stars = list(curves) if isinstance(curves, Iterable) else [curves]
    if not all(isinstance(star, LightCurve) for star in stars):
        raise InputError("Give light curves from wvsdb.read(path) or wvsdb.light_curve(mjd, mag, err_mag).")
    return stars
