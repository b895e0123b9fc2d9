"""`wvsdb.forecast`, and its result as astropy Tables."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from astropy.time import Time
from numpy.typing import ArrayLike

from wvsdb.api.columns import table_of
from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.science.forecast.result import Forecast, Method, Request, Skill
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.workflows import forecast as workflow
from wvsdb.workflows.forecast import Moment


@dataclass(frozen=True, slots=True, repr=False)
class ForecastTables:
    """`details` holds the rest: the settings, the importance periodogram and the back-test's forecasts."""

    period_days: float  # NaN if none stands out
    predictions: Table
    events: Table  # the next eclipses or maxima of a folded star
    skill: Skill | None  # None if the data are too few for a back-test
    notes: tuple[str, ...]
    details: Forecast

    def plot(self, path: str | os.PathLike[str]) -> None:
        from wvsdb.plots.forecast import plot_forecast

        plot_forecast(self.details, Path(path))

    def to_dict(self) -> Row:
        """What `wvsdb forecast --format json` prints."""
        return workflow.report(self.details)

    def __repr__(self) -> str:
        return (
            f"<forecast of {self.details.name!r}, period {self.period_days:.6g} d. {self.details.statement}>"
        )


def forecast(
    data: str | os.PathLike[str] | LightCurve | ArrayLike | None = None,
    flux: ArrayLike | None = None,
    *,
    source: int | str | None = None,
    url: str | None = None,
    name: str | None = None,
    at: Moment | Iterable[Moment] | Time | None = None,
    origin: Moment | Time | None = None,
    after: Moment | Time | None = None,
    horizon_days: float | None = None,
    bin_days: float | None = None,
    window_days: float | None = None,
    level: float = 0.9,
    n_events: int = 10,
    method: Method = "auto",
) -> ForecastTables:
    """Forecast a file, a `LightCurve`, arrays of times in days and fluxes, or a stored `source` (id or name).

    Times are UTC dates, or numbers: MJDs for magnitudes, and on the series' own axis for fluxes. Nothing
    after `origin` is used. `name` picks a star from a file of several.
    """
    request = Request(method, None, None, horizon_days, bin_days, window_days, level, None, n_events)
    times = _plain(at)
    if times is not None:
        times = list(times) if isinstance(times, Iterable) and not isinstance(times, str) else [times]
    question = workflow.Question(request, times, _plain(origin), _plain(after))
    if source is not None and data is None and flux is None:
        from wvsdb.store.connection import fetcher
        from wvsdb.workflows.database import open_database

        with open_database(url) as conn:
            result = workflow.forecast_source(fetcher(conn), _plain(source), question)
    elif source is None and flux is None and isinstance(data, str | os.PathLike):
        result = workflow.forecast_file(Path(data), question, name)
    elif source is None and flux is None and isinstance(data, LightCurve):
        result = workflow.forecast_star(data, question)
    elif (
        source is None
        and flux is not None
        and not (data is None or isinstance(data, LightCurve | os.PathLike))
    ):
        result = workflow.forecast_fluxes(_days(data), _numbers(flux), question)
    else:
        raise InputError("Give one of: a file, one LightCurve, times and fluxes, or source=.")
    fields = workflow.MAG_FIELDS if result.is_magnitude else workflow.FLUX_FIELDS
    predictions = table_of(fields, workflow.prediction_rows(result))
    events = table_of(workflow.EVENT_FIELDS, workflow.event_rows(result))
    return ForecastTables(result.period_days, predictions, events, result.skill, result.notes, result)


def _plain(value: Any) -> Any:
    """astropy's times as UTC dates, and numpy's values as Python's."""
    if isinstance(value, Time):
        value = value.utc.datetime
    elif getattr(getattr(value, "dtype", None), "kind", None) == "M":
        value = value.astype("datetime64[us]")
    return value.tolist() if hasattr(value, "tolist") else value


def _days(time: Any) -> Any:
    """A `Time` keeps its own format where that counts days, as lightkurve's do."""
    if isinstance(time, Time):
        return time.value if time.format.endswith("jd") else time.mjd
    if getattr(time, "unit", None) is not None and not time.unit.is_equivalent("day"):
        raise InputError(f"The times are in {time.unit}. Give them in days.")
    if np.asarray(time).dtype.kind in "Mm":
        raise InputError("The times are numpy dates. Give numbers of days, or an astropy Time.")
    return _numbers(time) * time.unit.to("day") if getattr(time, "unit", None) else _numbers(time)


def _numbers(values: Any) -> Any:
    """Without a unit, and with astropy's masks as numpy's."""
    mask = getattr(values, "mask", None)
    return np.ma.array(np.asarray(values), mask=mask if isinstance(mask, np.ndarray) else False)
