"""wvsdb, the WISE Variable Star Database: periods, features and classes of variable stars."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wvsdb.api.database import connect
    from wvsdb.api.forecast import forecast
    from wvsdb.api.tables import classify, features
    from wvsdb.formats import read
    from wvsdb.science.lightcurve.curve import LightCurve
    from wvsdb.science.lightcurve.from_arrays import light_curve
    from wvsdb.science.periods import find_period, gls_peak

__version__ = "0.2.0"
__all__ = [
    "LightCurve",
    "classify",
    "connect",
    "features",
    "find_period",
    "forecast",
    "gls_peak",
    "light_curve",
    "read",
]

# Loaded on first use, so that a command or a SQL function pays only for what it needs.
_MODULES = {
    "LightCurve": "science.lightcurve.curve",
    "classify": "api.tables",
    "connect": "api.database",
    "features": "api.tables",
    "find_period": "science.periods",
    "forecast": "api.forecast",
    "gls_peak": "science.periods",
    "light_curve": "science.lightcurve.from_arrays",
    "read": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wvsdb' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"wvsdb.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
