"""Arguments as PL/Python hands them over, and result rows as it takes them."""

import json
import math
from collections.abc import Sequence
from typing import Any

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.plpython.bridge import interruptible
from wvsdb.science.features import Measurement
from wvsdb.science.lightcurve.curve import PreparedCurve
from wvsdb.science.periods import solve_periods
from wvsdb.science.periods.checks import checked_range, require_grid_limit
from wvsdb.workflows.analysis import feature_row, or_none


def require(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is None:
            raise InputError(f"{name} is NULL. Give a value.")


def by_class(name: str, text: str | None) -> dict[str, float] | None:
    """A jsonb argument that maps class codes to numbers."""
    numbers = None if text is None else json.loads(text)
    if numbers is not None and not isinstance(numbers, dict):
        raise InputError(f'{name} must be a JSON object of class codes and numbers, such as {{"RR": 0.6}}.')
    return numbers


def for_catalog(row: Row) -> Row:
    return row | {"probabilities": json.dumps(row["probabilities"])}


def for_features(measurement: Measurement, names: Sequence[str], **keys: Any) -> Row:
    """A row of `features`, whose columns include any that only an earlier version measured."""
    return dict.fromkeys(("source_id", "photometry_version", *names)) | feature_row(measurement) | keys


def period_row(
    curve: PreparedCurve, min_period_days: float, max_period_days: float, source_id: int | None
) -> Row:
    require(min_period_days=min_period_days, max_period_days=max_period_days)
    checked_range(min_period_days, max_period_days)
    require_searchable(curve, min_period_days)
    with interruptible(len(curve.first.time)):
        found = solve_periods(curve, min_period_days, max_period_days)
    row = {
        "source_id": source_id,
        "period_days": found.period,
        "period_err_days": found.period_err,
        "period_verdict": found.verdict,
        "rival_period_days": found.rival_period,
        "rival_kind": found.rival_kind,
        "second_period_days": found.second_period,
        "fundamental_period_days": found.fundamental_period,
        "epoch_bjd": found.epoch + curve.zero_jd,
        "false_alarm_probability": found.false_alarm_probability,
        "shape": None if math.isnan(found.period) else found.shape,
        "gls_period_days": found.gls_period,
        "gls_power": found.gls_power,
    }
    return {name: or_none(value) for name, value in row.items()}


def require_searchable(curve: PreparedCurve, min_period_days: float = 0.1) -> None:
    """`statement_timeout` cannot interrupt a kernel, so a search that is too large must not start."""
    if len(curve.first.time):
        require_grid_limit(curve.first.time[-1] - curve.first.time[0], min_period_days)
