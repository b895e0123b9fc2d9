"""Make a star's period agree with its class."""

import math
from dataclasses import dataclass, replace

from wvsdb.science.classes import ECLIPSING_CODES, PULSATING_CODES
from wvsdb.science.features import Measurement

# RV Tauri stars are Cepheids whose deep and shallow minima alternate; their period spans both.
_SHORTEST_RV_TAURI_DAYS = 30.0


@dataclass(frozen=True, slots=True)
class Ephemeris:
    period_days: float = math.nan
    period_err_days: float = math.nan
    period_verdict: str = "none"
    rival_period_days: float = math.nan
    rival_kind: str | None = None
    second_period_days: float = math.nan
    epoch_bjd: float = math.nan
    from_class: bool = False  # the class doubled or halved the photometry's period


def ephemeris_for(class_code: str, measurement: Measurement) -> Ephemeris:
    """The period of a star of a periodic class, or of an unknown one."""
    if measurement.period_verdict == "none":
        return Ephemeris()
    is_eclipsing, is_pulsating = class_code in ECLIPSING_CODES, class_code in PULSATING_CODES
    epoch_name = "epoch_min_bjd" if is_eclipsing else "epoch_max_bjd" if is_pulsating else "epoch_bjd"
    found = Ephemeris(
        period_days=measurement["period_days"],
        period_err_days=measurement["period_err_days"],
        period_verdict=measurement.period_verdict,
        rival_period_days=measurement["rival_period_days"],
        rival_kind=measurement.rival_kind,
        second_period_days=math.nan if is_eclipsing else measurement["second_period_days"],
        epoch_bjd=measurement[epoch_name],
    )
    factor = _factor(class_code, found.period_days, measurement["minima_per_period"])
    if factor == 1:
        return found
    # The photometry's choice becomes the rival, unless an alias is in doubt as well.
    has_alias = found.rival_kind not in (None, "double", "half")
    return replace(
        found,
        period_days=factor * found.period_days,
        period_err_days=factor * found.period_err_days,
        period_verdict="ambiguous",
        rival_period_days=factor * found.rival_period_days if has_alias else found.period_days,
        rival_kind=found.rival_kind if has_alias else "half" if factor == 2 else "double",
        from_class=True,
    )


def _factor(class_code: str, period_days: float, n_minima: float) -> float:
    """A binary has two minima a period, and a pulsator one. Twin eclipses are commoner than an unseen one."""
    if class_code in ECLIPSING_CODES and n_minima == 1:
        return 2
    is_rv_tauri = class_code == "CEP" and period_days > _SHORTEST_RV_TAURI_DAYS
    return 0.5 if class_code in PULSATING_CODES and n_minima == 2 and not is_rv_tauri else 1
